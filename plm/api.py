"""Fitting a model: table → rows → summary → search → parameters → model."""

from dataclasses import replace
from typing import Any

import numpy as np

from plm.data.loading import load
from plm.data.schema import Schema
from plm.data.source import Source, Table
from plm.diagnostics.report import on_training_rows
from plm.errors import SpecError
from plm.estimators.estimate import estimate
from plm.inference.conclusion import Conclusion
from plm.model.document import draft
from plm.model.fitted import Fitted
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
    model, conclusion = _fit(data, _as_spec(formula, options))
    return model, on_training_rows(model, conclusion)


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
def _fit(data: Table | Source, spec: Spec) -> tuple[Model, Conclusion]:
    schema, rows = load(data, [spec], spec.variables)
    conclusion = Conclusion(estimate(spec, schema, rows))
    # The names of the clusters are the caller's data, and predictions do not need them.
    used = {variable.key for variable in (spec.response, *spec.predictors)}
    kept = Schema(
        schema.kinds, {key: levels for key, levels in schema.levels.items() if key in used}
    )
    found = conclusion.estimate
    predictor = replace(found.predictor, design=found.predictor.design.untabulated)
    fitted = Fitted(kept, found.setup.coding, predictor, conclusion.uncertainty, conclusion.origin)
    return Model(spec, fitted, draft(conclusion, fitted, _with_cv(conclusion))), conclusion


def _with_cv(conclusion: Conclusion) -> Metrics:
    setup = conclusion.estimate.setup
    if not (count := setup.spec.options.cv):
        return conclusion.metrics
    folds = make_folds(setup.rows, setup.spec, setup.schema, FoldOptions(folds=count))
    score = figure(held_out([setup.spec], setup.schema, folds).scores.mean())
    return replace(
        conclusion.metrics, **{"cv_log_loss" if setup.spec.is_classifier else "cv_mae": score}
    )
