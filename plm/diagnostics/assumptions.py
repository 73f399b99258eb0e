"""Tests on the residuals. Their auxiliary regressions are solved from cross-products."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from plm.arrays import Floats
from plm.diagnostics.residual_sums import CUBE, LAG, RESIDUAL, SQUARE, ResidualSums
from plm.families import Family
from plm.inference.score_tests import chi_square_test, f_test, independent_directions
from plm.linalg import Cholesky
from plm.results import Test, figure
from plm.terms.layout import Layout

NAMES = (
    "durbin_watson",
    "breusch_godfrey",
    "breusch_pagan",
    "jarque_bera",
    "reset",
    "overdispersion",
)
_TOO_FEW = Test(reason="There are too few rows beyond the parameters for this test.")


@dataclass(frozen=True)
class Assumptions:
    scan: ResidualSums
    layout: Layout
    variance_layout: Layout
    """The regressors of the Breusch–Pagan test, none of them shrunk."""
    refit: bool
    """The parameters do not minimise RSS on these rows, so the residuals are regressed first."""
    df_residual: float

    @property
    def n(self) -> int:
        return int(self.scan.moments[0])

    @cached_property
    def _left(self) -> Floats:
        """The targets' cross-products once the model's own columns are taken out."""
        gram = self.scan.gram
        factor = Cholesky(gram.reduce(self.layout) + np.diag(self.layout.ridge), 1e-13 * self.refit)
        explained = factor.whiten(gram.project(self.layout))
        explained[:, RESIDUAL] *= self.refit
        return gram.squares - explained.T @ explained

    def _gain(self, targets: list[int]) -> tuple[float, int]:
        """The fall in RSS when the targets join the model, and how many of them are new to it."""
        scales = self.scan.gram.squares.diagonal()[targets]
        directions = independent_directions(self._left[np.ix_(targets, targets)], scales, 1e-9)
        return float(((self._left[RESIDUAL, targets] @ directions) ** 2).sum()), directions.shape[1]

    def durbin_watson(self) -> Test:
        """Σ(eₜ − eₜ₋₁)²/Σeₜ². Near 2 without autocorrelation; Breusch–Godfrey gives the p-value."""
        return Test(figure(self.scan.steps / self.scan.moments[2]))

    def breusch_godfrey(self) -> Test:
        """nR² of eₜ on the model's columns and eₜ₋₁, with 0 before the first row."""
        if self.df_residual < 3:
            return _TOO_FEW
        return chi_square_test(self.n * self._gain([LAG])[0] / self._left[RESIDUAL, RESIDUAL], 1)

    def reset(self) -> Test:
        """Ramsey's F test of adding the square and the cube of the fitted values."""
        if self.df_residual < 4:
            return _TOO_FEW
        gain, count = self._gain([SQUARE, CUBE])
        if not count:
            return Test(reason="Powers of the fitted values add nothing that the model lacks.")
        df = self.df_residual - count
        return f_test(gain / count / ((self._left[RESIDUAL, RESIDUAL] - gain) / df), count, df)

    def breusch_pagan(self) -> Test:
        """Koenker's nR² of e² on the model's columns and a constant."""
        gram, layout = self.scan.unweighted, self.variance_layout
        matrix, right = gram.reduce(layout), gram.project(layout)[:, -1]
        means = matrix[0] / matrix[0, 0]
        total = gram.squares[-1, -1] - right[0] ** 2 / matrix[0, 0]
        directions = independent_directions(
            (matrix - np.outer(means, matrix[0]))[1:, 1:], matrix.diagonal()[1:], 1e-12
        )
        if not directions.size or total <= 1e-12 * gram.squares[-1, -1]:
            return Test(reason="There is no term on which the variance could depend.")
        if self.n < directions.shape[1] + 3:
            return _TOO_FEW
        explained = (((right - means * right[0])[1:] @ directions) ** 2).sum()
        return chi_square_test(self.n * explained / total, directions.shape[1])

    @cached_property
    def shape(self) -> tuple[float, float]:
        """The residuals' skewness and excess kurtosis."""
        _, mean, second, third, fourth = self.scan.moments / self.n
        variance = second - mean**2
        skewness = (third - 3 * mean * second + 2 * mean**3) / variance**1.5
        return skewness, (
            fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4
        ) / variance**2 - 3

    def jarque_bera(self) -> Test:
        """n(S² + K²/4)/6, for skewness S and excess kurtosis K."""
        skewness, kurtosis = self.shape
        return chi_square_test(self.n * (skewness**2 + kurtosis**2 / 4) / 6, 2)

    def overdispersion(self) -> Test:
        """Pearson's χ² over its degrees of freedom, which is near 1 for Poisson counts.

        Whole weights count rows. Others have no scale of their own, unless y is a rate.
        """
        if self.df_residual < 1:
            return _TOO_FEW
        total, squares, fractional_weights, fractional_counts = self.scan.weights
        pearson, df = self.scan.moments[2], self.df_residual
        if fractional_counts:
            statistic = pearson / df
        elif fractional_weights:
            statistic, df = pearson * self.n / total / df, df * total**2 / squares / self.n
        else:
            df += total - self.n
            statistic = pearson / df
        return replace(chi_square_test(statistic * df, df), statistic=figure(statistic))


def run_tests(assumptions: Assumptions | None, family: Family) -> dict[str, Test]:
    """`assumptions` is `None` where there are no residuals to test."""
    tests = {}
    for name in NAMES:
        if name not in family.residual_tests:
            tests[name] = Test(reason=f"This test does not apply to `family={family.name}`.")
        elif assumptions is None:
            tests[name] = Test(
                reason="The model fits these rows exactly, so there are no residuals to test."
            )
        else:
            tests[name] = getattr(assumptions, name)()
    return tests
