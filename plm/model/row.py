"""The linear predictors of one ordinary row, in plain floats.

One row is the commonest request, and numpy's cost for each call is most of its time. A row that
needs any rule (a gap, a new spelling, a value out of range) is left to `Scorer`, which knows all.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from plm.arrays import Floats
from plm.data.doubts import undoubted
from plm.data.schema import LARGEST
from plm.data.source import Table
from plm.inference.fitted import Fitted
from plm.spec.expressions import Name
from plm.spec.spec import Spec
from plm.terms.axis import turned
from plm.terms.linear import product
from plm.terms.spline_grid import SplineGrid

_PLAIN = {"number": (float, int, np.float64), "category": (str,)}


class OneRow:
    def __init__(self, spec: Spec, fitted: Fitted) -> None:
        self._fitted, self._design = fitted, fitted.predictor.design
        self._variables, self._needs = spec.predictors, fitted.schema.needs(spec.predictors)
        ranges = (fitted.coding.ranges.get(v.key, (-LARGEST, LARGEST)) for v in self._variables)
        self._ranges = [
            (variable, max(low, -LARGEST / 2), min(high, LARGEST / 2))
            for variable, (low, high) in zip(self._variables, ranges, strict=True)
        ]
        self._columns = []
        for name, need in self._needs.items():
            low, high = undoubted(*fitted.schema.ranges.get(name, (-LARGEST, LARGEST)))
            self._columns.append(
                (name, _PLAIN.get(need, ()), max(low, -LARGEST), min(high, LARGEST))
            )
        self._origin = self._design.linear.origin.tolist()
        self._tables = [[table.tolist() for table in own] for own in fitted.predictor.tables]
        self._missing = fitted.schema.conventions.missing_numbers
        self._applies = (
            bool(self._needs)
            and all(v.is_plain or not fitted.schema.is_category(v) for v in self._variables)
            and all(isinstance(leaf, Name) for v in self._variables for leaf in v.leaves)
            # A column used both as a category and as a number has one cell for two readings.
            and all(
                (self._needs[name] == "category") == fitted.schema.is_category(variable)
                for variable in self._variables
                for name in variable.columns
            )
            and self._design.linear.whitener is None
            and fitted.coding.seen.all()
            and all(
                isinstance(term.grid, SplineGrid) and not term.by for term in self._design.smooths
            )
        )

    def eta(self, table: Table) -> Floats | None:
        """Predictors × 1, or `None` unless the table is one ordinary row."""
        values = self._read(table) if self._applies and isinstance(table, dict) else None
        blocks = values and self._blocks(values)
        if not values or not blocks:
            return None
        etas, offset = [], 0.0
        for key in self._design.offsets:
            offset += values[key]
        for effects in self._fitted.predictor.groups:
            offset += effects.on(values)
        for absorbed in self._fitted.coding.absorbed:
            if not absorbed.on(values):
                return None
        for tables in self._tables:
            total = offset
            for (start, weights), coefficients in zip(blocks, tables, strict=True):
                for column, weight in enumerate(weights, start):
                    total += weight * coefficients[column]
            etas.append([total])
        return np.array(etas)

    def _read(self, table: Table) -> dict[str, Any] | None:
        cells: dict[str, Any] = {}
        values = {}
        for name, types, low, high in self._columns:
            column: Any = table.get(name)
            is_array = type(column) is np.ndarray and column.ndim == 1
            if not (is_array or type(column) is list) or len(column) != 1:
                return None
            cell = column[0]
            if type(cell) not in types:
                return None
            if type(cell) is not str and (not low < cell < high or cell in self._missing):
                return None
            cells[name] = cell if type(cell) is str else float(cell)
        for variable, low, high in self._ranges:
            if (codes := self._fitted.schema.codes_by_label.get(variable.key)) is not None:
                value = codes.get(cells[variable.name])
            else:
                value = variable.expression.evaluate(cells, self._fitted.schema.constants)
            if value is None or not low <= value <= high:
                return None
            values[variable.key] = value
        return values

    def _blocks(self, values: dict[str, Any]) -> list[tuple[int, Sequence[Any]]] | None:
        """As `Design.blocks`: where each block's values start, and the values."""
        linear = self._design.linear
        centred = zip(linear.products, self._origin, strict=True)
        blocks: list[tuple[int, Sequence[Any]]] = [
            (0, [1.0, *[product(values, keys) - origin for keys, origin in centred]])
        ]
        for factor in linear.factors:
            weight = product(values, factor.numbers) if factor.numbers else 1.0
            blocks.append((int(factor.cells(values)), [weight]))
        for term in self._design.smooths:
            z = values[term.variables[0]]
            if term.extrapolation != "wrap" and not term.reach.item(0) <= z <= term.reach.item(1):
                return None
            assert isinstance(term.grid, SplineGrid)
            for _, low, high in term.unseen:
                if low <= turned(term.grid.axis.place(z)) < high:
                    return None
            blocks.append(term.grid.at_point(z))
        return blocks
