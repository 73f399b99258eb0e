"""Feasible weighted least squares, where it predicts at least as well as the plain fit."""

from dataclasses import replace
from functools import cache

import numpy as np

from plm.data.rows import Rows
from plm.estimators.alternation import Estimate
from plm.estimators.problem import Problem
from plm.linalg import Cholesky
from plm.noise.model import PRECISION, NoiseModel

_ALLOWED, _SLIGHT = 1.5, 0.03
"""RSS may rise by this multiple of the fitted noise, or by twice that if it is a slight share."""


def reweighted(problem: Problem, noise: NoiseModel) -> Problem:
    rows, weigh = problem.rows, noise.with_precision
    weighted = Rows(
        lambda task: rows.map(lambda part: task(weigh(part) if len(part) else part)),
        rows.chunk_size,
        rows.n_input,
        rows.missing,
    )
    likelihood = replace(problem.likelihood, rows=weighted, weight=PRECISION)
    sample = cache(lambda: weigh(problem.sample()))
    return replace(problem, likelihood=likelihood, sample=sample, unweighted=problem)


def predicts_as_well(problem: Problem, plain: Estimate, weighted: Estimate) -> bool:
    """If the mean is right, weights raise RSS by about Σ hᵢσᵢ², the noise that OLS fits.

    If it is wrong, they fit the quiet rows at the cost of the others, and raise it by far more.
    """
    gram, sample = problem.cross_products, problem.sample()

    def rss(found: Estimate) -> float:
        (layout,), step = found.predictor.layouts, found.predictor.theta.copy()
        step[: len(layout.kept)] -= problem.null_predictor.theta
        return float(step @ (gram.reduce(layout) @ step - 2 * gram.project(layout)[:, 0]))

    residuals = problem.residuals(plain.predictor)
    chunk, root = residuals.on(sample), Cholesky(plain.solution.system.matrix).inverse_root()
    fitted_noise = np.mean(chunk.leverage(residuals.lengths(root)) * chunk.pearson**2) * problem.n
    slight = min(_SLIGHT * (gram.squares[0, 0] + rss(plain)), 2 * _ALLOWED * fitted_noise)
    return bool(rss(weighted) - rss(plain) < max(_ALLOWED * fitted_noise, slight))
