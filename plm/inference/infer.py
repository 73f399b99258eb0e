"""From an estimate to its errors on the training rows, its covariance and its metrics."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain

import numpy as np
from scipy.special import chdtrc

from plm.arrays import Floats
from plm.data.schema import Schema
from plm.estimators.alternation import Estimate
from plm.estimators.problem import Problem
from plm.estimators.storable import check_estimates
from plm.estimators.variance_components import known_unit
from plm.families.error_sums import ErrorSums
from plm.inference.bands import allowances
from plm.inference.bread import with_bread
from plm.inference.covariances import COVARIANCES, Classical, Covariance, Scores
from plm.inference.covariances.automatic import uses_score_squares
from plm.inference.covariances.modelled import Modelled, raised
from plm.inference.information import Information, information_at
from plm.inference.metrics import (
    TotalSquares,
    null_loss,
    training_metrics,
    with_variance_explained,
)
from plm.inference.overall import overall_f
from plm.inference.projection import group_edfs, group_spread, projected, with_mean_loading
from plm.inference.training_sums import ScoreSquares, training_sums
from plm.inference.uncertainty import Uncertainty
from plm.linalg import Cholesky
from plm.noise.model import NoiseModel
from plm.noise.residuals import Residuals
from plm.noise.shape import residual_quantiles
from plm.noise.variance import VarianceFunction
from plm.results import Metrics, Test, figure
from plm.smoothing.methods import method_of
from plm.spec.spec import Spec

_DOUBT = 4.0
_OVERDISPERSED = 0.05


@dataclass(frozen=True)
class Inference:
    errors: ErrorSums
    scores: Scores
    covariance: Covariance
    uncertainty: Uncertainty | None
    total: TotalSquares
    f_test: Test
    metrics: Metrics


def infer(problem: Problem, found: Estimate, spec: Spec, schema: Schema) -> Inference:
    family, origin = problem.likelihood.family, problem.response_mean
    own, system = problem.residuals(found.predictor), found.solution.system
    if family.is_robust and not (spec.trusts_variance or spec.is_penalised):
        own, system = with_bread(problem, own, system)
    information = information_at(system, found.predictor.theta, found.net)
    information = replace(information, group_edfs=group_edfs(found))
    weight, noise = spec.weights.key if spec.weights else None, found.noise or NoiseModel()
    residuals = projected(own, found)
    sums = cache(partial(training_sums, problem, residuals, information, noise, weight))
    if uses_score_squares(spec) and not spec.formula.groupings:
        errors = sums()[0]
    else:
        errors = replace(problem.likelihood, weight=weight).error_sums(found.predictor, origin)
    if family.is_least_squares and errors.squares <= 100 * problem.rounding_floor:
        errors = replace(errors, loss=0.0, absolute=0.0, squares=0.0, pearson=0.0)
    scale = spec.family.known_scale
    if spec.formula.random and not family.has_scale:
        scale = known_unit(problem, spec)
    scores = _scores(problem, found, own, errors, scale, information, lambda: sums()[1])
    kind = COVARIANCES[spec.options.cov] if scores.scale > 0 and scores.df_residual else Classical
    covariance, uncertainty = (
        kind(replace(scores, residuals=residuals), spec.clustered_by(found.cluster), schema),
        None,
    )
    if family.has_likelihood and not math.isnan(scores.scale):
        variance = scores.variance / errors.mean_weight
        uses_t = family.has_scale or (covariance.is_automatic and covariance.allows_correlation)
        root = np.ascontiguousarray(with_mean_loading(found, _root(covariance, found)))
        uncertainty = Uncertainty(
            root,
            allowances(problem, found, scores, method_of(spec).band_allowance, variance),
            scores.variance / (1.0 if family.has_scale or not scores.noise else errors.mean_weight),
            errors.mean_weight,
            covariance.df if uses_t else None,
            *_new_rows(scores),
            groups=group_spread(found, root, scores.scale, scores.variance),
        )

    check_estimates(problem, spec, found.predictor, uncertainty.root if uncertainty else None)
    has_level = any(smooth.by is None for smooth in spec.formula.smooths)
    about_mean = problem.coding.spans_constant or has_level
    total, f_test = TotalSquares.of(errors, origin, about_mean), Test()
    if family.is_least_squares:
        f_test = overall_f(problem, found, covariance, uncertainty, about_mean)
    charges = sum(choice.charge for choice in chain(*found.choices))
    metrics = training_metrics(errors, family, scores.information.edf + charges)
    if family.is_least_squares:
        metrics = with_variance_explained(metrics, errors, total, scores.df_residual, f_test)
    elif metrics.deviance is not None:
        loss = null_loss(problem) if family.has_likelihood else found.solution.working.loss
        metrics = replace(metrics, null_deviance=figure(family.deviance(loss)))
    return Inference(errors, scores, covariance, uncertainty, total, f_test, metrics)


def _scores(
    problem: Problem,
    found: Estimate,
    residuals: Residuals,
    errors: ErrorSums,
    scale: float | None,
    information: Information,
    squares: Callable[[], ScoreSquares],
) -> Scores:
    """The scale is Pearson's χ² over n − edf, which for least squares is RSS/(n − edf)."""
    likelihood, predictor = problem.likelihood, found.predictor
    df = problem.n - information.edf
    if scale is None:
        scale = errors.pearson / df if df > 1e-6 else math.nan
    variance = scale
    if found.noise and not likelihood.family.has_scale:
        unit = likelihood.family.unit_weight(errors.mean_weight)
        dispersion = errors.pearson / unit
        is_over = df > 1 and chdtrc(df, dispersion) < _OVERDISPERSED
        variance = unit * (dispersion / df if is_over else 1.0)
    priors = np.full(len(predictor.theta), variance)
    for layout, span, choices in zip(
        predictor.layouts, predictor.spans, found.choices, strict=True
    ):
        for own, choice in zip(layout.spans, choices if found.noise else (), strict=False):
            shrunk = slice(own.stop - choice.basis.shrunk, own.stop)
            # Correlated noise can hide a bend, so the size of a nearly straight curve's prior is
            # in doubt. As for any variance, the doubt falls with the degrees of freedom.
            is_doubtful = found.noise and found.noise.correlation
            doubt = _DOUBT / (0.5 + information.edfs[span][shrunk].sum()) if is_doubtful else 0.0
            priors[span][shrunk] = choice.prior_variances * (1 + doubt)
    return Scores(
        likelihood.rows,
        residuals,
        information,
        problem.n,
        scale,
        variance,
        priors,
        found.noise,
        problem.sample,
        squares,
    )


def _root(covariance: Covariance, found: Estimate) -> Floats:
    """A searched curve follows the slow part of the noise, which a sandwich then misses.

    The level and the curves get the noise model's variance at least. The slopes stay as asked.
    """
    root, scores, spec = covariance.root(), covariance.scores, covariance.spec
    layout = found.predictor.layouts[0]
    if covariance.is_automatic and spec.family.is_rounded and layout.bases:
        # A tail has too few rows to show that the density along a curve is above its mean.
        plain = Cholesky(found.solution.system.matrix).inverse_root() * math.sqrt(scores.scale)
        return raised(root, plain, np.arange(len(layout.kept), layout.size), lift=False)
    searched = any(len(choice.candidates) > 1 for choice in chain(*found.choices))
    correlated = covariance.allows_correlation or (scores.noise and scores.noise.correlation)
    if covariance.is_automatic or not (searched and correlated and spec.family.has_residuals):
        return root
    if found.predictor.groups:  # The noise model knows nothing of their effects.
        return root
    among = np.r_[: int(0 in layout.kept[:1]), len(layout.kept) : layout.size]
    return raised(root, Modelled(scores, spec, covariance.schema).root(), among, lift=False)


def _new_rows(scores: Scores) -> tuple[VarianceFunction, Floats | None]:
    """How the variance and the shape of a new row's noise differ from the family's."""
    noise, family = scores.noise, scores.residuals.family
    if noise is None or not family.is_least_squares:
        return noise.variance if noise else VarianceFunction(), None
    sample = scores.sample()
    chunk = scores.residuals.on(sample)
    relative = 1.0 if noise.is_applied else noise.variance(sample.values, chunk.eta[0])
    return noise.variance, residual_quantiles(chunk.pearson / np.sqrt(relative))
