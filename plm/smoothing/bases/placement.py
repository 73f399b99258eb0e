"""Centres placed by the data's histogram, so that the order of the rows is of no account."""

import math

import numpy as np

from plm.arrays import Floats, Ints
from plm.linalg import row_squares
from plm.terms.support import cell_of

_LLOYD_STEPS = 8
_POINTS_PER_CENTER = 12


def squared_distances(points: Floats, centers: Floats) -> Floats:
    return row_squares(points)[:, None] - 2 * points @ centers.T + row_squares(centers)


def random_points(points: Floats, counts: Ints, k: int, seed: int) -> Floats:
    """k of the points (points × variables), each drawn in proportion to its count."""
    rng = np.random.default_rng([seed, k])
    return points[
        rng.choice(len(points), min(k, len(points)), replace=False, p=counts / counts.sum())
    ]


def pooled(points: Floats, counts: Ints, k: int) -> tuple[Floats, Ints]:
    """The rows' mean and number in each cell of the coarsest grid that can place k centres."""
    bins = math.ceil((_POINTS_PER_CENTER * max(k, 12)) ** (1 / points.shape[1]))
    while len(points) > 2 * _POINTS_PER_CENTER * k:
        cells = cell_of(list(points.T), bins)
        sizes = np.bincount(cells, counts)
        # What counts is how many cells share the rows: Hill's number, 1/Σp².
        if (sizes @ sizes) * _POINTS_PER_CENTER / 2 * k <= sizes.sum() ** 2:
            sums = np.column_stack([np.bincount(cells, counts * column) for column in points.T])
            return sums[sizes > 0] / sizes[sizes > 0, None], sizes[sizes > 0].astype(np.intp)
        if np.count_nonzero(sizes) == len(points):
            break
        bins *= 2
    return points, counts


def kmeans(points: Floats, counts: Ints, k: int, seed: int) -> Floats:
    """Lloyd's algorithm with weights, started by k-means++ (Arthur and Vassilvitskii, 2007)."""
    if k >= len(points):
        return points
    across = np.ascontiguousarray(points.T)
    chosen, distances = [], np.full(len(points), float(points.shape[1]))
    for draw in np.random.default_rng([seed, k]).random(k):
        running = (distances * counts).cumsum()
        chosen.append(running.searchsorted(draw * running[-1], side="right"))
        distances = np.minimum(distances, ((across - points[chosen[-1], :, None]) ** 2).sum(axis=0))
    centers, padded = points[chosen], np.column_stack([points, np.ones(len(points))])
    for _ in range(_LLOYD_STEPS):
        owners = (padded @ np.vstack([-2 * centers.T, row_squares(centers)])).argmin(axis=1)
        sizes = np.bincount(owners, counts, k)
        sums = np.column_stack([np.bincount(owners, counts * column, k) for column in across])
        centers[sizes > 0] = sums[sizes > 0] / sizes[sizes > 0, None]
    return centers


def local_spacings(centers: Floats) -> Floats:
    """Each centre's mean distance to its nearest neighbours, two for each variable."""
    neighbours = min(2 * centers.shape[1], len(centers) - 1)
    if not neighbours:
        return np.array([0.5])
    nearest = np.sort(squared_distances(centers, centers), axis=1)[:, 1 : neighbours + 1]
    return np.sqrt(np.maximum(nearest, 1e-12)).mean(axis=1)  # type: ignore[no-any-return]
