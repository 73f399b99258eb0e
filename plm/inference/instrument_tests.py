"""Whether instruments are strong, valid and needed, under the model's own kind of errors."""

import math
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag
from scipy.special import chdtrc, fdtrc, fdtri

from plm.arrays import Floats
from plm.data.rows import Frame
from plm.estimators.first_stage import Combinations, FirstStage
from plm.families.base import Derivatives
from plm.inference.covariances import Covariance
from plm.inference.covariances.automatic import Serial
from plm.inference.covariances.by_row import Hc1
from plm.linalg import Cholesky
from plm.noise.residuals import Chunk, Residuals
from plm.results import Figure, FirstStageDocument, InstrumentsDocument, Test, figure
from plm.terms.blocks import Dense

_ANGLES = np.linspace(-np.pi / 2, np.pi / 2, 201)

Moments = list[tuple[Floats, Floats]]
"""Pairs of some columns and a residual, each as combinations of `FirstStage.columns`."""


@dataclass(frozen=True, kw_only=True)
class _Products(Residuals):
    """Rows whose scores are the products of each pair."""

    columns: Combinations
    moments: Moments

    def on(self, frame: Frame, number: int = 0) -> Chunk:
        rows, ones = self.columns.on(frame), np.ones((1, len(frame)))
        products = np.vstack([(rows @ some).T * (rows @ error) for some, error in self.moments])
        found = Derivatives(ones, {(0, 0): ones[0]})
        return Chunk([Dense(products)], ones, found, frame.optional(self.weight))


class InstrumentTests:
    """Every column here is net of the exogenous terms, and is written in the basis of the
    orthonormal instruments Q̃, the response's reduced-form residual, and the first stage's V.
    """

    def __init__(self, stage: FirstStage, covariance: Covariance, names: list[str]) -> None:
        self._stage, self._covariance, self._names = stage, covariance, names
        self._count, units = len(stage.loadings), stage.targets.caller_units
        self._gram = block_diag(np.eye(self._count), stage.squares)
        self._instruments = np.eye(len(self._gram), self._count)
        self._errors = np.vstack([0 * stage.loadings, units])
        self._loadings = stage.loadings @ units
        self._targets = self._errors + self._instruments @ self._loadings
        self._beta = np.linalg.lstsq(self._loadings[:, 1:], self._loadings[:, 0])[0]
        self._spare = self._count - len(names)
        self._df = min(self._covariance.df, covariance.scores.df_residual - self._spare)

    def document(self) -> InstrumentsDocument:
        count, width = self._count, len(self._names) + 1
        if self._df < 1:
            none = Test(reason="There are too few rows for so many instruments.")
            stages = [FirstStageDocument(name, none, None) for name in self._names]
            return InstrumentsDocument(stages, none, none, None)
        moments = [(self._instruments, error) for error in self._errors.T]
        joint = self._variance(moments, self._spare).reshape(width, count, width, count)
        stages = [
            FirstStageDocument(
                name, self._wald(self._loadings[:, j], joint[j, :, j]), self._effective_f(j, joint)
            )
            for j, name in enumerate(self._names, 1)
        ]
        interval = self._anderson_rubin(joint) if width == 2 and count <= self._df else None
        return InstrumentsDocument(
            stages, self._overidentification(), self._endogeneity(), interval
        )

    def _variance(self, moments: Moments, more: int) -> Floats:
        """Of the sums of products, in a regression with `more` parameters than the model's."""
        covariance, gram = copy(self._covariance), self._gram
        scores = covariance.scores
        edfs = (*scores.information.group_edfs, more)
        scores = replace(scores, information=replace(scores.information, group_edfs=edfs))
        if not covariance.is_robust:
            blocks = [[a.T @ gram @ b * (r @ gram @ s) for b, s in moments] for a, r in moments]
            return np.asarray(np.block(blocks) / scores.df_residual)
        own = scores.residuals
        products = _Products(
            own.predictor,
            own.family,
            own.response,
            own.weight,
            columns=self._stage.columns(),
            moments=moments,
        )
        covariance.scores = replace(scores, residuals=products)
        meat = covariance.observed if isinstance(covariance, Serial) else covariance.meat
        if not covariance.allows_correlation:  # The model's leverages are not these regressions'.
            meat = Hc1(covariance.scores, covariance.spec, covariance.schema).meat
        width = sum(some.shape[1] for some, _ in moments)
        return covariance.variance([[np.eye(width)]], np.zeros((0, width)), meat)

    def _wald(self, sums: Floats, variance: Floats, df: float | None = None) -> Test:
        df = df or self._df
        if len(sums) > df:
            return Test(
                reason="There are more instruments than the errors have degrees of freedom."
            )
        statistic = _squared(sums, variance) / len(sums)
        return Test(figure(statistic), figure(fdtrc(len(sums), df, statistic)), [len(sums), df])

    def _effective_f(self, column: int, joint: Floats) -> Figure:
        """‖π‖²/tr Ω (Montiel Olea and Pflueger, 2013), for the part of a column that the other
        endogenous ones do not explain (Sanderson and Windmeijer, 2016).
        """
        loadings, shares = self._loadings, np.eye(len(joint))[column]
        others = np.setdiff1d(np.arange(1, len(joint)), column)
        shares[others] = -np.linalg.lstsq(loadings[:, others], loadings[:, column])[0]
        noise = np.einsum("a,aibi,b", shares, joint, shares) * (self._spare + 1) / self._count
        return figure(np.sum((loadings @ shares) ** 2) / noise)

    def _overidentification(self) -> Test:
        """Sargan's test or, under robust errors, Hansen's J."""
        if not self._spare:
            return Test(reason="It needs more instruments than endogenous columns.")
        if self._count > self._df:
            return self._wald(self._loadings[:, 0], self._gram)
        scores, residual = self._covariance.scores, self._targets @ np.append(1, -self._beta)
        # Neither test corrects for the parameters, but absorbed effects can take most of the rows.
        more = -round(float(scores.information.edfs.sum()))
        whitened = Cholesky(self._variance([(self._instruments, residual)], more)).whiten(
            self._loadings
        )
        statistic = np.asarray(np.linalg.qr(whitened[:, ::-1], mode="r"))[-1, -1] ** 2
        return Test(figure(statistic), figure(chdtrc(self._spare, statistic)), [self._spare])

    def _endogeneity(self) -> Test:
        """Wu and Hausman's: whether V adds anything to the least-squares fit."""
        gram, y, d = self._gram, self._targets[:, 0], self._targets[:, 1:]
        errors = self._errors[:, 1:]
        added = errors - d @ Cholesky(d.T @ gram @ d).solve(d.T @ gram @ errors)
        # Where the instruments give some endogenous column exactly, its V is 0.
        root = Cholesky(d.T @ gram @ d).inverse_root()
        strengths, vectors = np.linalg.eigh(root.T @ added.T @ gram @ added @ root)
        if not (usable := strengths > 1e-11).any():
            return Test(reason="The instruments give the endogenous columns exactly.")
        added = added @ root @ vectors[:, usable] / np.sqrt(strengths[usable])
        both = np.hstack([d @ root, added])
        residual, count = y - both @ (both.T @ gram @ y), added.shape[1]
        df = min(self._covariance.df, self._covariance.scores.df_residual - count)
        return self._wald(added.T @ gram @ y, self._variance([(added, residual)], count), df)

    def _anderson_rubin(self, joint: Floats) -> list[list[Figure]]:
        """The values b at which the instruments' F test on y − d·b passes at 5%.

        b is searched as β + s·tan φ, for s about its error, since the set may be unbounded.
        """
        from scipy.optimize import brentq  # Slow to import, and seldom needed.

        beta, loadings = float(self._beta[0]), self._loadings
        critical = self._count * fdtri(self._count, self._df, 0.95)

        def variance(shares: Floats) -> Floats:
            return np.einsum("a,aibj,b->ij", shares, joint, shares)  # type: ignore[no-any-return]

        slopes = loadings[:, 1] / (loadings[:, 1] @ loadings[:, 1])
        error = math.sqrt(max(float(slopes @ variance(np.array([1, -beta])) @ slopes), 1e-300))

        def excess(angle: float) -> float:
            shares = math.cos(angle) * np.array([1, -beta]) - [0, error * math.sin(angle)]
            return _squared(loadings @ shares, variance(shares)) - float(critical)

        inside = np.array([excess(angle) < 0 for angle in _ANGLES])
        ends: list[Figure] = [
            beta + error * math.tan(brentq(excess, _ANGLES[at], _ANGLES[at + 1], xtol=1e-14))
            for at in np.flatnonzero(np.diff(inside))
        ]
        ends = [None] * int(inside[0]) + ends + [None] * int(inside[-1])
        return [ends[at : at + 2] for at in range(0, len(ends), 2)]


def _squared(sums: Floats, variance: Floats) -> float:
    return float(sums @ Cholesky(variance).solve(sums))
