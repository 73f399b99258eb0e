"""The pass over the rows that the diagnostics share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from plm.arrays import Floats
from plm.data.rows import Frame, Rows, merge
from plm.gram import Gram
from plm.inference.residuals import Chunk, Residuals, Tables, lagged
from plm.summary import Summary, add_rows

RESIDUAL, LAG, SQUARE, CUBE, VARIANCE = range(5)
"""The targets of `Scan.gram`: the residual, the one before it, powers of the fit, and e²."""
SAMPLE_SIZE = 1_000
_INFLUENTIAL = 10
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Extremes:
    """The largest leverage, and the rows with the largest r²h/(1 − h)²: position, h, size."""

    leverage: float
    rows: Floats

    def __add__(self, other: "Extremes") -> "Extremes":
        return Extremes(
            max(self.leverage, other.leverage), np.concatenate([self.rows, other.rows])
        ).trimmed()

    def trimmed(self) -> "Extremes":
        return Extremes(
            self.leverage, self.rows[np.argsort(-self.rows[:, 2], kind="stable")[:_INFLUENTIAL]]
        )


@dataclass(frozen=True)
class Scan:
    gram: Gram
    unweighted: Gram
    """Its last target is e². It is `gram` itself where there are no weights."""
    moments: Floats
    """Σr⁰ … Σr⁴ of the Pearson residuals r."""
    steps: float
    """Σ(rₜ − rₜ₋₁)²."""
    extremes: Extremes | None


def scan(
    rows: Rows, residuals: Residuals, root: Tables | None, centre: float, spread: float
) -> Scan:
    """`centre` and `spread` standardise the fitted values. Leverages need the fit's `root`."""
    before, design = residuals.predecessors(rows), residuals.predictor.design
    plain = residuals.family.is_quadratic and not residuals.weight

    def step(chunks: Iterator[Frame]) -> Any:
        weighted: Summary = {}
        unweighted: Summary = {}
        totals = None
        for frame in chunks:
            chunk = residuals.on(frame)
            r = chunk.working if plain else chunk.pearson
            previous, squares = lagged(r, frame, before), r * r
            if residuals.family.is_quadratic:
                fit = (chunk.eta[0] - centre) / spread
                lag = previous if plain else previous / np.sqrt(chunk.precision)
                targets = [chunk.working, lag, fit * fit, fit * fit * fit, *[squares] * plain]
                add_rows(weighted, chunk.blocks, np.array(targets), chunk.weights)
                if not plain:
                    add_rows(unweighted, chunk.blocks, squares[None], None)
            else:
                add_rows(
                    weighted,
                    chunk.blocks,
                    np.array([chunk.working, previous / np.sqrt(chunk.precision)]),
                    chunk.precision,
                )
            steps = (r - previous)[int(frame.positions[0] not in before) :]
            moments = np.array([len(r), r.sum(), r @ r, squares @ r, squares @ squares])
            totals = merge(
                totals,
                (moments, steps @ steps, _extremes(frame, chunk, squares, root) if root else None),
            )
        return weighted, unweighted, totals

    weighted, unweighted, totals = rows.reduce(step)
    gram = Gram(design, weighted)
    return Scan(gram, Gram(design, unweighted) if unweighted else gram, *totals)


def _extremes(frame: Frame, chunk: Chunk, squares: Floats, root: Tables) -> Extremes:
    leverage = chunk.leverage(root)
    room = 1 - leverage
    sizes = squares * leverage / np.maximum(room, 1e-8) ** 2 * (room > 1e-8)
    top = np.flatnonzero(
        sizes >= np.partition(sizes, -min(_INFLUENTIAL, len(sizes)))[-min(_INFLUENTIAL, len(sizes))]
    )
    positions = frame.take(top).positions
    return Extremes(
        float(leverage.max()), np.column_stack([positions, leverage[top], sizes[top]])
    ).trimmed()


def sample(rows: Rows, n: int) -> Frame:
    """At most `SAMPLE_SIZE` rows, spread evenly over the input whatever its parts."""
    count = rows.n_input if n <= SAMPLE_SIZE else SAMPLE_SIZE * rows.n_input // n
    # Multiples of the golden ratio never fall in step with a cycle in the data.
    wanted = (
        None
        if count >= rows.n_input
        else np.unique((np.arange(count) * _GOLDEN % 1 * rows.n_input).astype(np.intp))
    )

    def each(part: Frame) -> Frame:
        positions = part.positions
        if wanted is None:
            return part.take(np.arange(len(part)))
        if isinstance(positions, range):
            return part.take(
                wanted[(wanted >= positions.start) & (wanted < positions.stop)] - positions.start
            )
        return part.take(np.flatnonzero(np.isin(positions, wanted)))

    parts = list(rows.map(each))
    values = {
        key: np.concatenate([part.values[key] for part in parts])[:SAMPLE_SIZE]
        for key in parts[0].values
    }
    return Frame(values, np.concatenate([part.positions for part in parts])[:SAMPLE_SIZE])
