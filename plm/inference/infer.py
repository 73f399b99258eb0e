"""From an estimate to its errors on the training rows, its covariance and its metrics."""

import math
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from plm.arrays import Floats
from plm.data.schema import Schema
from plm.estimators.alternation import Estimate
from plm.estimators.problem import Problem
from plm.families.error_sums import ErrorSums
from plm.inference.bands import allowance
from plm.inference.covariances import COVARIANCES, Classical, Covariance, Scores
from plm.inference.information import information_at
from plm.inference.metrics import (
    TotalSquares,
    null_loss,
    overall_f,
    training_metrics,
    with_variance_explained,
)
from plm.inference.residuals import Residuals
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
    errors = problem.likelihood.error_sums(found.predictor, origin)
    if family.is_least_squares and errors.squares <= 100 * problem.rounding_floor:
        errors = replace(errors, loss=0.0, absolute=0.0, squares=0.0, pearson=0.0)
    scores = _scores(problem, found, errors)
    kind = COVARIANCES[spec.options.cov] if scores.scale > 0 and scores.df_residual else Classical
    covariance, uncertainty = kind(scores, spec, schema), None
    if family.has_likelihood and not math.isnan(scores.scale):
        variance = scores.scale / errors.mean_weight
        uncertainty = Uncertainty(
            np.ascontiguousarray(covariance.root()),
            _allowances(problem, found, method_of(spec).band_allowance, variance),
            scores.scale,
            errors.mean_weight,
            covariance.df if family.has_scale else None,
        )

    has_level = any(smooth.by is None for smooth in spec.formula.smooths)
    total = TotalSquares.of(errors, origin, problem.coding.spans_constant or has_level)
    f_test = overall_f(total, errors.squares, scores.df_residual)
    if found.net:
        f_test = Test(reason="A penalised fit has no F test.")
    charges = sum(choice.charge for choice in chain(*found.choices))
    metrics = training_metrics(errors, family, scores.information.edf + charges)
    if family.is_least_squares:
        metrics = with_variance_explained(metrics, errors, total, scores.df_residual, f_test)
    else:
        loss = null_loss(problem) if family.has_likelihood else found.solution.working.loss
        metrics = replace(metrics, null_deviance=figure(2 * loss))
    return Inference(errors, scores, covariance, uncertainty, total, f_test, metrics)


def _scores(problem: Problem, found: Estimate, errors: ErrorSums) -> Scores:
    """The scale is Pearson's χ² over n − edf, which for least squares is RSS/(n − edf)."""
    likelihood, predictor = problem.likelihood, found.predictor
    information = information_at(found.solution.system, predictor.theta, found.net)
    df, scale = problem.n - information.edf, 1.0
    if likelihood.family.has_scale:
        scale = errors.pearson / df if df > 1e-6 else math.nan
    residuals = Residuals(predictor, likelihood.family, likelihood.response, likelihood.weight)
    return Scores(likelihood.rows, residuals, information, problem.n, scale)


def _allowances(
    problem: Problem, found: Estimate, multiple: float, variance: float
) -> tuple[tuple[Floats, ...], ...]:
    predictor = found.predictor
    return tuple(
        tuple(
            allowance(
                choice.disagreement * multiple,
                problem.curves[index].gaps,
                layout.curve(index, predictor.theta[span]),
                problem.cross_products.own[index],
                variance,
            )
            for index, choice in enumerate(choices)
        )
        for layout, span, choices in zip(
            predictor.layouts, predictor.spans, found.choices, strict=True
        )
    )
