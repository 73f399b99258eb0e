"""Candidate bases, tabulated on a smooth's grid. Those independent of the data are cached."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from plm.arrays import Floats
from plm.linalg import Cholesky
from plm.smoothing.bases import BASES
from plm.smoothing.bases.warps import Arc, Even, Warp, Zoom
from plm.terms.axis import Focus
from plm.terms.design import slices
from plm.terms.spline_grid import nodes, straight_line, tabulate

_RANK_TOLERANCE, _WELL_CONDITIONED = 1e-10, 1e6
_CELLS_PER_SPACING = 2
_CACHED_SIZE = 400_000
_FOCUSED = "asinh, "
NESTED_SIZES = (2, 3, 5, 9, 16)


@dataclass(frozen=True)
class Candidate:
    k: int
    placement: str
    centers: Floats
    """Centres × variables, as places."""
    widths: Floats
    raw: Floats
    """The basis functions themselves: grid × functions."""
    columns: Floats
    """What is fitted. They span the same curves, but are orthonormal or scaled for the prior."""
    charge: float = 0.0
    """Parameters spent on the placement."""
    truncated: bool = False
    warp: Warp | None = None

    @property
    def size(self) -> int:
        return int(self.columns.shape[1])

    @cached_property
    def sigma(self) -> float | None:
        return float(np.sort(self.widths)[len(self.widths) // 2]) if len(self.widths) else None


def stated_width(m0: float | None, sigma: float | None, k: int) -> float | None:
    """σ itself, or m0/√k."""
    return sigma or (m0 and m0 / math.sqrt(k))


def no_curvature(size: int, variables: int) -> Candidate:
    nothing = np.zeros((size, 0))
    return Candidate(0, "none", np.zeros((0, variables)), np.zeros(0), nothing, nothing)


@dataclass(frozen=True)
class Ladder:
    """Candidates in order of size, their columns side by side so that one product serves all."""

    candidates: tuple[Candidate, ...]
    columns: Floats
    spans: tuple[slice, ...]

    @classmethod
    def of(cls, candidates: Sequence[Candidate], size: int) -> "Ladder":
        columns = np.concatenate(
            [np.zeros((size, 0)), *(each.columns for each in candidates)], axis=1
        )
        spans = tuple(slices([each.size for each in candidates]))
        views = (
            replace(c, columns=columns[:, span]) for c, span in zip(candidates, spans, strict=True)
        )
        return cls(tuple(views), columns, spans)

    def up_to(self, k: float) -> "Ladder":
        count = sum(candidate.k <= k for candidate in self.candidates)
        stop = self.spans[count - 1].stop if count else 0
        return Ladder(self.candidates[:count], self.columns[:, :stop], self.spans[:count])


@dataclass(frozen=True)
class BasisSettings:
    """Everything but k that decides a candidate curve."""

    basis: str
    penalised: bool
    has_line: bool
    cells: int
    cyclic: bool
    focus: Focus | None
    warp: Warp = Even()  # noqa: RUF009  Frozen.
    charge: float = 0.0
    m0: float | None = None
    sigma: float | None = None

    def candidate(
        self, k: int, centers: Floats | None = None, placement: str | None = None
    ) -> Candidate:
        kind, penalised = BASES[self.basis], self.penalised
        cyclic = self.cyclic and not isinstance(self.warp, Arc)
        if centers is None:
            centers = kind.equispaced(k, cyclic, penalised)
        widths = kind.widths(centers, cyclic, penalised)
        if width := stated_width(self.m0, self.sigma, k):
            widths = np.full(len(widths), width)
        places = nodes(self.cells)
        warped = _at_nodes(self.warp, self.cells)
        values = kind.evaluate(warped, centers, widths, cyclic)
        if isinstance(self.warp, Arc):
            start, end = kind.evaluate(np.array([0.0, 1.0]), centers, widths, cyclic)
            values += np.outer(self.warp.ramp(places), start - end)
        if isinstance(self.warp, Zoom):
            values *= self.warp.amplitude(places)[:, None]
        raw = tabulate(values)
        if isinstance(self.warp, Arc):
            centers = self.warp.inverse(centers)
        elif self.warp != Even():
            inside = (centers >= 0) & (centers <= 1)
            centers = np.where(inside, np.interp(centers, warped, places), centers)
        name = (_FOCUSED if self.focus else "") + (placement or str(self.warp))
        found = Candidate(k, name, centers[:, None], widths, raw, raw, self.charge, warp=self.warp)
        if not penalised:
            return self.beside_line(found)
        columns = kind.prior(raw, cyclic)
        return replace(found, columns=columns / math.sqrt(np.vdot(columns, columns) / len(columns)))

    def beside_line(self, candidate: Candidate) -> Candidate:
        """With orthonormal columns. Nothing else of a candidate depends on the focus."""
        columns = self._orthonormal(candidate.raw)
        rank = len(candidate.centers) - (self.cyclic and not isinstance(self.warp, Arc))
        truncated = self.basis == "rbf" and columns.shape[1] < rank
        return replace(candidate, columns=columns, truncated=truncated)

    def _orthonormal(self, raw: Floats) -> Floats:
        """What the functions add to the constant and the line, at their numerical rank."""
        size = np.linalg.norm(raw)
        if self.has_line:
            frame = _frame(self.cells, self.focus, self.cyclic)
            raw = raw - frame @ (frame.T @ raw)
        # Where the rank is clearly full, this is several times quicker, and orthonormal enough.
        root = Cholesky(raw.T @ raw).inverse_root()
        if np.linalg.norm(root) * size < _WELL_CONDITIONED:
            return raw @ (root * math.sqrt(len(raw)))
        directions, strengths, _ = np.linalg.svd(raw, full_matrices=False)
        return directions[:, strengths > _RANK_TOLERANCE * size] * math.sqrt(len(raw))  # type: ignore[no-any-return]

    @property
    def finest(self) -> float:
        """The largest k that the grid resolves where the warp is steepest."""
        steepest = np.diff(_at_nodes(self.warp, self.cells)[3:-3]).max()
        return float(1 + 1 / (steepest * _CELLS_PER_SPACING))


@lru_cache(maxsize=2)
def _at_nodes(warp: Warp, cells: int) -> Floats:
    return warp(nodes(cells))


@lru_cache(maxsize=2)
def _frame(cells: int, focus: Focus | None, cyclic: bool) -> Floats:
    """The constant and any line, made orthonormal."""
    free = [np.ones((cells + 3, 1))] + [straight_line(cells, focus)] * (not cyclic)
    return np.linalg.qr(np.hstack(free))[0]


@lru_cache(maxsize=8)
def nested(settings: BasisSettings) -> Ladder:
    """Several resolutions at once, with amplitudes that fall as in a cubic smoothing spline.

    That prior does well on real curves, so its charge is a credit: others must beat it clearly.
    """
    parts = [settings.candidate(k) for k in NESTED_SIZES]
    columns = np.hstack([part.columns * (part.k - 1) ** -1.5 for part in parts])
    directions, strengths, _ = np.linalg.svd(columns, full_matrices=False)
    scaled = directions * (strengths / np.linalg.norm(strengths) * math.sqrt(len(columns)))
    finest = parts[-1]
    name = f"{finest.placement}, nested"
    found = replace(finest, columns=scaled[:, : finest.size], placement=name, charge=-2.0)
    return Ladder.of([found], len(columns))


def ladder(settings: BasisSettings, ks: tuple[int, ...]) -> Ladder:
    small = settings.cells * sum(ks) <= _CACHED_SIZE
    return _ladder(settings, ks) if small else _ladder.__wrapped__(settings, ks)


@lru_cache(maxsize=16)
def adapted(settings: BasisSettings, usual: tuple[int, ...], ks: tuple[int, ...]) -> Ladder:
    """The ladder of `ks`, from one of the `usual` sizes and no focus, which all data share."""
    plain = replace(settings, focus=None)
    found = ladder(plain, usual).up_to(max(ks, default=-1))
    if others := tuple(k for k in ks if k not in usual):
        found = Ladder.of(
            [*found.candidates, *ladder(plain, others).candidates], len(found.columns)
        )
    if not settings.focus:
        return found
    named = [replace(each, placement=_FOCUSED + each.placement) for each in found.candidates]
    if settings.penalised:
        return replace(found, candidates=tuple(named))
    return Ladder.of(list(map(settings.beside_line, named)), len(found.columns))


@lru_cache(maxsize=48)
def _ladder(settings: BasisSettings, ks: tuple[int, ...]) -> Ladder:
    finest = max(settings.finest, 1 if settings.warp != Even() else math.inf)
    return Ladder.of([settings.candidate(k) for k in ks if k <= finest], settings.cells + 3)
