"""Fitting a model: table → rows → cross-products → search → parameters → model."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from plm.data.loading import load
from plm.data.rows import Frame, Rows
from plm.data.schema import Schema
from plm.data.source import Source, Table
from plm.diagnostics.report import on_training_rows
from plm.errors import SpecError
from plm.estimators.alternation import Estimate
from plm.estimators.estimate import estimate
from plm.estimators.problem import Problem
from plm.inference.fitted import Fitted
from plm.inference.histograms import histograms, predicted, used_columns
from plm.inference.infer import Inference, infer
from plm.model.document import describe
from plm.model.model import Model
from plm.resampling.held_out import held_out, make_folds
from plm.results import Diagnostics, Metrics, figure
from plm.spec.options import FoldOptions
from plm.spec.spec import Spec, specify


def fit(data: Table | Source, formula: str | Spec | None = None, **options: Any) -> Model:
    """Fit `formula`, or `y`, `x` and `z`, to a mapping of columns, a data frame or a `Source`."""
    return _fit(data, _as_spec(formula, options))[0]


def fit_and_diagnose(
    data: Table | Source, formula: str | Spec | None = None, **options: Any
) -> tuple[Model, Diagnostics]:
    """`fit`, and the diagnostics that need the training rows."""
    model, problem, found, inference, sample = _fit(data, _as_spec(formula, options))
    return model, on_training_rows(model, problem, found, inference, sample)


def warm_up() -> None:
    """Build the parser and the usual candidates now, so that the first real fit does not wait."""
    for n in (400, 4_000):
        z = np.linspace(0, 1, n)
        fit_and_diagnose({"y": np.sin(5 * z) + np.cos(1e4 * z**2), "z": z}, "y ~ s(z)")


def _as_spec(formula: str | Spec | None, options: dict[str, Any]) -> Spec:
    if not isinstance(formula, Spec):
        return specify(formula, **options)
    if options:
        raise SpecError("conflicting_options", "Give options to `specify`, not beside its result.")
    return formula


@np.errstate(all="ignore")
def _fit(data: Table | Source, spec: Spec) -> tuple[Model, Problem, Estimate, Inference, Frame]:
    variables = dict.fromkeys([*spec.variables, *used_columns(spec).values()])
    schema, rows = load(data, [spec], list(variables))
    problem, found = estimate(spec, schema, rows)
    inference = infer(problem, found, spec, schema)
    # The names of the clusters are the caller's data, and predictions do not need them.
    used = {variable.key for variable in (spec.response, *spec.predictors)}
    levels = {key: levels for key, levels in schema.levels.items() if key in used}
    sample = problem.sample()
    predict = partial(predicted, found.predictor, problem.likelihood.family)
    fitted = Fitted(
        family=problem.likelihood.family,
        schema=replace(schema, levels=levels),
        coding=problem.coding,
        predictor=replace(found.predictor, design=found.predictor.design.untabulated),
        uncertainty=inference.uncertainty,
        origin=problem.response_mean,
        histograms=histograms(spec, schema, rows, problem.n, sample, predict),
    )
    metrics = _with_cv(inference.metrics, spec, schema, rows)
    model = Model(spec, fitted, describe(spec, fitted, found, inference, metrics))
    return model, problem, found, inference, sample


def _with_cv(metrics: Metrics, spec: Spec, schema: Schema, rows: Rows) -> Metrics:
    if not (count := spec.options.cv):
        return metrics
    found = held_out([spec], schema, make_folds(rows, spec, schema, FoldOptions(folds=count)))
    return replace(metrics, **{f"cv_{found.metric}": figure(found.scores.mean())})
