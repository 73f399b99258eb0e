"""`method=select` and `method=paper`: the one candidate with the best criterion, fitted by OLS."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import lapack

from plm import criteria
from plm.arrays import Floats
from plm.bases.candidates import Candidate, Ladder, no_curvature
from plm.gram import Square
from plm.layout import Basis
from plm.linalg import Cholesky, eigen
from plm.search.conditional import Conditional, Noise, akaike_weights
from plm.search.curve import Choice, Curve

_PLAUSIBLE = 8.0
"""A candidate this far behind the best, in −2·log-likelihood, has too little weight to matter."""
_RANK_TOLERANCE = 1e-12
_LOOSEST_GUARD = 9.0


@dataclass(frozen=True)
class Selector:
    noise: Noise
    criterion: str
    guarded: bool
    held_out_rss: Callable[[Floats], float] | None
    """For `criterion=cv`: the cross-validated RSS with the given columns as the curve's basis."""

    def choose(self, curve: Curve, problem: Conditional) -> Choice:
        rest = problem.given(curve.free)
        scale = float(curve.constant @ (problem.own @ curve.constant))
        candidates, gammas, gains, scores, deviances = self._score_all(curve, rest, scale)
        admitted, rejected = self._admit(
            curve,
            problem.own,
            candidates,
            deviances,
            np.maximum(rest.rss - gains, self.noise.floor),
        )
        unguarded = not admitted
        if unguarded:
            admitted, rejected = rejected[:1] or [0], rejected[1:]
        weights = np.zeros(len(candidates))
        weights[admitted] = akaike_weights(np.minimum(deviances[admitted], 1e300))
        leader = candidates[admitted[0]]

        fitted = leader.columns @ gammas[admitted[0]]
        fits = [candidates[i].columns @ gammas[i] - fitted for i in weights.nonzero()[0]]
        rivals = problem.adjusted(np.array(fits).T, curve.free)

        # Orthonormal on the data, so that the final solve loses no digits however skewed z is.
        values, vectors = eigen(leader.columns.T @ rest.times(leader.columns) / scale)
        usable = values > _RANK_TOLERANCE
        columns = leader.columns @ (vectors[:, usable] / np.sqrt(values[usable]))
        rss = rest.rss - rest.score @ fitted
        wants_more = (curve.may_grow and rss > self.noise.floor) and (
            leader.k > curve.largest_k / 1.25
            or rest.has_finer_structure(fitted, rss / self.noise.n)
        )
        return Choice(
            Basis(curve.with_free(columns)),
            leader,
            candidates,
            scores,
            weights,
            rejected,
            rivals,
            wants_more,
            unguarded,
            truncated=leader.truncated or not usable.all(),
        )

    def _score_all(
        self, curve: Curve, rest: Conditional, scale: float
    ) -> tuple[list[Candidate], list[Floats], Floats, Floats, Floats]:
        candidates: list[Candidate] = []
        gammas: list[Floats] = []
        sums: list[float] = []
        gains = []

        def add(candidate: Candidate, gamma: Floats, gain: float) -> None:
            candidates.append(candidate)
            gammas.append(gamma)
            gains.append(gain)
            held_out = self.held_out_rss
            sums.append(
                held_out(curve.with_free(candidate.columns)) if held_out else rest.rss - gain
            )

        if curve.may_be_straight or not any(ladder.columns.size for ladder in curve.ladders):
            add(no_curvature(len(rest.score), 1), np.zeros(0), 0.0)
        for ladder in curve.ladders:
            for fit in _fits(ladder, rest, 1e-14 * scale):
                add(*fit)
        # A warp is there to do with fewer centres, so a far larger warped basis cannot win.
        best = candidates[int(self._scores(candidates, sums, rest)[1].argmin())]
        for ladder in curve.warped:
            for fit in _fits(ladder.up_to(1.5 * best.k + 6), rest, 1e-14 * scale):
                add(*fit)
        return candidates, gammas, np.array(gains), *self._scores(candidates, sums, rest)

    def _scores(
        self, candidates: list[Candidate], sums: list[float], rest: Conditional
    ) -> tuple[Floats, Floats]:
        """Each candidate's criterion, and the same on the scale of −2·log-likelihood."""
        noise, n = self.noise, self.noise.n
        rss = np.maximum(sums, noise.floor)
        sizes = np.array([candidate.size + candidate.charge for candidate in candidates])
        parameters = rest.parameters + sizes
        if self.criterion in criteria.PENALISED_LIKELIHOODS:
            scores = criteria.PENALISED_LIKELIHOODS[self.criterion](
                noise.misfit(rss, n) / n, parameters, n
            )
            deviances = n * scores
        else:
            scores = rss / (n * noise.mean_weight)
            scores = criteria.gcv(scores, parameters, n) if self.criterion == "gcv" else scores
            deviances = n * np.log(scores)
        # A fit that nearly interpolates always looks best, and never is.
        crowded = (sizes > sizes.min()) & (sizes > (n - rest.parameters) / 2)
        return scores, np.where(crowded, np.inf, deviances)

    def _admit(
        self, curve: Curve, own: Square, candidates: list[Candidate], deviances: Floats, rss: Floats
    ) -> tuple[list[int], list[int]]:
        """The plausible candidates that pass the variance guard, best first, and those that fail.

        The bound is σ². It yields a little where the best candidate within it fits far worse:
        a curve that is uncertain at one edge beats one that is wrong everywhere.
        """

        @cache
        def variance(index: int) -> float:
            checked = self.guarded and candidates[index].size
            return _largest_variance(curve, own, candidates[index]) if checked else 0.0

        order = np.argsort(deviances, kind="stable").tolist()
        safe = next((index for index in order if variance(index) <= 1), order[0])
        admitted: list[int] = []
        rejected: list[int] = []
        for index in order:
            if admitted and not deviances[index] < deviances[admitted[0]] + _PLAUSIBLE:
                break
            bound = min(max(rss[safe] / rss[index], 1.0) ** 2, _LOOSEST_GUARD)
            (admitted if variance(index) <= bound else rejected).append(index)
        return admitted, rejected


def _fits(
    ladder: Ladder, rest: Conditional, jitter: float
) -> list[tuple[Candidate, Floats, float]]:
    """Each candidate with its coefficients, and the fall in RSS that it brings."""
    applied, rights = rest.times(ladder.columns), rest.score @ ladder.columns
    fits = []
    for candidate, span in zip(ladder.candidates, ladder.spans, strict=True):
        if not candidate.size:
            continue
        matrix, right = candidate.columns.T @ applied[:, span], rights[span]
        matrix.reshape(-1)[:: len(right) + 1] += jitter
        _, gamma, failed = lapack.dposv(matrix, right)
        if failed:
            values, vectors = eigen(matrix)
            gamma = vectors @ (right @ vectors / (values + 100 * jitter))
        fits.append((candidate, gamma, float(right @ gamma)))
    return fits


def _largest_variance(curve: Curve, own: Square, candidate: Candidate) -> float:
    """The largest variance of the centred ĝ over the range of z, in units of σ².

    It rests on z alone. Variance that comes from an x that follows z is real, and must show in
    the standard errors instead of pushing the search to a stiffer curve.
    """
    with_constant = [curve.constant[:, None]] if curve.centred else []
    columns = np.concatenate([*with_constant, curve.free, candidate.columns], axis=1)
    applied = own @ columns
    values = curve.probe(columns) @ Cholesky(columns.T @ applied, 1e-13).inverse_root()
    leverage = np.einsum("ij,ij->i", values, values).max()
    return float((leverage * (curve.constant @ (own @ curve.constant)) - 1) / curve.rows)
