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
from plm.smoothing.standings import OUT_OF_REACH, Standings
from plm.terms.layout import Basis

_SIGNALS = np.exp(np.arange(-1.0, 28.0, 0.75))
"""The grid of τ times the total weight: the prior variance of g in units of σ²/n."""
_CHARGE, _SIZE_CHARGE = 4.0, 1.5
"""The cost, in −2·log-likelihood, of each parameter that a placement spends, and of log k."""
_LEAST_DETAIL, _LEAST_WARPED = 4, NESTED_SIZES[-1]
_SCOUT_MARGIN = 30.0
_CHEAP = 64
"""The largest k that is always scored."""
_DEVIANCE = attrgetter("deviance")
_LEAST_WEIGHT = 0.01
_WEIGHTLESS = -2 * math.log(_LEAST_WEIGHT)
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
    strengths: Floats
    vectors: Floats
    rights: Floats

    @property
    def fitted(self) -> Floats:
        gamma = self.vectors @ (self.rights / (1 / self.ratio + self.strengths))
        return self.candidate.columns @ gamma

    @property
    def prior(self) -> Floats:
        return self.candidate.columns * np.sqrt(self.ratio)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Averager:
    noise: ErrorScale

    def choose(
        self, curve: Curve, problem: PartialResidualProblem, earlier: Standings | None
    ) -> Choice:
        rest = problem.given(curve.free)
        scale = float(curve.constant @ (problem.plain @ curve.constant))
        nothing = np.zeros((len(rest.score), 0))
        standings = earlier if earlier and earlier.hold_in(rest, self.noise) else None
        if standings:
            scored = self._score([Ladder.of(standings.contenders, len(nothing))], rest, scale)
        else:
            scored = self._climb(curve, rest, scale, earlier)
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
        if not standings:
            scored += self._bent(curve, rest, scale, scored)
        deviances = np.array([each.deviance for each in scored])
        weights = akaike_weights(deviances)
        order = np.argsort(-weights, kind="stable")
        weights[order[_MOST_AVERAGED:]] = 0
        weights[weights < _LEAST_WEIGHT * weights.max()] = 0
        weights /= weights.sum()
        mixture = [scored[i].prior * np.sqrt(weights[i]) for i in np.flatnonzero(weights)]
        columns, fitted = _compact(np.concatenate(mixture, axis=1), rest, scale)

        leader = scored[order[0]].candidate
        fits = [scored[i].fitted - fitted for i in np.flatnonzero(weights)]
        rivals = problem.adjusted(np.array(fits).T, curve.free)
        rss = rest.rss - float(rest.score @ fitted)
        variance = self.noise.variance(max(rss, self.noise.floor))
        roughness = rest.roughness(fitted, variance)
        needs_finer_grid = (curve.may_grow and rss > 1e3 * self.noise.floor) and (
            leader.k >= curve.largest_k or roughness > UNRESOLVED
        )
        basis = Basis(curve.with_free(columns), shrunk=columns.shape[1])
        candidates = [each.candidate for each in scored]
        if standings:
            # The others stay as far behind as they were.
            near = standings.gaps < OUT_OF_REACH
            table = np.array([standings.gaps + deviances.min(), np.zeros(len(near))])
            table[:, near] = deviances, weights
            candidates, (deviances, weights) = standings.candidates, table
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
            standings=standings or Standings.of(candidates, deviances, fitted, rest, self.noise),
        )

    def _climb(
        self, curve: Curve, rest: PartialResidualProblem, scale: float, earlier: Standings | None
    ) -> list[_Scored]:
        """The plain candidates. A large one that was out of reach waits for the one below it."""
        reach = max(_CHEAP, earlier.reach(rest, self.noise)) if earlier else math.inf
        scored = []
        for ladder in curve.ladders:
            own = self._score([ladder.up_to(reach)], rest, scale)
            for candidate in ladder.candidates[len(own) :]:
                if own and own[-1].deviance > min(map(_DEVIANCE, own)) + _WEIGHTLESS:
                    break
                own += self._score([Ladder.of([candidate], len(rest.score))], rest, scale)
            scored += own
        return scored

    def _bent(
        self, curve: Curve, rest: PartialResidualProblem, scale: float, plain: list[_Scored]
    ) -> list[_Scored]:
        """A warp is there to do with fewer centres, so a far larger warped basis cannot win."""
        detail = min(plain, key=_DEVIANCE).candidate.k
        scored = self._score(curve.warped(max(_LEAST_WARPED, 2 * detail)), rest, scale)
        if detail >= _LEAST_DETAIL:
            scored += self._zoomed(curve, rest, scale, min(plain + scored, key=_DEVIANCE))
        return scored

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
        candidates = [candidate for ladder in ladders for candidate in ladder.candidates]
        systems = []
        for ladder in ladders:
            rights, matrices = (
                rest.score @ ladder.columns,
                rest.information(ladder.columns, ladder.spans),
            )
            for span, (values, vectors) in zip(ladder.spans, map(eigen, matrices), strict=True):
                systems.append((values, vectors, rights[span] @ vectors))
        if not candidates:
            return []
        ratios = _SIGNALS / scale
        starts = np.cumsum([0, *(candidate.size for candidate in candidates[:-1])])
        inflation = 1 + np.outer(ratios, np.concatenate([system[0] for system in systems]))
        squares = np.concatenate([system[2] for system in systems]) ** 2
        gains = np.add.reduceat(squares / inflation, starts, axis=1) * ratios[:, None]
        deviances = self.noise.misfit(rest.rss - gains, max(self.noise.n - rest.parameters, 1))
        deviances += np.add.reduceat(np.log(inflation), starts, axis=1)
        least = deviances.min(axis=0)
        likelihoods = np.exp((least - deviances) / 2)
        totals = likelihoods.sum(axis=0)
        means = np.exp(np.log(ratios) @ likelihoods / totals)
        return [
            _Scored(candidate, deviance + _prior_cost(candidate), mean, *system)
            for candidate, deviance, mean, system in zip(
                candidates,
                (least - 2 * np.log(totals)).tolist(),
                means.tolist(),
                systems,
                strict=True,
            )
        ]


def _prior_cost(candidate: Candidate) -> float:
    return _CHARGE * candidate.charge + _SIZE_CHARGE * math.log(max(candidate.k, 1))


def _compact(columns: Floats, rest: PartialResidualProblem, scale: float) -> tuple[Floats, Floats]:
    """Fewer columns with the same prior covariance, and the posterior mean under it.

    Directions too weak to matter are left out.
    """
    if columns.shape[1] > len(columns):
        values, vectors = eigen(columns @ columns.T)
        columns = vectors * np.sqrt(values)
    (information,) = rest.information(columns)
    # The second term keeps what lives in gaps of the data, where it makes the band wide.
    values, vectors = eigen(information + columns.T @ columns * (0.01 * scale / len(columns)))
    kept = vectors[:, values > _LEAST_SIGNAL]
    columns, matrix = columns @ kept, kept.T @ information @ kept + np.eye(kept.shape[1])
    return columns, columns @ np.linalg.solve(matrix, rest.score @ columns)
