"""Centres placed by the data's histogram, so that the order of the rows is of no account."""

import numpy as np

from plm.arrays import Floats, Ints
from plm.linalg import row_squares

_LLOYD_STEPS = 12


def squared_distances(points: Floats, centers: Floats) -> Floats:
    return row_squares(points)[:, None] - 2 * points @ centers.T + row_squares(centers)


def random_points(points: Floats, counts: Ints, k: int, seed: int) -> Floats:
    """k of the points (points × variables), each drawn in proportion to its count."""
    rng = np.random.default_rng([seed, k])
    return points[
        rng.choice(len(points), min(k, len(points)), replace=False, p=counts / counts.sum())
    ]


def kmeans(points: Floats, counts: Ints, k: int, seed: int) -> Floats:
    """Lloyd's algorithm with weights, started by k-means++ (Arthur and Vassilvitskii, 2007)."""
    from scipy.spatial import KDTree  # Slow to import, and seldom needed.

    if k >= len(points):
        return points
    chosen, distances = [], np.full(len(points), float(points.shape[1]))
    for draw in np.random.default_rng([seed, k]).random(k):
        running = (distances * counts).cumsum()
        chosen.append(running.searchsorted(draw * running[-1], side="right"))
        distances = np.minimum(distances, row_squares(points - points[chosen[-1]]))
    centers = points[chosen]
    for _ in range(_LLOYD_STEPS):
        owners = KDTree(centers).query(points)[1]
        sizes = np.bincount(owners, counts, k)
        sums = np.column_stack([np.bincount(owners, counts * column, k) for column in points.T])
        centers[sizes > 0] = sums[sizes > 0] / sizes[sizes > 0, None]
    return centers


def local_spacings(centers: Floats) -> Floats:
    """Each centre's mean distance to its nearest neighbours, two for each variable."""
    neighbours = min(2 * centers.shape[1], len(centers) - 1)
    if not neighbours:
        return np.array([0.5])
    nearest = np.sort(squared_distances(centers, centers), axis=1)[:, 1 : neighbours + 1]
    return np.sqrt(np.maximum(nearest, 1e-12)).mean(axis=1)  # type: ignore[no-any-return]
