"""Errors that may be correlated in any way within clusters, of one kind or of several."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.sparse import diags_array

from plm import limits
from plm.arrays import Floats, Ints
from plm.cross_products.groups import GroupSums, group_adder
from plm.cross_products.levels import LevelTallies
from plm.data.rows import Frame, Rows, merged
from plm.data.schema import Schema
from plm.errors import DataError, LimitError, listed, quoted
from plm.inference.covariances.base import Covariance, Scores
from plm.linalg import eigen
from plm.noise.residuals import Tables
from plm.results import Note
from plm.spec.spec import Spec
from plm.terms.blocks import Dense, Local
from plm.terms.design import slices
from plm.terms.extents import Extent, level_counts
from plm.terms.linear import Factor

_FEW = 20
_CELLS_PER_ROW, _MOST_CELLS, _NARROW = 8, 10_000_000, 4


class Clustered(Covariance):
    """With several kinds of cluster, `count` is the smallest number, as in fixest."""

    name = "cluster"
    allows_correlation = True

    def __init__(self, scores: Scores, spec: Spec, schema: Schema) -> None:
        super().__init__(scores, spec, schema)
        self.sizes = {each.key: len(schema.levels[each.key]) for each in spec.clusters}
        self._block_sums: dict[tuple[str, ...], GroupSums] = {}
        self.key, self.levels = next(iter(self.sizes.items()))
        self.counts = {
            key: int(np.count_nonzero(level_counts(scores.rows, key, size)))
            for key, size in self.sizes.items()
        }
        fewest = min(spec.clusters, key=lambda each: self.counts[each.key])
        self.count = self.counts[fewest.key]
        if self.count < 2:
            raise DataError(
                "too_few_clusters",
                f"Column {quoted(fewest.name)} names 1 cluster; `cov=cluster` needs at least 2.",
            )
        if math.prod(self.sizes.values()) >= 2**63:
            raise LimitError("too_many_levels", "The clusters have too many combinations to count.")

    @property
    def df(self) -> float:
        return self.count - 1

    @property
    def details(self) -> dict[str, int]:
        return {"clusters": self.count}

    @property
    def warnings(self) -> list[Note]:
        notes = []
        if self.count < _FEW:
            message = f"With only {self.count} clusters, the intervals are likely to be too narrow."
            notes.append(Note("few_clusters", message))
        if len(self.unseen):
            names = listed(each.name for each in self.spec.clusters)
            message = (
                f"An effect that rests on one cluster of {names} has no clustered error. "
                "Absorb its category, or use `cov=auto`."
            )
            notes.append(Note("nested_in_clusters", message))
        return notes

    @cached_property
    def unseen(self) -> Ints:
        """The levels nested in clusters, and the column that they are contrasts with.

        Their scores sum to 0 in each cluster.
        """
        linear, found = self.scores.residuals.predictor.design.linear, []
        for factor, columns in self._nested_dummies:
            found += columns.tolist()
            plain = [(), *linear.products]
            found += [at for at, keys in enumerate(plain) if {*keys} == {*factor.numbers}]
        return np.array(found, dtype=np.intp)

    @cached_property
    def clustered_groups(self) -> dict[int, dict[str, Ints]]:
        found = (self._nesting(each.factor) for each in self.scores.residuals.predictor.groups)
        return {number: own for number, own in enumerate(found) if own}

    def meat(self, tables: Tables, extra: Floats) -> Floats:
        """Σ over clusters of (Σ sᵢ)(Σ sᵢ)', with Stata's factor.

        That is G/(G − 1), and for least squares or absorbed effects also (n − 1)/(n − K). Several
        kinds are added, less their overlaps (Cameron, Gelbach and Miller, 2011).
        """
        scores, factor = self.scores, self.count / (self.count - 1)
        if scores.residuals.family.is_least_squares or self.spec.formula.absorbed:
            factor *= (scores.n - 1) / (scores.df_residual + self._nested_df)
        total = np.zeros((extra.shape[1],) * 2)
        for count in range(1, len(self.sizes) + 1):
            for keys in combinations(self.sizes, count):
                total += (-1) ** (count + 1) * self._squares(keys, tables, extra)
        return factor * (semi_definite(total) if len(self.sizes) > 1 else total)

    def _sums(self, tables: Tables, extra: Floats) -> Floats:
        """For the first kind of cluster."""
        return self._sums_by((self.key,), None, tables, extra)[0]

    def _squares(self, keys: tuple[str, ...], tables: Tables, extra: Floats) -> Floats:
        """Most cells of an overlap, such as a firm in a year, may have one row and need no sum."""
        shared = None
        if len(keys) > 1:
            cells = self._factor(keys).cells
            found = self.scores.rows.map(lambda part: _Cells.of(cells(part.values)))
            shared = merged(found).repeated
        sums, alone = self._sums_by(keys, shared, tables, extra)
        return sums.T @ sums + alone

    def _sums_by(
        self, keys: tuple[str, ...], shared: Ints | None, tables: Tables, extra: Floats
    ) -> tuple[Floats, Floats]:
        cells, levels = self._factor(keys).cells, self._level_scores(keys, tables)
        count = self.sizes[keys[0]]
        if shared is not None:
            shared = np.unique(np.concatenate([shared, *(own for own, _ in levels)]))
            count = len(shared)
        check_sums(count, extra.shape[1], "clusters")
        if shared is None and self._suits_block_sums(count, extra):
            if keys not in self._block_sums:
                self._block_sums[keys] = _block_sums(self.scores, self._factor(keys))
            sums, alone = self._block_sums[keys].times(tables[0]), np.zeros((extra.shape[1],) * 2)
        else:
            sums, alone = summed(
                self.scores, lambda frame: _among(shared, cells(frame.values)), count, tables, extra
            )
        for own, scores in levels:
            np.add.at(sums, _among(shared, own), scores)
        return sums, alone

    def _suits_block_sums(self, count: int, extra: Floats) -> bool:
        """One pass then serves every set of directions, where the clusters are few enough."""
        scores, residuals = self.scores, self.scores.residuals
        cells = count * sum(residuals.predictor.design.block_sizes)
        is_small = cells <= min(_CELLS_PER_ROW * scores.n, _MOST_CELLS) and extra.shape[1] > _NARROW
        is_wide = scores.is_wide(extra) and scores.n > 100 * count
        return residuals.family.has_residuals and (is_small or is_wide)

    def _level_scores(self, keys: tuple[str, ...], tables: Tables) -> list[tuple[Ints, Floats]]:
        """A random effect's prior is one more row of the cluster that it lies in."""
        return [
            (self._factor(keys).cells(self.clustered_groups[number]), rows * residuals[:, None])
            for number, (rows, residuals) in self.scores.residuals.priors(tables).items()
            if self.clustered_groups.get(number, {}).keys() >= {*keys}
        ]

    def _factor(self, keys: Sequence[str]) -> Factor:
        return Factor(tuple(keys), tuple(self.sizes[key] for key in keys), ())

    @cached_property
    def _nested_dummies(self) -> list[tuple[Factor, Ints]]:
        """Each such factor, with its columns that have a coefficient."""
        predictor = self.scores.residuals.predictor
        design, kept = predictor.design, predictor.layouts[0].kept
        spans = slices(design.block_sizes[: design.linear_blocks])[1:]
        return [
            (factor, kept[(kept >= span.start) & (kept < span.stop)])
            for factor, span in zip(design.linear.factors, spans, strict=True)
            if self._nesting(factor)
        ]

    @property
    def _nested_df(self) -> float:
        """Effects nested in the clusters do not count in K, but for one overall level."""
        dummies = sum(len(own) for factor, own in self._nested_dummies if not factor.numbers)
        dummies -= bool(dummies and 0 not in self.scores.residuals.predictor.layouts[0].kept)
        return dummies + sum(self.scores.information.group_edfs[j] for j in self.clustered_groups)

    def _nesting(self, factor: Factor) -> dict[str, Ints]:
        """For each kind of cluster that holds every level whole, each level's cluster."""
        found = {}
        for key, count in self.counts.items():
            if key in factor.categories:
                codes = np.unravel_index(np.arange(factor.size), factor.sizes)
                # The level for unseen groups has no rows, so any cluster will do for it.
                found[key] = codes[factor.categories.index(key)] % self.sizes[key]
            elif factor.size >= count:
                ends = _clusters_of(self.scores.rows, factor, key)
                if (ends.low >= ends.high).all():
                    found[key] = np.maximum(ends.high, 0).astype(np.intp)
        return found


def _clusters_of(rows: Rows, factor: Factor, key: str) -> Extent:
    def each(frame: Frame) -> Extent:
        cells, codes = factor.cells(frame.values), frame.values[key].astype(float)
        low, high = np.full(factor.size, np.inf), np.full(factor.size, -np.inf)
        np.minimum.at(low, cells, codes)
        np.maximum.at(high, cells, codes)
        return Extent(np.zeros(0), low, high)

    return rows.total(each)


@dataclass(frozen=True)
class _Cells:
    """The cells that have rows, and those that have several."""

    present: Ints
    repeated: Ints

    @classmethod
    def of(cls, cells: Ints, *repeated: Ints) -> "_Cells":
        present, counts = np.unique(cells, return_counts=True)
        check_sums(len(present), 1, "clusters")
        return cls(present, np.unique(np.concatenate([present[counts > 1], *repeated])))

    def __add__(self, other: "_Cells") -> "_Cells":
        return _Cells.of(np.append(self.present, other.present), self.repeated, other.repeated)


def _among(listed_cells: Ints | None, cells: Ints) -> Ints:
    """Each cell's place in the list, or −1."""
    if listed_cells is None:
        return cells
    places = listed_cells.searchsorted(cells)
    return np.where(np.append(listed_cells, -1)[places] == cells, places, -1)


def _block_sums(scores: Scores, clusters: Factor) -> GroupSums:
    """The rows' gradients times each block, summed by cluster."""
    residuals, n, count = scores.residuals, scores.n, clusters.size
    first = len(residuals.predictor.design.block_sizes)
    # The clusters' own effects meet them only on the diagonal.
    diagonal = {
        first + number: each.factor.size
        for number, each in enumerate(residuals.predictor.groups)
        if each.factor.categories == clusters.categories
    }

    def step(chunks: Iterator[Frame]) -> GroupSums:
        tallies = LevelTallies([clusters], n)
        for frame in chunks:
            chunk = residuals.on(frame)
            blocks = [
                Dense(block.weights) if at in diagonal and isinstance(block, Local) else block
                for at, block in enumerate(chunk.blocks)
            ]
            tallies.add(frame, blocks, chunk.working * chunk.precision)
        *sums, _ = tallies.result()[0]
        for at, size in diagonal.items():
            sums[at] = diags_array(sums[at][:, 0], shape=(count, size), format="csr")
        return GroupSums(tuple(sums), np.zeros((count, 0)))

    return scores.rows.reduce(step)


def summed(
    scores: Scores, groups: Callable[[Frame], Ints], count: int, tables: Tables, extra: Floats
) -> tuple[Floats, Floats]:
    """The rows' scores summed by group, and Σ ss' of the rows whose group is −1."""
    residuals, width = scores.residuals, extra.shape[1]

    def step(chunks: Iterator[Frame]) -> tuple[Floats, Floats]:
        sums, alone = np.zeros((count, width)), np.zeros((width, width))
        for frame in chunks:
            rows, members = residuals.on(frame).scores(tables, extra), groups(frame)
            if members.min() < 0:
                single = rows[members < 0]
                alone += single.T @ single
                rows, members = rows[members >= 0], members[members >= 0]
            present: Ints | slice = slice(None)
            if count > len(frame):
                present, members = np.unique(members, return_inverse=True)
            sums[present] += group_adder(members, len(sums[present])) @ rows
        return sums, alone

    return scores.rows.reduce(step)


def check_sums(count: int, width: int, what: str) -> None:
    if count * width > limits.SUMMARY_CELLS:
        raise LimitError(
            "model_too_large",
            f"{count:,} {what} times {width:,} parameters is past the limit of "
            f"{limits.SUMMARY_CELLS:,}. Use fewer {what}, or `cov=hc1`.",
        )


def semi_definite(meat: Floats) -> Floats:
    """With negative eigenvalues set to 0. The directions have equal classical variances, so the
    result does not depend on the columns' units.
    """
    values, vectors = eigen(meat)
    return (vectors * values) @ vectors.T
