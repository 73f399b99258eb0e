"""The quadratic approximation of the likelihood at some parameters, from one pass over the rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from scipy.linalg import block_diag

from plm.arrays import Floats
from plm.cross_products.gram import Gram
from plm.cross_products.sums import BlockSums, add_rows, sum_blocks
from plm.data.folds import Folds
from plm.data.rows import Frame, Rows, merge
from plm.families import Family
from plm.families.base import Derivatives
from plm.families.error_sums import ErrorSums, weighted_sum
from plm.terms.blocks import Block
from plm.terms.design import Design
from plm.terms.layout import Layout, Predictor, combine, layout_spans

Curvature = Literal["expected", "observed"]
"""The information, or the loss's own second derivative: see `Family.observed`."""


@dataclass(frozen=True)
class System:
    """The normal equations (hessian + ridge)·step = right. The solution is `base + step`.

    `base` holds the current linear coefficients, so that a large level or slope costs no digits.
    """

    hessian: Floats
    ridge: Floats
    right: Floats
    base: Floats
    constraints: Floats | None = None
    """A, where the solution must have Aθ ≥ 0."""

    @property
    def matrix(self) -> Floats:
        return self.hessian + np.diag(self.ridge)


@dataclass(frozen=True)
class WorkingModel:
    """One Gram for each pair of predictors. Its first target is the working response, less the
    current linear part; any others are the curvatures against the family's own parameters.
    """

    at: Predictor
    grams: dict[tuple[int, int], Gram]
    loss: float
    extra_right: Floats
    extra_curvature: Floats
    family: Family
    curvature: Curvature

    @property
    def group_edf(self) -> float:
        """About how many degrees of freedom the effects of groups take."""
        return 0.0

    def predictor(self, layouts: tuple[Layout, ...], theta: Floats) -> Predictor:
        return Predictor(self.at.design, layouts, theta)

    def gain_of_groups(self) -> float:
        """Twice the fall in loss that the effects of groups promise on their own."""
        return 0.0

    def system(self, layouts: tuple[Layout, ...]) -> System:
        """The equations for any bases. The linear columns must be the current ones."""
        spans, at = layout_spans(layouts), self.at
        extra = slice(spans[-1].stop, spans[-1].stop + len(at.extra))
        hessian = np.empty((extra.stop, extra.stop))
        ridge, right, base = np.zeros((3, extra.stop))
        hessian[extra, extra], right[extra], base[extra] = (
            self.extra_curvature,
            self.extra_right,
            at.extra,
        )
        for a, (layout, span) in enumerate(zip(layouts, spans, strict=True)):
            projected = self.grams[a, a].project(layout)
            hessian[span, extra], hessian[extra, span] = projected[:, 1:], projected[:, 1:].T
            right[span], ridge[span] = projected[:, 0], layout.ridge
            linear = len(layout.kept)
            base[span][:linear] = at.theta[at.spans[a]][:linear]
            for b, other in enumerate(layouts):
                gram = self.grams[min(a, b), max(a, b)]
                if b >= a:
                    hessian[span, spans[b]] = gram.reduce(layout, other)
                    hessian[spans[b], span] = hessian[span, spans[b]].T
                if b != a:
                    right[span] += (
                        gram.reduce(layout, at.layouts[b])[:, linear:]
                        @ at.theta[at.spans[b]][linear:]
                    )
        if not any(term.direction for term in at.design.smooths):
            return System(hessian, ridge, right, base)
        own = (layout.constraints(at.design) for layout in layouts)
        return System(hessian, ridge, right, base, block_diag(*own, np.zeros((0, len(at.extra)))))


@dataclass(frozen=True)
class Likelihood:
    """A family and a response on some rows."""

    rows: Rows
    family: Family
    response: str
    weight: str | None

    @property
    def absorbed_df(self) -> int:
        return 0

    @property
    def without_groups(self) -> "Likelihood":
        return Likelihood(self.rows, self.family, self.response, self.weight)

    def under(self, family: Family) -> "Likelihood":
        return replace(self, family=family)

    def working(self, at: Predictor, curvature: Curvature = "expected") -> WorkingModel:
        curvature = "expected" if self.family.is_canonical else curvature
        # Only a quadratic's passes recur from fold to fold, so only they are worth keeping.
        key = self._key(at) if self.family.is_least_squares else None
        return _assemble(
            at, self.rows.reduce(self._step(at, curvature), key), self.family, curvature
        )

    def working_by_fold(self, at: Predictor, folds: Folds) -> dict[int, WorkingModel]:
        results = folds.each(self._step(at, "expected"), self._key(at))
        return {
            number: _assemble(at, result, self.family, "expected")
            for number, result in results.items()
        }

    def cross_products(self, design: Design) -> Gram:
        """With the caller's weights and no targets."""

        def each(frame: Frame) -> Any:
            return design.blocks(frame), np.zeros((0, len(frame))), frame.optional(self.weight)

        return Gram(design, self.rows.reduce(partial(sum_blocks, each=each)))

    def loss(self, at: Predictor) -> float:
        family, response, weight = self.family, self.response, self.weight

        def each(frame: Frame) -> float:
            eta = at.eta(frame, at.design.blocks(frame))
            return family.total_loss(frame.values[response], eta, at.extra, frame.optional(weight))

        return self.rows.total(each) or 0.0

    def losses_between(self, start: Predictor, end: Predictor, shares: Floats) -> Floats:
        """The loss at each share of the way, from one pass. The family has no `extra`."""
        family, response, weight = self.family, self.response, self.weight

        def each(frame: Frame) -> Floats:
            blocks, y, weights = (
                end.design.blocks(frame),
                frame.values[response],
                frame.optional(weight),
            )
            eta = start.eta(frame, blocks)
            way = end.eta(frame, blocks) - eta
            return np.array(
                [family.total_loss(y, eta + s * way, end.extra, weights) for s in shares]
            )

        return self.rows.total(each)

    def error_sums(self, at: Predictor, origin: float) -> ErrorSums:
        family, response, weight = self.family, self.response, self.weight

        def each(frame: Frame) -> ErrorSums:
            eta, weights = at.eta(frame, at.design.blocks(frame)), frame.optional(weight)
            return family.error_sums(frame.values[response], eta, at.extra, weights, origin)

        return self.rows.total(each)

    def _key(self, at: Predictor) -> Any:
        return (
            "working",
            at.design.linear,
            at.design.smooths,
            at.design.offsets,
            at.tables,
            self.response,
            self.weight,
        )

    def _step(self, at: Predictor, curvature: Curvature) -> Any:
        # The rows stay out of the task, which may be sent to another machine.
        return partial(_approximate, at, self.family, self.response, self.weight, curvature)


def _approximate(
    at: Predictor,
    family: Family,
    response: str,
    weight: str | None,
    curvature: Curvature,
    chunks: Iterator[Frame],
) -> Any:
    design, first = at.design, at.design.linear_blocks
    by_pair: dict[tuple[int, int], BlockSums] = {}
    totals: Any = None
    has_curves = any(basis.size for layout in at.layouts for basis in layout.bases)
    for frame in chunks:
        blocks, y = design.blocks(frame), frame.values[response]
        weights = frame.optional(weight)
        linear = np.array([combine(blocks[:first], tables[:first]) for tables in at.tables])
        if design.offsets:
            linear += design.offset(frame)
        if family.is_least_squares:
            add_rows(by_pair.setdefault((0, 0), {}), blocks, y - linear, weights)
            continue
        smooth = np.zeros_like(linear)
        if has_curves:
            smooth = np.array([combine(blocks[first:], tables[first:]) for tables in at.tables])
        eta = linear + smooth
        found = family.derivatives(y, eta, at.extra, weights)
        if curvature == "observed":
            found = replace(found, curvature={(0, 0): family.observed(y, eta[0], weights)})
        extra_right = _add_working_rows(
            by_pair, blocks, found, smooth, weights, family.least_curvature
        )
        loss = family.total_loss(y, eta, at.extra, weights)
        totals = merge(totals, (loss, extra_right, found.extra_curvature))
    return by_pair, totals


def _add_working_rows(
    by_pair: dict[tuple[int, int], BlockSums],
    blocks: list[Block],
    found: Derivatives,
    smooth: Floats,
    weights: Floats | None,
    least: float,
) -> Any:
    """Adds a chunk to each pair's summary, and gives the right side for the family's parameters."""
    for (a, b), curvature in found.curvature.items():
        targets = smooth[:0]
        if a == b:
            curvature = np.maximum(curvature, least)
            targets = (found.gradient[a] / curvature + smooth[a])[None]
            if found.extra_cross is not None:
                targets = np.concatenate([targets, found.extra_cross / curvature])
        precision = curvature if weights is None else curvature * weights
        add_rows(by_pair.setdefault((a, b), {}), blocks, targets, precision)
    if found.extra_gradient is None or found.extra_cross is None:
        return None
    return weighted_sum(found.extra_gradient + found.extra_cross * smooth[0], weights)


def _assemble(at: Predictor, result: Any, family: Family, curvature: Curvature) -> WorkingModel:
    by_pair, totals = result
    loss, extra_right, extra_curvature = totals or (0.0, None, None)
    if extra_right is None or extra_curvature is None:
        extra_right, extra_curvature = np.zeros(0), np.zeros((0, 0))
    if not np.isfinite(loss):
        return WorkingModel(at, {}, np.inf, extra_right, extra_curvature, family, curvature)
    grams = {pair: Gram(at.design, summary) for pair, summary in by_pair.items()}
    return WorkingModel(at, grams, float(loss), extra_right, extra_curvature, family, curvature)
