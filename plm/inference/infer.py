"""From an estimate to its errors on the training rows, its covariance and its metrics."""

import math
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from plm.data.schema import Schema
from plm.estimators.alternation import Estimate
from plm.estimators.problem import Problem
from plm.estimators.storable import check_estimates
from plm.families.error_sums import ErrorSums
from plm.inference.bands import allowances
from plm.inference.covariances import COVARIANCES, Classical, Covariance, Scores
from plm.inference.floors import floored_root
from plm.inference.metrics import (
    TotalSquares,
    null_loss,
    training_metrics,
    with_variance_explained,
)
from plm.inference.new_rows import with_new_rows
from plm.inference.overall import overall_f
from plm.inference.projection import group_spread, projected, with_mean_loading
from plm.inference.training_scores import training_scores
from plm.inference.uncertainty import Uncertainty
from plm.results import Metrics, Test, figure
from plm.smoothing.methods import method_of
from plm.spec.spec import Spec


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
    errors, scores = training_scores(problem, found, spec)
    kind = COVARIANCES[spec.options.cov] if scores.scale > 0 and scores.df_residual else Classical
    net = replace(scores, residuals=projected(scores.residuals, found))
    covariance, uncertainty = kind(net, spec.clustered_by(found.cluster), schema), None
    if family.has_likelihood and not math.isnan(scores.scale):
        uncertainty = _uncertainty(problem, found, covariance, errors.mean_weight)
        uncertainty = with_new_rows(uncertainty, scores, spec)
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


def _uncertainty(
    problem: Problem, found: Estimate, covariance: Covariance, mean_weight: float
) -> Uncertainty:
    scores, has_scale = covariance.scores, problem.likelihood.family.has_scale
    root = np.ascontiguousarray(with_mean_loading(found, floored_root(covariance, found)))
    multiple = method_of(covariance.spec).band_allowance
    uses_t = has_scale or (covariance.is_automatic and covariance.allows_correlation)
    return Uncertainty(
        root,
        allowances(problem, found, scores, multiple, scores.variance / mean_weight),
        scores.variance / (1.0 if has_scale or not scores.noise else mean_weight),
        mean_weight,
        covariance.df if uses_t else None,
        groups=group_spread(found, root, scores.scale, scores.variance),
    )
