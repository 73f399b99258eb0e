"""Ridge, lasso and elastic net on the linear coefficients, solved exactly by active sets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from plm.arrays import Floats, Ints
from plm.errors import FitError
from plm.estimators.working import System
from plm.linalg import Cholesky, eigen


@dataclass
class ElasticNet:
    """Adds weight·α(ρ‖b‖₁ + (1 − ρ)‖b‖²/2) to half the deviance, for b = scales·β."""

    shrunk: Ints
    scales: Floats
    weight: float
    l1_ratio: float
    alpha: float = 1.0
    _reduced: "_Reduced | None" = None
    _last: Floats | None = None

    def without(self, weight: float) -> "ElasticNet":
        """The same penalty, for a fit that leaves out rows of this weight."""
        return ElasticNet(self.shrunk, self.scales, self.weight - weight, self.l1_ratio)

    def solve(self, system: System) -> Floats:
        reduced = self.reduced(system)
        lasso, ridge = self.alpha * self.l1_ratio, self.alpha * (1 - self.l1_ratio)
        start = np.zeros(len(self.shrunk)) if self._last is None else self._last
        self._last = (
            _active_set(reduced.matrix, reduced.right, lasso, ridge, start)
            if lasso
            else reduced.ridge(ridge)
        )
        return reduced.expand(self._last / self.scales)

    def penalty(self, theta: Floats) -> float:
        scaled = theta[self.shrunk] * self.scales
        size = self.l1_ratio * np.abs(scaled).sum() + (1 - self.l1_ratio) * scaled @ scaled / 2
        return float(self.weight * self.alpha * size)

    def reduced(self, system: System) -> "_Reduced":
        if self._reduced is None or self._reduced.system is not system:
            self._reduced = _Reduced(system, self.shrunk, self.scales, self.weight)
        return self._reduced

    def largest_alpha(self, system: System) -> float:
        """The least α at which the lasso keeps nothing."""
        return float(np.abs(self.reduced(system).right).max() / max(self.l1_ratio, 1e-3))


class _Reduced:
    """The quadratic in the scaled, penalised coefficients, with all others solved out."""

    def __init__(self, system: System, shrunk: Ints, scales: Floats, weight: float) -> None:
        self.system, self.shrunk = system, shrunk
        self.free = np.setdiff1d(np.arange(len(system.right)), shrunk)
        matrix = system.matrix
        right = system.right + matrix[:, shrunk] @ system.base[shrunk]
        cross = matrix[self.free[:, None], shrunk]
        factor = Cholesky(matrix[self.free[:, None], self.free])
        self.start, self.response = factor.solve(right[self.free]), factor.solve(cross)
        self.matrix = (
            (matrix[shrunk[:, None], shrunk] - cross.T @ self.response)
            / np.outer(scales, scales)
            / weight
        )
        self.right = (right[shrunk] - self.start @ cross) / scales / weight

    @cached_property
    def _eigensystem(self) -> tuple[Floats, Floats]:
        return eigen(self.matrix)

    def ridge(self, amount: float) -> Floats:
        values, vectors = self._eigensystem
        return vectors @ (self.right @ vectors / (values + max(amount, 1e-14 * values[-1])))

    def expand(self, coefficients: Floats) -> Floats:
        theta = self.system.base.copy()
        theta[self.shrunk] = coefficients
        theta[self.free] += self.start - self.response @ coefficients
        return theta


def _active_set(matrix: Floats, right: Floats, lasso: float, ridge: float, start: Floats) -> Floats:
    """Minimise b'(A + ridge)b/2 − r'b + lasso·‖b‖₁ by feature-sign search (Lee and others, 2007).

    With the signs fixed the problem is linear. A coefficient leaves when it reaches zero, and
    those whose gradient is past the threshold enter, several at a time.
    """
    b, signs = start.copy(), np.sign(start)
    threshold = lasso * (1 + 1e-9) + 1e-13 * np.abs(right).max()
    for _ in range(100 + 20 * len(b)):
        active = signs.nonzero()[0]
        block = matrix.take(active, 0).take(active, 1)
        block.reshape(-1)[:: len(active) + 1] += ridge + 1e-13 * block.diagonal()
        target = Cholesky(block).solve(right[active] - lasso * signs[active])
        now = b[active]
        wrong = target * signs[active] <= 0
        if (refused := wrong & (now == 0)).any():
            # A lone newcomer always gets the right sign, so the most promising one is kept.
            newcomers = active[now == 0]
            signs[active[refused]] = 0
            if refused.sum() == len(newcomers):
                if len(newcomers) == 1:
                    return b
                pull = right[newcomers] - matrix[newcomers] @ b
                signs[newcomers[np.abs(pull).argmax()]] = np.sign(pull[np.abs(pull).argmax()])
        elif wrong.any():
            shares = now[wrong] / (now - target)[wrong]
            b[active] = now + shares.min() * (target - now)
            leaving = active[wrong][shares.argmin()]
            b[leaving] = signs[leaving] = 0
        else:
            b[active] = target
            pull = np.where(signs, 0, right - matrix @ b)
            entering = (np.abs(pull) > threshold).nonzero()[0]
            if not len(entering):
                return b
            entering = entering[np.argsort(-np.abs(pull[entering]))[: 8 + len(active) // 4]]
            signs[entering] = np.sign(pull[entering])
    raise FitError("not_converged", "The lasso did not converge. Use a larger `alpha`.")
