"""What `Model.effects` returns."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from plm.arrays import Array
from plm.frames import Backend, FrameKind
from plm.results import Coefficient, Note


@dataclass(frozen=True, kw_only=True)
class Effect(Coefficient):
    """An average over `n` rows: of a slope, or of the change between two `values`.

    `group` has the label in each column of `by`. `outcome` is the class whose probability
    changes, or one of several quantile levels.
    """

    variable: str
    values: list[str] | None
    group: dict[str, str]
    outcome: str | None
    n: int


@dataclass
class Effects:
    """On the scale of the predictions. `n` rows could be used, and `n_dropped` could not."""

    effects: list[Effect]
    n: int
    n_dropped: int
    warnings: list[Note]
    # Not a field.
    frame_kind = FrameKind()

    def __iter__(self) -> Iterator[Effect]:
        return iter(self.effects)

    def __len__(self) -> int:
        return len(self.effects)

    def __getitem__(self, place: int) -> Effect:
        return self.effects[place]

    def to_frame(self, backend: Backend | None = None) -> Any:
        """A row for each effect, in a data frame of the input's kind."""

        def column(name: str, kind: type = object) -> Array:
            return np.array([getattr(each, name) for each in self], kind)

        columns = {name: column(name) for name in ("name", "variable")}
        if self[0].outcome is not None:
            columns["outcome"] = column("outcome")
        for name in self[0].group:
            columns[f"group[{name}]"] = np.array([each.group[name] for each in self], object)
        columns |= {each.name: column(each.name, float) for each in fields(Coefficient)[1:]}
        return self.frame_kind.frame(columns | {"n": column("n", int)}, backend)
