"""What `plm.fit` returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from plm import reports
from plm.columns import Need, label_of
from plm.data.loading import with_options
from plm.data.source import Source, Table
from plm.errors import SpecError, quoted, suggestion
from plm.frames import Backend, FrameKind
from plm.inference.fitted import Fitted
from plm.model.covariance import CovarianceMatrix, JointEstimates
from plm.model.curves import curves_of
from plm.model.document import LazyDocument
from plm.model.effects.average import average_effects, effect_needs
from plm.model.effects.results import Effects
from plm.model.predict import Scorer
from plm.model.quantiles import members, uncrossed
from plm.model.wald import WaldTest, wald_test
from plm.results import (
    Coefficient,
    Diagnostics,
    Grid,
    Metrics,
    ModelDocument,
    Note,
    Prediction,
    SmoothDocument,
    unchecked,
)
from plm.spec.declared import as_list
from plm.spec.options import CellOptions, PredictOptions
from plm.spec.questions import CovarianceOptions, EffectOptions, HypothesisOptions, TableOptions
from plm.spec.spec import Spec
from plm.storage.export import Origin, new_origin, write_export
from plm.storage.state import from_state, to_state

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PLAIN = PredictOptions()
_PICKLED = ("diagnostics", "_origin", "_backend")


class Model:
    """A fitted model. It never changes, and no training row goes into its file or its pickle."""

    _diagnose: Callable[[], Diagnostics | None] | None = None
    _origin: Origin | None = None
    _backend: Backend | None = None

    def __init__(self, spec: Spec, fitted: Fitted, describe: Callable[[], ModelDocument]) -> None:
        self.spec, self.fitted, self._describe = spec, fitted, describe

    def __repr__(self) -> str:
        return f"<plm.Model {self.spec.formula}>"

    def __reduce__(self) -> tuple[Any, ...]:
        kept = {name: vars(self)[name] for name in _PICKLED if name in vars(self)}
        if self._diagnose:  # The rows stay behind, so the checks cannot wait.
            kept["diagnostics"] = self.diagnostics
        return Model.from_state, (self.to_state(),), kept

    def _repr_html_(self) -> str:
        from plm.reports.notebook import overview

        return overview(self.document, self.diagnostics)

    @cached_property
    def document(self) -> ModelDocument:
        with np.errstate(all="ignore"):
            return self._describe()

    @property
    def _outline(self) -> ModelDocument:
        """The document, which may still lack its smooths."""
        source = self._describe
        return source.without_smooths if isinstance(source, LazyDocument) else self.document

    @property
    def coefficients(self) -> list[Coefficient]:
        return self._outline.coefficients

    @property
    def smooths(self) -> list[SmoothDocument]:
        return self.document.smooths

    @property
    def metrics(self) -> Metrics:
        return self._outline.metrics

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """The checks on the training rows. After `plm.fit` they are made on first use."""
        found = self._diagnose() if self._diagnose else None
        self._diagnose = None  # It holds the rows.
        return found or unchecked(self.document)

    @property
    def warnings(self) -> list[Note]:
        return self._outline.warnings

    @property
    def findings(self) -> list[Note]:
        """What the checks found wrong, each with the option that deals with it."""
        return self.diagnostics.findings

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.spec, self.fitted)

    @cached_property
    def _levels(self) -> dict[str, Scorer]:
        """For a list of quantile levels."""
        parts = members(self.spec, self.fitted)
        return {
            level: self._scorer if fitted is self.fitted else Scorer(spec, fitted)
            for level, (spec, fitted) in zip(self.spec.family.members, parts, strict=False)
        }

    @property
    def needs(self) -> dict[str, Need]:
        """The columns that a prediction requires."""
        return self._scorer.needs

    @cached_property
    def optional_needs(self) -> dict[str, Need]:
        """The columns that add metrics, or order the rows, where a table has them."""
        spec = self.spec
        found = self.fitted.schema.needs([spec.response, *filter(None, (spec.weights, spec.time))])
        return {name: need for name, need in found.items() if name not in self.needs}

    @property
    def width(self) -> int:
        """Roughly how many numbers one row's prediction works through."""
        return self._scorer.width * (1 + len(self.fitted.others))

    def predict(
        self,
        data: Table,
        interval: str | None = None,
        level: float | None = None,
        terms: bool = False,
        original_scale: bool = False,
        **cells: Any,
    ) -> Prediction:
        """One prediction for each row, on the scale of the formula's left side by default.

        `cells` are `missing`, `skip_rows`, `label_case` and `timezone`, for this table.
        """
        if cells:
            data = with_options(data, self.optional_needs | self.needs, CellOptions(**cells))
        plain = interval is None and level is None and not (terms or original_scale)
        options = (
            _PLAIN
            if plain
            else PredictOptions.model_validate(
                {
                    "interval": interval,
                    "level": level,
                    "terms": terms,
                    "original_scale": original_scale,
                }
            )
        )
        prediction = self._scorer.predict(data, options)
        if self._levels:
            bare = PredictOptions(original_scale=original_scale) if original_scale else _PLAIN
            columns = [
                prediction.predictions
                if scorer is self._scorer
                else scorer.predict(data, bare).predictions
                for scorer in self._levels.values()
            ]
            ordered = uncrossed(columns, self.spec.middle)
            prediction.quantiles = dict(zip(self._levels, ordered, strict=True))
        if not isinstance(data, dict):
            prediction.frame_kind = FrameKind.of(data)
        return prediction

    def curve(
        self, name: str | None = None, at: Sequence[Any] | None = None, level: float | None = 0.95
    ) -> Grid:
        """A smooth on its grid or `at` given points. `name` is needed where there are several."""
        coverage = PredictOptions(level=level).level or 0.95
        parts = members(self.spec, self.fitted)
        curves = {curve.name: curve for part in parts for curve in curves_of(*part)}
        if name is None and len(curves) == 1:
            (name,) = curves
        if name not in curves:
            problem = (
                "Say which smooth." if name is None else f"The model has no smooth {quoted(name)}."
            )
            raise SpecError("unknown_smooth", f"{problem} {suggestion(name or '', curves)}")
        curve = curves[name]
        with np.errstate(all="ignore"):
            side = self.spec.shape(curve.smooth).grid_size
            return curve.with_bands(
                curve.grid_points(side) if at is None else curve.read_points(at), coverage
            )

    def effects(
        self,
        data: Table | Source,
        variable: str | Sequence[str],
        values: Sequence[Any] | None = None,
        by: str | Sequence[str] | None = None,
        weights: str | None = None,
        **cells: Any,
    ) -> Effects:
        """A column's effect on the predictions, averaged over the rows or over each group of `by`.

        A number gives its slope, and a category or a 0/1 column each level against the reference.
        With `values=[from, to]` it is the contrast of those two. `cells` are as for `predict`.
        """
        if np.iterable(values) and not isinstance(values, str):
            values = list(map(label_of, values))
        options = EffectOptions.model_validate(
            {"variable": variable, "values": values, "by": by, "weights": weights}
        )
        kind = FrameKind(FrameKind.of(data).backend)
        if cells:
            needs = effect_needs(self.spec, self.fitted, options)
            data = with_options(data, needs, CellOptions(**cells))
        found = average_effects(self.spec, self.fitted, self.coefficients, data, options)
        found.frame_kind = kind
        return found

    def test(self, hypothesis: str | Sequence[str]) -> WaldTest:
        """A linear restriction such as `a - 2*kind[b] = 0`, or several jointly."""
        options = HypothesisOptions.model_validate({"hypothesis": hypothesis})
        return wald_test(self._joint(), as_list(options.hypothesis))

    def covariance(self, name: str | Sequence[str] | None = None) -> CovarianceMatrix:
        """Of all the coefficients, or of those named, under the model's `cov`."""
        options = CovarianceOptions.model_validate({"name": name})
        return self._joint().covariance(as_list(options.name))

    def _joint(self) -> JointEstimates:
        return JointEstimates(self.spec, self.fitted, self.coefficients)

    def summary(self) -> str:
        """The estimates, checks and findings as text."""
        from plm.reports.notebook import Summary

        return Summary(reports.summary(self.document, self.diagnostics))

    def plot(self, only: reports.Only = None) -> "Figure":
        """The curves and the checks, or `only` "smooths" or "checks", as a matplotlib figure."""
        from plm.reports.notebook import showing_itself

        return showing_itself(reports.figure(self.document, self.diagnostics, only))

    def report(self, path: str | PathLike[str] | None = None) -> str:
        """One HTML page with the findings, estimates and plots. `path` also gets it as a file."""
        from plm.reports.notebook import Report

        page = reports.html(self.document, self.diagnostics)
        if path is not None:
            Path(path).write_text(page, "utf-8")
        return Report(page)

    def tidy(self, backend: Backend | None = None) -> Any:
        """The coefficients, in a data frame of the training data's kind."""
        columns = {
            field.name: np.array(
                [getattr(each, field.name) for each in self.coefficients],
                object if field.type is str else float,
            )
            for field in fields(Coefficient)
        }
        return FrameKind(self._backend).frame(columns, backend)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the JSON that `plm.load` and the service's `/models/import` read."""
        origin = self._origin or new_origin(self.spec.options.seed)
        Path(path).write_bytes(write_export(origin, self.to_state(), self.diagnostics))

    def to_state(self) -> dict[str, Any]:
        """Built-ins and flat numeric arrays, with the version of their format."""
        return to_state(self.spec, self.fitted, self.document)

    @classmethod
    def from_state(cls, state: Any) -> "Model":
        """The model again, after every part has been checked. Arrays may have become lists."""
        spec, fitted, document = from_state(state)
        return cls(spec, fitted, lambda: document)


def table(models: Sequence[Model] | Mapping[str, Model], **options: Any) -> str:
    """Models side by side, as papers print them. A mapping's keys head the columns.

    `format` is "text", "markdown", "latex" or "csv". The rest are `label`, `digits` and `stars`.
    """
    from plm.reports.notebook import Summary

    named = models.items() if isinstance(models, Mapping) else [(None, each) for each in models]
    names = [name if name is None else str(name) for name, _ in named]
    documents = [model.document for _, model in named]
    return Summary(reports.table(documents, names, TableOptions(**options)))
