"""`method=reml`: a ridge on each candidate's coefficients, and an average over the candidates.

A candidate with columns T and variance ratio τ is the prior g ~ N(0, σ²τTT'). Each is weighted by
its restricted likelihood, and the fit uses the weighted mean of these prior covariances. That is
again one ridge regression, so inference and prediction need to know nothing of the averaging.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from plm.arrays import Floats
from plm.linalg import eigen
from plm.smoothing.bases.candidates import NESTED_SIZES, Candidate, Ladder, no_curvature
from plm.smoothing.curve import Choice, Curve
from plm.smoothing.partial_residuals import (
    UNRESOLVED,
    ErrorScale,
    PartialResidualProblem,
    akaike_weights,
)
from plm.terms.layout import Basis

_SIGNALS = np.exp(np.arange(-1.0, 28.0, 0.75))
"""The grid of τ times the total weight: the prior variance of g in units of σ²/n."""
_CHARGE, _SIZE_CHARGE = 4.0, 1.5
"""The cost, in −2·log-likelihood, of each parameter that a placement spends, and of log k."""
_LEAST_DETAIL, _LEAST_WARPED = 4, NESTED_SIZES[-1]
_SCOUT_MARGIN = 30.0
_DEVIANCE = attrgetter("deviance")
_LEAST_WEIGHT = 0.01
_MOST_AVERAGED = 10
_LEAST_SIGNAL = 1e-3
"""A direction whose prior variance is below this share of its sampling variance is left out."""


@dataclass(frozen=True)
class _Scored:
    candidate: Candidate
    deviance: float
    """−2·log of the restricted likelihood, averaged over τ."""
    ratio: float
    """The posterior geometric mean of τ."""

    @property
    def prior(self) -> Floats:
        return self.candidate.columns * np.sqrt(self.ratio)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Averager:
    noise: ErrorScale

    def choose(self, curve: Curve, problem: PartialResidualProblem) -> Choice:
        rest = problem.given(curve.free)
        scale = float(curve.constant @ (problem.plain @ curve.constant))
        nothing = np.zeros((len(rest.score), 0))
        scored = self._score(curve.ladders, rest, scale)
        if not scored or rest.rss <= self.noise.floor or self.noise.n <= rest.parameters:
            line = no_curvature(len(nothing), 1)
            return Choice(
                Basis(curve.free),
                line,
                [line],
                np.full(1, np.nan),
                np.ones(1),
                [],
                np.zeros((len(nothing), 1)),
                False,
            )
        # A warp is there to do with fewer centres, so a far larger warped basis cannot win.
        detail = min(scored, key=_DEVIANCE).candidate.k
        most = max(_LEAST_WARPED, 2 * detail)
        scored += self._score([ladder.up_to(most) for ladder in curve.warped], rest, scale)
        if detail >= _LEAST_DETAIL:
            scored += self._zoomed(curve, rest, scale, min(scored, key=_DEVIANCE))
        deviances = np.array([each.deviance for each in scored])
        weights = akaike_weights(deviances)
        order = np.argsort(-weights, kind="stable")
        weights[order[_MOST_AVERAGED:]] = 0
        weights[weights < _LEAST_WEIGHT * weights.max()] = 0
        weights /= weights.sum()
        mixture = [scored[i].prior * np.sqrt(weights[i]) for i in np.flatnonzero(weights)]
        columns = _compact(np.concatenate(mixture, axis=1), rest, scale)

        leader = scored[order[0]].candidate
        fitted = _posterior_mean(columns, rest)
        fits = [_posterior_mean(scored[i].prior, rest) - fitted for i in np.flatnonzero(weights)]
        rivals = problem.adjusted(np.array(fits).T, curve.free)
        rss = rest.rss - float(rest.score @ fitted)
        variance = self.noise.variance(max(rss, self.noise.floor))
        roughness = rest.roughness(fitted, variance)
        needs_finer_grid = (curve.may_grow and rss > 1e3 * self.noise.floor) and (
            leader.k >= curve.largest_k or roughness > UNRESOLVED
        )
        basis = Basis(curve.with_free(columns), shrunk=columns.shape[1])
        candidates = [each.candidate for each in scored]
        return Choice(
            basis,
            leader,
            candidates,
            deviances / self.noise.n,
            weights,
            [],
            rivals,
            needs_finer_grid,
            roughness,
            variance,
            is_coarse=curve.is_coarse,
        )

    def _zoomed(
        self, curve: Curve, rest: PartialResidualProblem, scale: float, best: _Scored
    ) -> list[_Scored]:
        """Candidates for one sharp feature, if a scout for one comes near the best."""
        scout = min(self._score(curve.zooms(None), rest, scale), key=_DEVIANCE, default=None)
        if scout is None or scout.deviance > best.deviance + _SCOUT_MARGIN * max(
            1, self.noise.n / 1000
        ):
            return []
        return self._score(curve.zooms(scout.candidate.warp), rest, scale)

    def _score(
        self, ladders: Sequence[Ladder], rest: PartialResidualProblem, scale: float
    ) -> list[_Scored]:
        """With d, V the eigensystem of T'GT and c = V'T'r, −2·log-likelihood at τ is

        misfit(rss − Σ τc²/(1 + τd)) + Σ log(1 + τd).
        """
        candidates, strengths, squares = [], [], []
        for ladder in ladders:
            applied, rights = rest.times(ladder.columns), rest.score @ ladder.columns
            for candidate, span in zip(ladder.candidates, ladder.spans, strict=True):
                values, vectors = eigen(candidate.columns.T @ applied[:, span])
                candidates.append(candidate)
                strengths.append(values)
                squares.append((rights[span] @ vectors) ** 2)
        if not candidates:
            return []
        ratios = _SIGNALS / scale
        starts = np.cumsum([0, *(candidate.size for candidate in candidates[:-1])])
        inflation = 1 + np.outer(ratios, np.concatenate(strengths))
        gains = (
            np.add.reduceat(np.concatenate(squares) / inflation, starts, axis=1) * ratios[:, None]
        )
        deviances = self.noise.misfit(rest.rss - gains, max(self.noise.n - rest.parameters, 1))
        deviances += np.add.reduceat(np.log(inflation), starts, axis=1)
        least = deviances.min(axis=0)
        likelihoods = np.exp((least - deviances) / 2)
        totals = likelihoods.sum(axis=0)
        means = np.exp(np.log(ratios) @ likelihoods / totals)
        return [
            _Scored(candidate, deviance + _prior_cost(candidate), mean)
            for candidate, deviance, mean in zip(
                candidates, (least - 2 * np.log(totals)).tolist(), means.tolist(), strict=True
            )
        ]


def _prior_cost(candidate: Candidate) -> float:
    return _CHARGE * candidate.charge + _SIZE_CHARGE * math.log(max(candidate.k, 1))


def _posterior_mean(columns: Floats, rest: PartialResidualProblem) -> Floats:
    matrix = columns.T @ rest.times(columns) + np.eye(columns.shape[1])
    return columns @ np.linalg.solve(matrix, rest.score @ columns)


def _compact(columns: Floats, rest: PartialResidualProblem, scale: float) -> Floats:
    """Fewer columns with the same prior covariance, but for directions too weak to matter."""
    if columns.shape[1] > len(columns):
        values, vectors = eigen(columns @ columns.T)
        columns = vectors * np.sqrt(values)
    # The second term keeps what lives in gaps of the data, where it makes the band wide.
    values, vectors = eigen(
        columns.T @ (rest.times(columns) + columns * (0.01 * scale / len(columns)))
    )
    return columns @ vectors[:, values > _LEAST_SIGNAL]
