"""Errors that may be correlated with those of nearby places (Conley, 1999)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array

from plm import limits
from plm.arrays import Array, Floats, Ints
from plm.data.rows import Frame, merged
from plm.data.schema import Schema
from plm.errors import DataError, LimitError, quoted
from plm.inference.covariances.base import Covariance, Scores
from plm.inference.covariances.clustered import check_sums, semi_definite, summed
from plm.noise.residuals import Tables
from plm.results import Note
from plm.spec.spec import Spec

_EARTH_KM = 6371.0088
_PAIRS_AT_ONCE, _PAIRS_KEPT = 2_000_000, 20_000_000
_WIDE = 0.2
"""The share of all pairs of places within the cutoff, from which few are left to compare."""


@dataclass(frozen=True)
class _Places:
    """Distinct places, as latitude + i·longitude, in order."""

    values: Array

    def __add__(self, other: "_Places") -> "_Places":
        check_sums(len(self.values), 1, "places")
        return _Places(np.union1d(self.values, other.values))


class Conley(Covariance):
    name = "conley"
    allows_correlation = True

    def __init__(self, scores: Scores, spec: Spec, schema: Schema) -> None:
        from scipy.spatial import KDTree  # Slow to import, and seldom needed.

        super().__init__(scores, spec, schema)
        self.keys = keys = tuple(variable.key for variable in spec.coordinates)
        found = merged(scores.rows.map(lambda part: _Places(np.unique(_place(keys, part)))))
        self.places, cutoff = found.values, spec.options.cutoff or 0.0
        ranges = zip(spec.coordinates, (self.places.real, self.places.imag), (90, 360), strict=True)
        for variable, degrees, most in ranges:
            if np.abs(degrees).max() > most:
                raise DataError(
                    "invalid_coordinates",
                    f"Column {quoted(variable.name)} is not within ±{most}. `coordinates` names "
                    "the latitude and then the longitude, in degrees.",
                )
        north, east = np.radians(self.places.real), np.radians(self.places.imag)
        ring = np.cos(north)
        self.tree = KDTree(
            np.column_stack([ring * np.cos(east), ring * np.sin(east), np.sin(north)])
        )
        self.chord = 2 * math.sin(min(cutoff / _EARTH_KM, math.pi) / 2) * (1 + 1e-12)
        probes = self.tree.data[:: math.ceil(self.tree.n / 500)]
        self.neighbours = float(
            self.tree.query_ball_point(probes, self.chord, return_length=True).mean()
        )
        if self.neighbours == self.tree.n:
            raise DataError(
                "too_few_clusters",
                f"All places are within `cutoff={cutoff:g}` km of each other, so none are left to "
                "compare. Use a smaller cutoff.",
            )
        if self.neighbours * self.tree.n > limits.NEIGHBOURS:
            raise LimitError(
                "model_too_large",
                f"More than {limits.NEIGHBOURS:,} pairs of places are within the cutoff. Round the "
                "coordinates, or use a smaller `cutoff`.",
            )

    @property
    def warnings(self) -> list[Note]:
        message = (
            f"A place has {self.neighbours / self.tree.n:.0%} of all places within the cutoff, so "
            "the intervals are likely to be too narrow. Use a smaller `cutoff`."
        )
        return [Note("few_clusters", message)] if self.neighbours > _WIDE * self.tree.n else []

    def meat(self, tables: Tables, extra: Floats) -> Floats:
        """Σ sᵢsⱼ' over rows within the cutoff on a great circle, times n/(n − K), as in fixest."""
        scores, keys, places, tree = self.scores, self.keys, self.places, self.tree
        check_sums(len(places), extra.shape[1], "places")
        sums, _ = summed(
            scores, lambda frame: places.searchsorted(_place(keys, frame)), tree.n, tables, extra
        )
        between = np.zeros((sums.shape[1],) * 2)
        is_kept = self.neighbours * tree.n <= _PAIRS_KEPT
        for some, near in self._kept_pairs if is_kept else self._pairs():
            between += sums[some].T @ (near @ sums)
        return semi_definite(sums.T @ sums + between + between.T) * (scores.n / scores.df_residual)

    def _pairs(self) -> Iterator[tuple[Ints, coo_array]]:
        """Some places at a time, against the later ones that are near them."""
        tree, step = self.tree, math.ceil(_PAIRS_AT_ONCE / self.neighbours)
        for start in range(0, tree.n, step):
            # In the tree's own order, the places of one step lie together.
            some = tree.indices[start : start + step]
            pairs = type(tree)(tree.data[some]).sparse_distance_matrix(
                tree, self.chord, output_type="ndarray"
            )
            later = pairs["j"] > some[pairs["i"]]
            entries = tuple(pairs[name][later].astype(np.int32) for name in "ij")
            yield some, coo_array((np.ones(len(entries[0])), entries), (len(some), tree.n))

    @cached_property
    def _kept_pairs(self) -> list[tuple[Ints, coo_array]]:
        """To find them takes most of the time, and each test needs them again."""
        return list(self._pairs())


def _place(keys: tuple[str, ...], frame: Frame) -> Array:
    return frame.values[keys[0]] + 1j * frame.values[keys[1]]
