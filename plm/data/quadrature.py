"""A column reduced to a few weighted points that have the same first moments."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh_tridiagonal

from plm.arrays import Floats


@dataclass(frozen=True)
class Quadrature:
    """Gauss's rule with `size` points, exact for sums of polynomials below degree 2·size.

    Rules add up, and keep the digits that sums of powers would lose. Where there are no more than
    `size` different values, the points are those values.
    """

    points: Floats
    weights: Floats
    size: int

    @classmethod
    def of(cls, values: Floats, size: int) -> "Quadrature":
        return cls(values, np.ones(len(values)), size)._reduced()

    def __add__(self, other: "Quadrature") -> "Quadrature":
        points = np.append(self.points, other.points)
        return Quadrature(points, np.append(self.weights, other.weights), self.size)._reduced()

    def _reduced(self) -> "Quadrature":
        """By Golub and Welsch: the points are the eigenvalues of the recurrence's matrix."""
        if len(np.unique(self.points[:200])) <= self.size:
            points, owners = np.unique(self.points, return_inverse=True)
            if len(points) <= self.size:
                return Quadrature(
                    points, np.bincount(owners, self.weights).astype(float), self.size
                )
        centers, spreads = self.recurrence(self.size)
        nodes, vectors = eigh_tridiagonal(np.subtract(centers, centers[0]), spreads[:-1])
        return Quadrature(
            np.add(nodes, centers[0]), self.weights.sum() * vectors[0] ** 2, self.size
        )

    def recurrence(self, degree: int) -> tuple[list[float], list[float]]:
        """aₖ and bₖ₊₁ for k below `degree`, in bₖ₊₁ pₖ₊₁ = (x − aₖ) pₖ − bₖ pₖ₋₁ (Lanczos)."""
        shares = self.weights / self.weights.sum()
        mean = float(shares @ self.points)
        # In units of the widest deviation, so that no square underflows.
        unit = float(np.abs(self.points - mean).max())
        x, basis = (self.points - mean) / unit, np.zeros((degree + 1, len(shares)))
        basis[0], centers, spreads = np.sqrt(shares), [], []
        for k in range(degree):
            vector, earlier = x * basis[k], basis[: k + 1]
            centers.append(mean + unit * float(vector @ basis[k]))
            for _ in range(2):  # Once is not enough to keep a skewed column's basis orthogonal.
                vector -= (earlier @ vector) @ earlier
            length = float(np.linalg.norm(vector))
            spreads.append(unit * length)
            basis[k + 1] = vector / (length or 1)
        return centers, spreads
