"""The covariance of the reported coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from plm import limits
from plm.arrays import Floats
from plm.errors import LimitError, SpecError, quoted, suggestion
from plm.frames import Backend, FrameKind
from plm.inference.fitted import Fitted
from plm.model.coefficients import in_caller_terms
from plm.model.quantiles import members
from plm.results import Coefficient
from plm.spec.spec import Spec


@dataclass(frozen=True)
class CovarianceMatrix:
    """NaN stands where a covariance is not known."""

    names: list[str]
    matrix: Floats

    def to_frame(self, backend: Backend | None = None) -> Any:
        """A column for each coefficient. pandas also gets the names as its index."""
        columns = dict(zip(self.names, self.matrix, strict=True))
        return FrameKind(index=self.names).frame(columns, backend)


class JointEstimates:
    """The document's coefficients, and a root of their covariance in each of the model's fits."""

    def __init__(self, spec: Spec, fitted: Fitted, reported: list[Coefficient]) -> None:
        if spec.is_penalised or fitted.uncertainty is None:
            raise SpecError("no_covariance", _why_not(spec))
        self.names = [each.name for each in reported]
        self.estimates = np.array([each.estimate for each in reported])
        self.has_error = np.array([each.std_error is not None for each in reported], dtype=bool)
        self.fits = [
            (own.uncertainty, in_caller_terms(part, own, own.uncertainty.root)[1])
            for part, own in members(spec, fitted)
            if own.uncertainty
        ]
        self.owners = np.repeat(range(len(self.fits)), [len(root) for _, root in self.fits])
        """Each coefficient's fit. Quantile levels are fitted one by one."""

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for place, name in enumerate(self.names):
            found.setdefault(name, []).append(place)
        return found

    def place(self, name: str) -> int:
        places = self._places.get(name, [])
        if len(places) == 1:
            return places[0]
        problem = (
            f"Two coefficients are named {quoted(name)}. Rename one's column, and fit again."
            if places
            else f"The model has no coefficient {quoted(name)}. {suggestion(name, self.names)}"
        )
        raise SpecError("unknown_coefficient", problem)

    def covariance(self, names: Sequence[str] = ()) -> CovarianceMatrix:
        """Of the named coefficients, or of all."""
        chosen = np.array([*map(self.place, dict.fromkeys(names))] or range(len(self.names)), int)
        if len(chosen) > limits.COVARIANCE_SIDE:
            raise LimitError(
                "too_many_coefficients",
                f"The matrix would have {len(chosen):,} rows; the limit is "
                f"{limits.COVARIANCE_SIDE:,}. Choose some coefficients with `name`.",
            )
        matrix = np.full((len(chosen), len(chosen)), np.nan)
        for number, (_, root) in enumerate(self.fits):
            own = np.flatnonzero((self.owners[chosen] == number) & self.has_error[chosen])
            rows = root[chosen[own] - self.owners.searchsorted(number)]
            matrix[np.ix_(own, own)] = rows @ rows.T
        return CovarianceMatrix([self.names[place] for place in chosen], matrix)


def _why_not(spec: Spec) -> str:
    if spec.is_penalised:
        return "A penalised fit has no covariance: shrinkage biases it. Drop `penalty`."
    if not spec.family.has_likelihood:
        return f"`family={spec.family.name}` has no covariance. Use `multinomial`."
    return "This model has as many parameters as it had rows, so it has no covariance."
