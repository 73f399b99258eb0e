"""What `plm.fit` returns."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from plm.columns import Need
from plm.data.loading import with_options
from plm.data.source import Table
from plm.errors import SpecError, quoted, suggestion
from plm.inference.fitted import Fitted
from plm.model.curves import curves_of
from plm.model.predict import Scorer
from plm.results import Coefficient, Grid, Metrics, ModelDocument, Prediction, SmoothDocument
from plm.spec.options import CellOptions, PredictOptions
from plm.spec.spec import Spec
from plm.storage.state import from_state, to_state

_PLAIN = PredictOptions()


class Model:
    """A fitted model. It never changes, and it holds no training rows."""

    def __init__(self, spec: Spec, fitted: Fitted, describe: Callable[[], ModelDocument]) -> None:
        self.spec, self.fitted, self._describe = spec, fitted, describe

    def __repr__(self) -> str:
        return f"<plm.Model {self.spec.formula}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_state, (self.to_state(),)

    @cached_property
    def document(self) -> ModelDocument:
        with np.errstate(all="ignore"):
            return self._describe()

    @property
    def coefficients(self) -> list[Coefficient]:
        return self.document.coefficients

    @property
    def smooths(self) -> list[SmoothDocument]:
        return self.document.smooths

    @property
    def metrics(self) -> Metrics:
        return self.document.metrics

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.spec, self.fitted)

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
        return self._scorer.width

    def predict(
        self,
        data: Table,
        interval: str | None = None,
        level: float | None = None,
        terms: bool = False,
        **cells: Any,
    ) -> Prediction:
        """One prediction for each row, on the scale of the formula's left side.

        `cells` are `missing`, `skip_rows`, `label_case` and `timezone`, for this table.
        """
        if cells:
            data = with_options(data, self.optional_needs | self.needs, CellOptions(**cells))
        plain = interval is None and level is None and not terms
        options = (
            _PLAIN
            if plain
            else PredictOptions.model_validate(
                {"interval": interval, "level": level, "terms": terms}
            )
        )
        return self._scorer.predict(data, options)

    def curve(
        self, name: str | None = None, at: Sequence[Any] | None = None, level: float | None = 0.95
    ) -> Grid:
        """A smooth on its grid or `at` given points. `name` is needed where there are several."""
        coverage = PredictOptions(level=level).level or 0.95
        curves = {curve.name: curve for curve in curves_of(self.spec, self.fitted)}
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

    def to_state(self) -> dict[str, Any]:
        """Built-ins and flat numeric arrays, with the version of their format."""
        return to_state(self.spec, self.fitted, self.document)

    @classmethod
    def from_state(cls, state: Any) -> "Model":
        """The model again, after every part has been checked. Arrays may have become lists."""
        spec, fitted, document = from_state(state)
        return cls(spec, fitted, lambda: document)
