"""`method=select` and `method=paper`: the one candidate with the best criterion, fitted by OLS."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from plm import criteria
from plm.arrays import Floats
from plm.linalg import eigen
from plm.smoothing.bases.candidates import Candidate, Ladder, no_curvature
from plm.smoothing.curve import Choice, Curve
from plm.smoothing.guard import first_to_pass, stay_close
from plm.smoothing.partial_residuals import (
    UNRESOLVED,
    ErrorScale,
    PartialResidualProblem,
    akaike_weights,
)
from plm.terms.layout import Basis

_PLAUSIBLE = 8.0
"""A candidate this far behind the best, in −2·log-likelihood, has too little weight to matter."""
_NEXT = 3.0
"""On a coarse ladder the band counts the next candidate as at most this far behind."""
_STEP, _LEAP = 2, 4.0
"""A candidate more than `_STEP` rungs above the best so far must beat it by `_LEAP`.

Among dozens of large candidates one often wins narrowly by chance, and that costs much accuracy.
"""
_RANK_TOLERANCE = 1e-12

HeldOutRss = Callable[[Floats], float]
"""For `criterion=cv`: the cross-validated RSS with the given columns as the curve's basis."""
_Fit = tuple[Candidate, Floats, float]
"""A candidate, its coefficients, and the RSS by which it is judged."""


@dataclass(frozen=True)
class Selector:
    noise: ErrorScale
    criterion: str
    guarded: bool
    held_out_rss: HeldOutRss | None

    def choose(self, curve: Curve, problem: PartialResidualProblem) -> Choice:
        rest = problem.given(curve.free)
        scale = float(curve.constant @ (problem.plain @ curve.constant))
        fits, margins = self._climb(curve, rest, scale)
        candidates = [candidate for candidate, _, _ in fits]
        sums, scores, deviances = self._scores(fits, rest)
        order = np.argsort(deviances + margins, kind="stable")
        ranked = (candidates[i] for i in order)
        rank = (
            first_to_pass(curve, problem.plain, scale, ranked, sums[order]) if self.guarded else 0
        )
        best = order[rank or 0]
        leader, fitted = candidates[best], _curve_of(fits[best])
        rss = max(rest.rss - float(rest.score @ fitted), self.noise.floor)
        variance = self.noise.variance(rss)

        weights = np.zeros(len(fits))
        if curve.is_coarse:
            finer = slice(best + 1, best + 2)
            deviances[finer] = np.minimum(deviances[finer], deviances[best] + _NEXT)
        # What the guard passed over may be right where the rows are many, so the band heeds it.
        deviances[order[: rank or 0]] = deviances[best]
        near = np.arange(len(fits))
        near = near[(deviances[near] < deviances[best] + _PLAUSIBLE) | (near == best)]
        rivals = problem.adjusted(
            (np.array([_curve_of(fits[i]) for i in near]) - fitted).T, curve.free
        )
        close = stay_close(curve, curve.centre(rivals, problem.plain), scale, variance)
        weights[near[close]] = akaike_weights(np.minimum(deviances[near[close]], 1e300))

        # Orthonormal on the data, so that the final solve loses no digits however skewed z is.
        values, vectors = eigen(leader.columns.T @ rest.times(leader.columns) / scale)
        usable = values > _RANK_TOLERANCE
        columns = leader.columns @ (vectors[:, usable] / np.sqrt(values[usable]))
        roughness = rest.roughness(fitted, variance)
        # Where the guard has stopped the climb, more centres would only fail it again.
        needs_finer_grid = (curve.may_grow and rss > self.noise.floor) and (
            leader.k > curve.largest_k / 1.25 or (not rank and roughness > UNRESOLVED)
        )
        return Choice(
            Basis(curve.with_free(columns)),
            leader,
            candidates,
            scores,
            weights,
            np.flatnonzero(scores < scores[best]).tolist(),
            rivals[:, close],
            needs_finer_grid,
            roughness,
            unguarded=rank is None,
            truncated=leader.truncated or not usable.all(),
        )

    def _climb(
        self, curve: Curve, rest: PartialResidualProblem, scale: float
    ) -> tuple[list[_Fit], Floats]:
        """All the fits, and what each must win by, if it is a leap from the best so far."""
        fits = []
        if curve.may_be_straight or not any(ladder.columns.size for ladder in curve.ladders):
            fits.append(
                self._judged(curve, no_curvature(len(rest.score), 1), np.zeros(0), rest.rss)
            )
        for ladder in curve.ladders:
            fits += self._fit_all(curve, ladder, rest, scale)
        by_k: dict[int, tuple[float, float]] = {}
        judged = zip(
            self._scores(fits, rest)[2].tolist(),
            self._small_sample_terms(fits, rest).tolist(),
            strict=True,
        )
        for (candidate, _, _), own in zip(fits, judged, strict=True):
            by_k[candidate.k] = min(own, by_k.get(candidate.k, own))
        ks, reached = sorted(by_k), 0
        for rung, k in enumerate(ks):
            (deviance, margin), (least, paid) = by_k[k], by_k[ks[reached]]
            if deviance < least - (_LEAP + margin - paid) * (
                curve.climbs and rung > reached + _STEP
            ):
                reached = rung
        plain, step = len(fits), ks[min(reached + _STEP, len(ks) - 1)]
        # A warp is there to do with fewer centres, so a far larger warped basis cannot win.
        for ladder in curve.warped(1.5 * ks[reached] + 4):
            fits += self._fit_all(curve, ladder, rest, scale)
        leaps = [fit[0].k > (step if i < plain else ks[reached]) for i, fit in enumerate(fits)]
        margins = _LEAP + np.maximum(self._small_sample_terms(fits, rest) - by_k[ks[reached]][1], 0)
        return fits, margins * (np.array(leaps) & curve.climbs)

    def _small_sample_terms(self, fits: list[_Fit], rest: PartialResidualProblem) -> Floats:
        """What AICc adds to AIC. With few rows, a leap that wins by less has fitted the noise."""
        if self.criterion != "aic":
            return np.zeros(len(fits))
        n, sizes = self.noise.n, rest.parameters + np.array([len(gamma) for _, gamma, _ in fits])
        return np.asarray(
            np.minimum(n * (criteria.aicc(0, sizes, n) - criteria.aic(0, sizes, n)), 1e9)
        )

    def _fit_all(
        self, curve: Curve, ladder: Ladder, rest: PartialResidualProblem, scale: float
    ) -> list[_Fit]:
        matrices, rights = (
            rest.information(ladder.columns, ladder.spans),
            rest.score @ ladder.columns,
        )
        jitter, fits = 1e-14 * scale, []
        for candidate, span, matrix in zip(ladder.candidates, ladder.spans, matrices, strict=True):
            right = rights[span]
            if not len(right):
                continue
            matrix.ravel()[:: len(right) + 1] += jitter
            _, gamma, failed = lapack.dposv(matrix.T, right)
            if failed:
                values, vectors = eigen(matrix)
                gamma = vectors @ (right @ vectors / (values + 100 * jitter))
            fits.append(self._judged(curve, candidate, gamma, rest.rss - right.dot(gamma)))
        return fits

    def _judged(self, curve: Curve, candidate: Candidate, gamma: Floats, rss: float) -> _Fit:
        held_out = self.held_out_rss
        return candidate, gamma, held_out(curve.with_free(candidate.columns)) if held_out else rss

    def _scores(
        self, fits: list[_Fit], rest: PartialResidualProblem
    ) -> tuple[Floats, Floats, Floats]:
        """Each candidate's RSS, its criterion, and that on the scale of −2·log-likelihood."""
        noise, n = self.noise, self.noise.n
        sums = np.maximum([rss for _, _, rss in fits], noise.floor)
        sizes = np.array([len(gamma) + candidate.charge for candidate, gamma, _ in fits])
        parameters = rest.parameters + sizes
        if criterion := criteria.PENALISED_LIKELIHOODS.get(self.criterion):
            scores = criterion(noise.misfit(sums, n) / n, parameters, n)
            deviances = n * scores
        else:
            scores = sums / (n * noise.mean_weight)
            scores = criteria.gcv(scores, parameters, n) if self.criterion == "gcv" else scores
            deviances = n * np.log(scores)
        # A fit that nearly interpolates always looks best, and never is.
        crowded = sizes > max(sizes.min(), (n - rest.parameters) / 2)
        return sums, scores, np.where(crowded, np.inf, deviances)


def _curve_of(fit: _Fit) -> Floats:
    return fit[0].columns @ fit[1]
