"""The same rows, with a change made to each part on its way to every pass."""

from collections.abc import Callable
from dataclasses import dataclass

from plm.data.rows import Frame, Rows


@dataclass(frozen=True)
class _Changed(Rows):
    parent: Rows

    @property
    def whole(self) -> Rows:
        return self.parent.whole if self.is_fold else self

    @property
    def unsplit(self) -> Rows:
        return self.parent.unsplit

    @property
    def is_fold(self) -> bool:
        return self.parent.is_fold


def changed(rows: Rows, change: Callable[[Frame], Frame]) -> Rows:
    return _Changed(
        lambda task: rows.map(lambda part: task(change(part) if len(part) else part)),
        rows.chunk_size,
        rows.n_input,
        rows.missing,
        rows,
        n_left_out=rows.n_left_out,
    )
