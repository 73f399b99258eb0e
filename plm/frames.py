"""Results as data frames of the caller's own kind."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Literal, get_args

import numpy as np

from plm.arrays import Array

Backend = Literal["pandas", "polars", "pyarrow"]
_BACKENDS: tuple[Backend, ...] = get_args(Backend)


@dataclass(frozen=True)
class FrameKind:
    """The library of a caller's table and, for pandas, the labels of its rows."""

    backend: Backend | None = None
    index: Any = None

    @classmethod
    def of(cls, table: Any) -> "FrameKind":
        # By name, so that no library is imported only to be ruled out.
        packages = {kind.__module__.partition(".")[0] for kind in type(table).__mro__}
        backend = next((name for name in _BACKENDS if name in packages), None)
        return cls(backend, table.index if backend == "pandas" else None)

    def frame(self, columns: Mapping[str, Array], backend: Backend | None = None) -> Any:
        """NaN and `None` become the library's missing value. With no kind, the first installed."""
        import narwhals as nw

        backend = backend or self.backend or next(name for name in _BACKENDS if find_spec(name))
        series: dict[str, Any] = dict(columns)
        for name, values in columns.items():
            if values.dtype.kind == "O":
                # The labels show their own type. Where there are none, it is text.
                is_empty = backend != "pandas" and all(value is None for value in values)
                kind = nw.String() if is_empty else None
                series[name] = nw.new_series(name, values.tolist(), kind, backend=backend)
        frame = nw.from_dict(series, backend=backend)
        floats = [name for name, values in columns.items() if values.dtype == np.float64]
        native = frame.with_columns(frame[name].fill_nan(None) for name in floats).to_native()
        return native if self.index is None or backend != "pandas" else native.set_axis(self.index)
