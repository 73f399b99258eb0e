"""An estimate's errors on the training rows, and the scores that its covariance is made of."""

import math
from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy.special import chdtrc

from plm.arrays import Floats
from plm.estimators.alternation import Estimate
from plm.estimators.problem import Problem
from plm.estimators.variance_components import known_scale
from plm.families import Family
from plm.families.error_sums import ErrorSums
from plm.inference.bread import with_bread
from plm.inference.covariances import Scores
from plm.inference.covariances.panel import uses_score_squares
from plm.inference.information import information_at
from plm.inference.projection import group_edfs, projected
from plm.inference.training_sums import training_sums
from plm.noise.model import NoiseModel
from plm.spec.spec import Spec

_DOUBT = 4.0
_OVERDISPERSED = 0.05


def training_scores(problem: Problem, found: Estimate, spec: Spec) -> tuple[ErrorSums, Scores]:
    """The scale is Pearson's χ² over n − edf, which for least squares is RSS/(n − edf)."""
    family, system = problem.likelihood.family, found.solution.system
    residuals = problem.residuals(found.predictor)
    if family.is_robust and not (spec.trusts_variance or spec.is_penalised):
        residuals, system = with_bread(problem, residuals, system)
    information = information_at(system, found.predictor.theta, found.net)
    information = replace(information, group_edfs=group_edfs(found))
    weight, noise = spec.weights.key if spec.weights else None, found.noise or NoiseModel()
    net = projected(residuals, found)
    sums = cache(partial(training_sums, problem, net, information, noise, weight))
    if uses_score_squares(spec):
        errors = sums()[0]
    else:
        likelihood = replace(problem.likelihood, weight=weight)
        errors = likelihood.error_sums(found.predictor, problem.response_mean)
    if family.is_least_squares and errors.squares <= 100 * problem.rounding_floor:
        errors = replace(errors, loss=0.0, absolute=0.0, squares=0.0, pearson=0.0)
    df, scale = problem.n - information.edf, known_scale(problem, spec)
    if scale is None:
        scale = errors.pearson / df if df > 1e-6 else math.nan
    variance = _dispersed(family, errors, df) if found.noise and not family.has_scale else scale
    return errors, Scores(
        problem.rows,
        residuals,
        information,
        problem.n,
        scale,
        variance,
        _prior_variances(found, information.edfs, variance),
        found.noise,
        problem.sample,
        lambda: sums()[1],
    )


def _dispersed(family: Family, errors: ErrorSums, df: float) -> float:
    """The family's own variance, or Pearson's where that is clearly larger."""
    unit = family.unit_weight(errors.mean_weight)
    dispersion = errors.pearson / unit
    is_over = df > 1 and chdtrc(df, dispersion) < _OVERDISPERSED
    return unit * (dispersion / df if is_over else 1.0)


def _prior_variances(found: Estimate, edfs: Floats, variance: float) -> Floats:
    """Correlated noise can hide a bend, so there a curve's prior counts 1 + 4/(edf + ½) times."""
    predictor, priors = found.predictor, np.full(len(edfs), variance)
    if not found.noise:
        return priors
    doubt = _DOUBT if found.noise.correlation else 0.0
    for layout, span, choices in zip(
        predictor.layouts, predictor.spans, found.choices, strict=True
    ):
        for own, choice in zip(layout.spans, choices, strict=False):
            shrunk = slice(own.stop - choice.basis.shrunk, own.stop)
            edf = edfs[span][shrunk].sum()
            priors[span][shrunk] = choice.prior_variances * (1 + doubt / (0.5 + edf))
    return priors
