"""The pass over the rows that the diagnostics share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from plm.arrays import Floats
from plm.cross_products.gram import Gram
from plm.cross_products.sums import BlockSums, add_rows
from plm.data.rows import Frame, Rows, merge
from plm.diagnostics.influence import Extremes, InfluenceTracker
from plm.noise.lengths import SquaredLengths
from plm.noise.residuals import Residuals, Tables, lagged

RESIDUAL, LAG, SQUARE, CUBE = range(4)
"""The targets of `ResidualSums.gram`: the residual, the one before it, and powers of the fit."""


@dataclass(frozen=True)
class ResidualSums:
    gram: Gram
    unweighted: Gram
    """Its last target is e². It is `gram` itself where there are no weights."""
    moments: Floats
    """Σr⁰ … Σr⁴ of the Pearson residuals r."""
    steps: float
    """Σ(rₜ − rₜ₋₁)²."""
    weights: Floats
    """Σw, Σw², and how many weights, and how many weighted responses, are not whole numbers."""
    extremes: Extremes | None


def scan(
    rows: Rows, residuals: Residuals, root: Tables | None, centre: float, spread: float
) -> ResidualSums:
    """`centre` and `spread` standardise the fitted values. Leverages need the fit's `root`."""
    before, design = residuals.predecessors(rows), residuals.predictor.design
    plain = residuals.family.is_least_squares and not residuals.weight
    tracker = InfluenceTracker(residuals, SquaredLengths(design, root[0])) if root else None

    def step(chunks: Iterator[Frame]) -> Any:
        weighted: BlockSums = {}
        unweighted: BlockSums = {}
        totals, extremes = None, None
        for frame in chunks:
            chunk = residuals.on(frame)
            r = chunk.working if plain else chunk.pearson
            previous, squares = lagged(r, frame, before), r * r
            if residuals.family.is_least_squares:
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
            weights = _weight_sums(chunk.weights, frame.values[residuals.response])
            totals = merge(totals, (moments, steps @ steps, weights))
            extremes = tracker.update(extremes, frame, chunk, squares) if tracker else None
        return weighted, unweighted, totals, extremes

    weighted, unweighted, totals, extremes = rows.reduce(step)
    gram = Gram(design, weighted)
    plain_gram = Gram(design, unweighted) if unweighted else gram
    moments, steps, weights = totals
    return ResidualSums(gram, plain_gram, moments, steps, weights, extremes)


def _weight_sums(weights: Floats | None, y: Floats) -> Floats:
    if weights is None:
        return np.array([len(y), len(y), 0, 0])
    fractions = (np.count_nonzero(each != np.rint(each)) for each in (weights, y))
    return np.array([weights.sum(), weights @ weights, *fractions])
