"""Cubic B-splines on the unit interval. Their centres are the interior knots."""

import numpy as np

from plm.arrays import Floats


def equispaced(k: int, cyclic: bool, penalised: bool) -> Floats:
    return np.arange(k) / k if cyclic else shares(k)


def shares(k: int) -> Floats:
    """The quantiles at which knots go."""
    return np.arange(1, k + 1) / (k + 1)


def widths(centers: Floats, cyclic: bool, penalised: bool) -> Floats:
    return centers[:0]


def evaluate(places: Floats, centers: Floats, widths: Floats, cyclic: bool) -> Floats:
    """Places × functions: k + 4 of them, or k for a cyclic smooth."""
    from scipy.interpolate import BSpline

    knots = np.unique(np.concatenate([[0.0], centers, [1.0]]))
    steps = np.arange(1, 4)
    knots = np.concatenate([-steps[::-1] * knots[1], knots, 1 + steps * (1 - knots[-2])])
    count = len(knots) - 4
    coefficients = (
        np.eye(len(centers))[np.arange(count) % len(centers)] if cyclic else np.eye(count)
    )
    return BSpline(knots, coefficients, 3)(places % 1 if cyclic else places)


def prior(columns: Floats, cyclic: bool) -> Floats:
    """Columns on which a penalty on second differences (P-splines) is a plain ridge."""
    identity = np.eye(columns.shape[1])
    differences = np.roll(identity, 1, 1) - 2 * identity + np.roll(identity, -1, 1)
    if cyclic:
        return columns @ np.linalg.pinv(differences, rcond=1e-10)
    # A warp bends the line that the penalty leaves free, so it gets a column of its own.
    bends = np.linalg.pinv(differences[1:-1])
    line = np.linspace(-1, 1, len(identity)) * np.abs(bends).max()
    return columns @ np.column_stack([bends, line])
