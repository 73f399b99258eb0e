"""Fitting a model: table → rows → cross-products → search → parameters → model."""

import time
import warnings
from collections.abc import Callable
from copy import copy
from dataclasses import astuple, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from plm.arrays import Floats
from plm.data import loading
from plm.data.rows import Rows
from plm.data.schema import Schema, with_tested
from plm.data.source import Source, Table
from plm.diagnostics.report import on_training_rows
from plm.errors import PlmError, PlmWarning, SpecError, StateError, quoted
from plm.estimators.estimate import estimate
from plm.frames import FrameKind
from plm.inference.fitted import Fitted
from plm.inference.histograms import histograms, predicted, used_columns
from plm.inference.infer import infer
from plm.model.document import LazyDocument, describe
from plm.model.model import Model
from plm.resampling.held_out import Entrant, held_out
from plm.resampling.splits import make_folds
from plm.results import Diagnostics, Metrics, ModelDocument, figure
from plm.signatures import takes_options
from plm.spec.options import FoldOptions, Options
from plm.spec.spec import Spec, specify
from plm.storage.export import read_export

_LONG_FIT_SECONDS = 1

_Fit = tuple[Model, LazyDocument, Callable[[], Diagnostics]]


@takes_options(Options)
def fit(data: Table | Source, formula: str | Spec | None = None, **options: Any) -> Model:
    """Fit `formula`, or `y`, `x` and `z`, to a mapping of columns, a data frame or a `Source`.

    The model refers to the columns that it used until its `diagnostics` are first needed.
    """
    spec, started = _as_spec(data, formula, options), time.perf_counter()
    model, document, diagnose = _fit(data, spec)
    for note in document.warnings():
        warnings.warn(note.message, PlmWarning, stacklevel=2)
    # The checks take longer than a quick fit, and many callers never read them. To make them
    # later by a second fit holds no memory but the caller's own columns.
    if time.perf_counter() - started > _LONG_FIT_SECONDS:
        model.diagnostics = diagnose()
    elif not isinstance(data, Source):
        columns = copy(data) if isinstance(data, dict) else {key: data[key] for key in spec.needs}
        model._diagnose = partial(_diagnose_again, columns, spec, document)
    return model


@takes_options(Options)
def fit_and_diagnose(
    data: Table | Source, formula: str | Spec | None = None, **options: Any
) -> tuple[Model, Diagnostics]:
    """`fit`, with the diagnostics made at once, so that the model keeps nothing of the rows."""
    model, _, diagnose = _fit(data, _as_spec(data, formula, options))
    model.diagnostics = diagnose()
    return model, model.diagnostics


def load(path: str | PathLike[str]) -> Model:
    """The model in a file from `Model.save`, `plm fit` or the service's `/models/{id}/export`."""
    try:
        parsed = orjson.loads(Path(path).read_bytes())
    except orjson.JSONDecodeError:
        message = f"{quoted(path)} is not JSON, so it is not a saved or exported model."
        raise StateError("invalid_export", message) from None
    origin, state, diagnostics = read_export(parsed)
    model = Model.from_state(state)
    model._origin, model.diagnostics = origin, diagnostics
    return model


def warm_up() -> None:
    """Build the parser and the usual candidates now, so that the first real fit does not wait."""
    for n in (400, 4_000):
        z = np.linspace(0, 1, n)
        table = {"y": np.sin(5 * z) + np.cos(1e4 * z**2), "z": z}
        for method in ("select", "reml"):
            fit_and_diagnose(table, "y ~ s(z)", method=method)


def _as_spec(data: Table | Source, formula: str | Spec | None, options: dict[str, Any]) -> Spec:
    if isinstance(formula, Spec) and options:
        raise SpecError("conflicting_options", "Give options to `specify`, not beside its result.")
    spec = formula if isinstance(formula, Spec) else specify(formula, **options)
    return spec.for_columns(partial(loading.names_in, data))


@np.errstate(all="ignore")
def _fit(data: Table | Source, spec: Spec) -> _Fit:
    """The model, its document as yet unmade, and a function that makes its diagnostics."""
    variables = dict.fromkeys([*spec.variables, *used_columns(spec).values()])
    schema, rows = loading.load(data, [spec], list(variables))
    fits = [_fit_rows(member, schema, rows) for member in spec.members]
    model, document, diagnose = fits[spec.middle]
    if model.spec is not spec:
        document = replace(document, levels=tuple(each for _, each, _ in fits))
        others = (replace(each.fitted, histograms=None) for each, _, _ in fits if each is not model)
        model = Model(spec, replace(model.fitted, others=tuple(others)), document)
    model._backend = FrameKind.of(data).backend
    return model, document, diagnose


def _fit_rows(spec: Spec, schema: Schema, rows: Rows) -> _Fit:
    """A whole model, or one of its several quantile levels."""
    problem, found = estimate(spec, schema, rows)
    inference = infer(problem, found, spec, schema)
    # The names of the clusters are the caller's data, and predictions do not need them.
    used = {variable.key for variable in with_tested([spec.response, *spec.predictors])}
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
    document = describe(spec, fitted, problem, found, inference, metrics)
    model = Model(spec, fitted, document)
    diagnose = partial(on_training_rows, model, problem, found, inference, sample)
    return model, document, diagnose


def _diagnose_again(columns: Table, spec: Spec, document: LazyDocument) -> Diagnostics | None:
    """`None` if the caller has since changed the columns, so that they give another model."""
    try:
        again, diagnostics = fit_and_diagnose(columns, spec)
    except PlmError:
        return None
    with np.errstate(all="ignore"):
        before, after = _figures(document()), _figures(again.document)
    same = before.shape == after.shape and np.allclose(before, after, 1e-6, 0, equal_nan=True)
    return diagnostics if same else None


def _figures(document: ModelDocument) -> Floats:
    estimates = [each.estimate for each in document.coefficients]
    edfs = [each.edf for each in document.smooths]
    return np.array([document.n, *estimates, *edfs, *astuple(document.metrics)], float)


def _with_cv(metrics: Metrics, spec: Spec, schema: Schema, rows: Rows) -> Metrics:
    if not (count := spec.options.cv):
        return metrics
    folds = make_folds(rows, [spec], schema, FoldOptions(folds=count))
    found = held_out([Entrant(spec, schema)], folds)
    return replace(metrics, **{f"cv_{found.metric}": figure(found.scores.mean())})
