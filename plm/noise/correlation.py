"""Noise that rows share: within a cluster, or with their neighbours in time.

Row i has the error √(1 − c)·eᵢ + √c·u[group of i]. The groups' effects u are independent for
clusters, and AR(1) for times. With one row at each time and c = 1, that is plain AR(1) noise.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.linalg import blas, lapack

from plm.arrays import Array, Floats, Ints
from plm.cross_products.gram import Gram
from plm.cross_products.groups import GroupSums, NetGram
from plm.data.rows import Frame
from plm.data.schema import Schema
from plm.linalg import Cholesky, row_squares
from plm.smoothing.partial_residuals import ErrorScale
from plm.spec.spec import Spec
from plm.terms.blocks import Block
from plm.terms.design import Design
from plm.terms.layout import Layout

_LEAST_TIMES, _SAMPLED_TIMES = 40, 2_500
_UNUSUAL = 3.5
_UNIT = 1 / 8
"""c and ρ are searched on a lattice of logit c and 2·atanh ρ with this step."""
_LOWEST, _HIGHEST = (-56, -24), (48, 56)

_Solve = Floats | Callable[[Floats], Floats]


@dataclass(frozen=True)
class Groups:
    """Clusters by their codes, or times in order: each runs from one of `starts` to the next."""

    key: str | None
    """`None` for the rows' positions."""
    name: str
    count: int
    starts: Array | None = None
    are_shared: bool = True
    """Rows with the same value are common."""
    are_merged: bool = False
    """A group may hold several times."""

    @classmethod
    def of_times(cls, key: str | None, name: str, sample: Frame, n: int) -> "Groups":
        """Where the sample may lack some times, neighbouring ones are taken together."""
        starts = np.unique(sample.values[key] if key else sample.places)
        are_shared = len(starts) < 0.75 * len(sample)
        step = math.ceil(len(starts) / _SAMPLED_TIMES) if len(sample) < n else 1
        return cls(key, name, len(starts[::step]), starts[::step], are_shared, step > 1)

    @property
    def are_times(self) -> bool:
        return self.starts is not None

    def coarsened(
        self, design: Design, frame: Frame, members: Ints, blocks: list[Block]
    ) -> list[Block]:
        """The blocks, with each trend held level within a group.

        Noise inside a group is taken as independent, so its runs would look like a fine curve.
        """
        assert self.starts is not None
        middles = np.append(self.starts[:-1] + np.diff(self.starts) / 2, self.starts[-1])
        values, first = frame.values | {self.key or "": middles[members]}, design.linear_blocks
        return blocks[:first] + [
            term.block(values) if self.key in term.variables and not any(term.cyclic) else block
            for term, block in zip(design.smooths, blocks[first:], strict=True)
        ]

    def __call__(self, frame: Frame) -> Ints:
        values = frame.values[self.key] if self.key else frame.places
        return values if self.starts is None else self.starts[1:].searchsorted(values, "right")


def stated_groups(spec: Spec, schema: Schema, sample: Callable[[], Frame], n: int) -> Groups | None:
    if cluster := spec.cluster:
        return Groups(cluster.key, cluster.name, len(schema.levels[cluster.key]))
    if not spec.is_ordered:
        return None
    key, name = (spec.time.key, spec.time.name) if spec.time else (None, "(position)")
    times = Groups.of_times(key, name, sample(), n)
    return times if times.count > 2 else None


def could_be_time(values: Floats) -> bool:
    """Many values, each about as common as the next. An effect at a heaped value is the curve's."""
    counts = np.unique(values, return_counts=True)[1]
    return len(counts) >= _LEAST_TIMES and bool(counts.var() <= 1.5 * counts.mean())


@dataclass(frozen=True)
class GroupedSums:
    """A working model's cross-products, and its sums by group."""

    design: Design
    gram: Gram
    sums: GroupSums
    sizes: Floats
    """Each group's weight."""
    unit: float
    """The weight of an average row."""


@dataclass(frozen=True)
class Correlation:
    groups: Groups
    share: float = 0.0
    """c: the groups' share of the variance."""
    rho: float = 0.0

    @property
    def design_effect(self) -> float:
        """What the groups add to the variance of a long mean, for each row in a group."""
        return self.share * (1 + self.rho) / (1 - self.rho)

    def covariance_times(self, columns: Floats) -> Floats:
        """R·columns, for R the correlation matrix of the groups' effects."""
        return _factorise(*self._precision(1.0))[0](columns) if self.rho else columns

    def _precision(self, ratio: float) -> tuple[Floats, Floats]:
        """The diagonal and the next of (ratio·R)⁻¹."""
        rho, count = self.rho, self.groups.count
        diagonal = np.full(count, 1 + rho * rho)
        diagonal[[0, -1]] = 1.0
        scale = ratio * (1 - rho * rho)
        return diagonal / scale, np.full(count - 1, -rho / scale)

    def equations(self, found: GroupedSums) -> tuple[_Solve, float]:
        """M⁻¹ for M = Z'WZ + (τR)⁻¹ and τ = c/(1 − c), with log det of the rows' correlation.

        Effects in time are held to a'u = 0, for a = (τR)⁻¹1, which leaves their level to the
        intercept. Times a loading that follows the fitted values, it could stand in for the curves.
        """
        ratio, count = self.share / (1 - self.share) / found.unit, self.groups.count
        prior, beside = self._precision(ratio)
        diagonal = prior + found.sizes
        total = count * math.log(ratio) + (count - 1) * math.log1p(-(self.rho**2))
        if not self.groups.are_times:
            return 1 / diagonal, total + float(np.log(diagonal).sum())
        free, determinant = _factorise(diagonal, beside)
        prior[1:] += beside
        prior[:-1] += beside
        level = free(prior)
        spread = float(level @ prior)

        def solve(columns: Floats) -> Floats:
            if not columns.size:
                return columns
            return blas.dger(-1 / spread, level, level @ columns, a=free(columns), overwrite_a=True)

        return solve, total + determinant + math.log(spread / prior.sum())

    def whitened(self, found: GroupedSums) -> Gram:
        """The cross-products of generalised least squares."""
        solve = self.equations(found)[0]
        return NetGram(found.design, found.gram, found.sums, solve, 1 - self.share)


def _factorise(diagonal: Floats, beside: Floats) -> tuple[Callable[[Floats], Floats], float]:
    """The solver of a positive definite tridiagonal matrix, and its log determinant."""
    pivots, multipliers, _ = lapack.dpttrf(diagonal, beside)

    def solve(columns: Floats) -> Floats:
        return np.asarray(lapack.dpttrs(pivots, multipliers, columns)[0])

    return solve, float(np.log(pivots).sum())


class RestrictedLikelihood:
    """Of a correlation, with the curves' priors as in `layout`.

    Unlike a criterion on one fit, it can tell a curve from a run of errors.
    """

    def __init__(self, found: GroupedSums, layout: Layout, scale: ErrorScale) -> None:
        self._found, self._scale, self._ridge = found, scale, np.append(layout.ridge, 0)
        self._plain = found.gram.bordered(layout)
        sums = found.sums.reduce(found.design, layout)
        self._sums = np.asfortranarray(np.hstack([sums, found.sums.targets]))

    def _factor(self, correlation: Correlation | None) -> tuple[Cholesky, float]:
        """Of the penalised normal equations with the target last, and log det Σ."""
        matrix, total = self._plain, 0.0
        if correlation:
            solve, total = correlation.equations(self._found)
            solved = solve(self._sums) if callable(solve) else self._sums * solve[:, None]
            matrix = (matrix - self._sums.T @ solved) / (1 - correlation.share)
            total += self._scale.n * math.log1p(-correlation.share)
        return Cholesky(matrix + np.diag(self._ridge), 1e-13), total

    def deviance(self, correlation: Correlation | None) -> float:
        """−2·log-likelihood: misfit(penalised RSS) + log det(H + S) + log det Σ."""
        factor, total = self._factor(correlation)
        pivots = factor.lower.diagonal() ** 2
        df = max(self._scale.n + 1 - int(np.count_nonzero(self._ridge == 0)), 1)
        return float(self._scale.misfit(pivots[-1], df) + np.log(pivots[:-1]).sum() + total)

    def edfs(self, correlation: Correlation | None) -> Floats:
        """Each parameter's: the diagonal of (H + S)⁻¹H."""
        root = self._factor(correlation)[0].inverse_root()[:-1, :-1]
        return np.asarray(1 - self._ridge[:-1] * row_squares(root))

    def edf(self, correlation: Correlation | None) -> float:
        """Of the parameters that have a ridge."""
        return float(self._ridge[:-1] @ self.edfs(correlation))

    def explains_residuals(self, correlation: Correlation) -> bool:
        """Whether the groups' residuals look like this noise, with no spike, cycle or cut-off.

        Over its spectrum, their periodogram should be exponential with one mean at all frequencies.
        """
        if not correlation.groups.are_times:
            return True
        direction = self._factor(correlation)[0].solve(np.eye(len(self._ridge))[-1])
        sizes, count = self._found.sizes, correlation.groups.count
        series = self._sums @ direction / np.sqrt(np.maximum(sizes, 1e-300))
        share, rho = correlation.share, correlation.rho
        waves = np.cos(2 * np.pi * np.arange(1, count // 2 + 1) / count)
        shared = (
            share * sizes.mean() / self._found.unit * (1 - rho**2) / (1 + rho**2 - 2 * rho * waves)
        )
        ratios = np.abs(np.fft.rfft(series)[1:]) ** 2 / (1 - share + shared)
        ratios /= ratios.mean()
        octaves = np.split(ratios, 2 ** np.arange(3, max(3, int(math.log2(len(ratios))))))
        excess = max((each.mean() - 1) * math.sqrt(len(each)) for each in octaves)
        spike = (series**2).max() / (series**2).mean()
        return bool(max(ratios.max(), spike / 2) < math.log(count) + _UNUSUAL and excess < _UNUSUAL)

    def maximise(self, start: Correlation, is_near: bool, enough: float = -math.inf) -> Correlation:
        """By compass search on a lattice, so that rounding in the sums does not move the result.

        It stops early at a deviance of `enough`.
        """

        def at(point: tuple[int, int]) -> Correlation:
            share, rho = 1 / (1 + math.exp(-point[0] * _UNIT)), math.tanh(point[1] * _UNIT / 2)
            return replace(start, share=share, rho=rho)

        @cache
        def deviance(point: tuple[int, int]) -> float:
            inside = all(_LOWEST[i] <= point[i] <= _HIGHEST[i] for i in range(2))
            return self.deviance(at(point)) if inside else math.inf

        best = (0, 12 * start.groups.are_times)
        if start.share:
            odds = math.log(start.share / (1 - start.share))
            best = round(odds / _UNIT), round(2 * math.atanh(start.rho) / _UNIT)
        # A larger share with a smaller ρ fits about as well, so that direction is tried too.
        moves = [(2, 0), (0, 1), (2, -1)] if start.groups.are_times else [(1, 0)]
        for step in (2, 1) if is_near else (8, 3, 1):
            previous = None
            while best != previous and deviance(best) > enough:
                previous = best
                for a, b in moves:
                    near = [(best[0] + s * a, best[1] + s * b) for s in (step, -step)]
                    best = next((p for p in near if deviance(p) < deviance(best) - 0.01), best)
        return at(best)
