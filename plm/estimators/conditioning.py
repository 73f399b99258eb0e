"""Columns that cannot be told apart, and columns that only just can."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular

from plm.arrays import Floats
from plm.cross_products.gram import Gram
from plm.data.rows import Frame
from plm.errors import FitError, listed, quoted
from plm.estimators.working import Likelihood, System
from plm.linalg import Cholesky
from plm.smoothing.curve import Curve
from plm.terms.coding import Coding
from plm.terms.design import Design
from plm.terms.layout import Basis, Layout
from plm.terms.linear import Linear, product

_POORLY_CONDITIONED = 1e-4
_COLLINEAR = 1e-11
"""The least share of a column's sum of squares that the columns before it may leave."""
_FUNCTION_OF_Z = 1e-6
_REFINEMENTS = 3


def _shares_left(matrix: Floats) -> Floats:
    """The share of each column's sum of squares that is left after the columns before it."""
    diagonal = matrix.diagonal()
    left = Cholesky(matrix, 1e-14).lower.diagonal() ** 2
    return np.where(diagonal > 0, left / diagonal, 0.0)


def needs_whitening(gram: Gram, linear: Linear, coding: Coding) -> bool:
    dense = coding.kept[coding.kept < linear.numeric.stop]
    complete = len(dense) - coding.has_intercept == len(linear.products) > 1
    return complete and _shares_left(gram.linear[dense[:, None], dense]).min() < _POORLY_CONDITIONED


@dataclass(frozen=True)
class _Triangle:
    """R of a QR factorisation. Two of them merge by factorising again."""

    r: Floats

    def __add__(self, other: "_Triangle") -> "_Triangle":
        return _Triangle.of(np.vstack([self.r, other.r]))

    @classmethod
    def of(cls, rows: Floats) -> "_Triangle":
        return cls(np.asarray(np.linalg.qr(rows, mode="r")))


def whitened(likelihood: Likelihood, linear: Linear, coding: Coding) -> Linear:
    """The numeric columns made orthogonal by QR, which does not square their condition."""
    first, weight = int(not coding.has_intercept), likelihood.weight

    def factorise(frame: Frame) -> _Triangle:
        values = linear.dense(frame.values, len(frame)).values[first:]
        return _Triangle.of((values * np.sqrt(frame.values[weight]) if weight else values).T)

    r = likelihood.rows.total(factorise).r
    level, r = abs(r[0, 0]) * (not first), r[1 - first :, 1 - first :]
    norms = np.linalg.norm(r, axis=0)
    # Rounding is relative to a column's size before centring.
    lost = np.abs(r.diagonal()) <= 1e-12 * norms + 1e-15 * level * np.abs(linear.origin)
    if lost.any():
        last = int(lost.argmax())
        parts = np.abs(solve_triangular(r[:last, :last], r[:last, last])) * norms[:last]
        involved = [*np.flatnonzero(parts > 1e-6 * norms[last]), last]
        raise _collinear([coding.terms[index] for index in involved])
    return replace(linear, whitener=solve_triangular(r, np.eye(len(r))))


def _collinear(names: Sequence[str]) -> FitError:
    if len(names) == 1:
        problem = f"{quoted(names[0])} does not vary on the rows that it applies to"
    else:
        problem = f"{listed(names)} cannot be told apart: one is a combination of the others"
    return FitError("collinear", f"{problem}. Leave one out, or add `penalty=ridge`.")


def parameter_names(coding: Coding, layout: Layout, curve_names: Sequence[str]) -> list[str]:
    sizes = [basis.size for basis in layout.bases]
    return [
        *coding.names,
        *(name for name, size in zip(curve_names, sizes, strict=True) for _ in range(size)),
    ]


def involved_in(
    direction: Floats, gram: Gram, design: Design, layout: Layout, coding: Coding, least: float
) -> list[str]:
    """The terms that take a real part in a combination of the parameters, the largest first."""
    sizes = np.abs(direction) * np.sqrt(gram.reduce(layout).diagonal())
    if (whitener := design.linear.whitener) is not None:
        table = layout.linear(design, direction)
        numeric = design.linear.numeric
        table[numeric] = np.abs(whitener @ table[numeric]) * np.linalg.norm(
            np.linalg.inv(whitener), axis=0
        )
        is_numeric = (layout.kept >= 1) & (layout.kept < numeric.stop)
        sizes[: len(layout.kept)][is_numeric] = table[layout.kept[is_numeric]]
    sizes[: int(coding.has_intercept)] = 0
    names = parameter_names(coding, layout, design.curve_names)
    order = np.argsort(-sizes, kind="stable")
    return list(dict.fromkeys(names[i] for i in order if sizes[i] > least * sizes.max()))


def check_identified(
    gram: Gram,
    design: Design,
    coding: Coding,
    curves: Sequence[Curve],
    references: tuple[Basis, ...],
) -> None:
    """Refuse a column that the others determine, or that is a smooth function of some z."""
    layout = Layout(coding.kept, references)
    matrix = gram.reduce(layout)
    free = [
        i
        for span, c in zip(layout.spans, curves, strict=True)
        for i in range(span.start, span.start + c.free.shape[1])
    ]
    plain = np.array([*range(len(coding.kept)), *free], dtype=np.intp)
    shares = _shares_left(matrix[plain[:, None], plain])
    if (lost := shares < _COLLINEAR).any():
        last = int(lost.argmax())
        direction = np.zeros(layout.size)
        direction[plain[:last]] = -Cholesky(matrix[plain[:last, None], plain[:last]]).solve(
            matrix[plain[:last], plain[last]]
        )
        direction[plain[last]] = 1
        own = parameter_names(coding, layout, design.curve_names)[plain[last]]
        raise _collinear(
            list(dict.fromkeys([*involved_in(direction, gram, design, layout, coding, 1e-4), own]))
        )
    first, count = int(coding.has_intercept), len(coding.kept)
    if not curves or first == count:
        return
    order = np.array([*range(first), *range(count, layout.size), *range(first, count)])
    after_curves = _shares_left(
        matrix[order[:, None], order] + np.diag(1e-11 * matrix.diagonal()[order] * (order >= count))
    )
    if (absorbed := after_curves[first - count :] < _FUNCTION_OF_Z * shares[first:count]).any():
        raise FitError(
            "collinear",
            f"{quoted(coding.names[first + int(absorbed.argmax())])} cannot be told apart from "
            f"{listed(design.curve_names)}: it is a function of the same variables. Leave it out.",
        )


def refined(
    likelihood: Likelihood, design: Design, layout: Layout, system: System, start: Floats
) -> Floats:
    """β in the caller's units, refined with residuals in extended precision (Björck, 1987)."""
    linear, response, weight = design.linear, likelihood.response, likelihood.weight
    to_caller = linear.in_caller_units(layout.linear(design, np.eye(layout.size))).astype(
        np.longdouble
    )
    factor, beta = Cholesky(system.matrix), start.astype(np.longdouble)

    def gradient(frame: Frame) -> Floats:
        products = (product(frame.values, keys) for keys in linear.products)
        columns = np.array([np.ones(len(frame)), *products], dtype=np.longdouble)
        residuals = frame.values[response] - design.offset(frame) - beta @ columns
        return columns @ (residuals * frame.values[weight] if weight else residuals)  # type: ignore[no-any-return]

    for _ in range(_REFINEMENTS):
        beta = beta + to_caller @ factor.solve(
            (likelihood.rows.total(gradient) @ to_caller).astype(float)
        )
    return beta.astype(float)
