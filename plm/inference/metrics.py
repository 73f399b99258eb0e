"""The metrics of a fit on its training rows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from plm import criteria
from plm.estimators.newton import TIGHT, Direct, Newton
from plm.estimators.problem import Problem
from plm.families import Family
from plm.families.error_sums import ErrorSums, ratio
from plm.results import Metrics, Test, figure
from plm.terms.layout import Layout, Predictor
from plm.terms.linear import Linear


@dataclass(frozen=True)
class TotalSquares:
    """SST and its degrees of freedom."""

    squares: float
    df: float

    @classmethod
    def of(cls, errors: ErrorSums, origin: float, about_mean: bool) -> "TotalSquares":
        """Through the origin it is Σy², as in R."""
        if about_mean:
            return cls(errors.total_squares, errors.n - 1)
        return cls(errors.spread + origin * (2 * errors.level + origin * errors.weight), errors.n)


def training_metrics(errors: ErrorSums, family: Family, parameters: float) -> Metrics:
    count, misfit = np.float64(parameters), family.misfit(errors)
    scores = {
        name: figure(score(misfit, count, errors.n))
        for name, score in criteria.PENALISED_LIKELIHOODS.items()
    }
    gcv = figure(criteria.gcv(family.mean_deviance(errors), count, errors.n))
    log_likelihood = figure(family.log_likelihood(errors))
    return replace(family.metrics(errors), gcv=gcv, log_likelihood=log_likelihood, **scores)


def with_variance_explained(
    metrics: Metrics, errors: ErrorSums, total: TotalSquares, df_residual: float, test: Test
) -> Metrics:
    """R² = 1 − SSE/SST, its adjusted form, σ̂ and the F test."""
    variance = ratio(errors.squares, df_residual)
    return replace(
        metrics,
        r2=figure(1 - ratio(errors.squares, total.squares)),
        adj_r2=figure(1 - ratio(variance, ratio(total.squares, total.df))),
        sigma=figure(math.sqrt(variance / errors.mean_weight)),
        f_statistic=test.statistic,
        f_p_value=test.p_value,
    )


def null_loss(problem: Problem) -> float:
    """Half the deviance of the model with an intercept alone."""
    if problem.null.at.groups:
        problem = replace(problem, likelihood=problem.likelihood.without_groups)
    if not (problem.design.offsets and problem.coding.has_intercept):
        return problem.likelihood.loss(problem.null.at) if problem.unknown else problem.null.loss
    # With an offset, the intercept has in general no closed form.
    design = replace(problem.design, smooths=(), linear=Linear((), (), np.zeros(0)))
    layouts = (Layout(np.zeros(1, dtype=np.intp), ()),)
    start = problem.likelihood.working(Predictor(design, layouts, problem.start[0]))
    newton = Newton(problem.likelihood, start, Direct(), problem.cross_products, problem.n)
    return newton.minimise(layouts, start, TIGHT).working.loss
