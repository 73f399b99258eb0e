"""Batch gradient descent on J = RSS/2n. The gradient comes from the cross-products."""

from dataclasses import dataclass

import numpy as np

from plm import limits
from plm.arrays import Floats
from plm.errors import FitError
from plm.estimators.working import System
from plm.results import Descent

_TOLERANCE = 1e-9
_RECORDED = 1_000
_CHECK_EVERY = 10


@dataclass(frozen=True)
class GradientDescent:
    scaling: Floats
    """S: the parameters are S times those that the descent sees."""
    weight: float
    squares: float
    """RSS at the system's base."""
    learning_rate: float | None
    max_iter: int | None

    def run(self, system: System) -> tuple[Floats, Descent]:
        """θ ← θ − rate·∇J from θ = 0. The default rate is 1/L, for L the largest curvature of J."""
        matrix = self.scaling.T @ system.hessian @ self.scaling / self.weight
        right = self.scaling.T @ system.right / self.weight
        curvatures = np.linalg.eigvalsh(matrix)
        rate, stable = self.learning_rate or 1 / curvatures[-1], 2 / curvatures[-1]
        if rate >= stable:
            raise FitError(
                "diverged",
                f"Gradient descent diverges with `learning_rate={rate:g}`. Use less than "
                f"{stable:.3g}, or leave `learning_rate` out.",
            )
        # The descent runs in the distance from `base`, where RSS is known to full precision.
        shift = -np.linalg.solve(self.scaling, system.base)
        # ‖∇J‖ over the least curvature bounds the distance to the minimum.
        close = (
            _TOLERANCE
            * max(curvatures[0], 0)
            * np.sqrt(self.squares / self.weight / curvatures[-1])
        )
        close = max(close, 1e-15 * float(np.linalg.norm(right) + np.linalg.norm(matrix @ shift)))
        most = self.max_iter or limits.ITERATIONS
        costs = []
        for step in range(most + 1):
            gradient = matrix @ shift - right
            costs.append(float(shift @ (gradient - right)))
            if (step % _CHECK_EVERY == 0 or step == most) and gradient @ gradient <= close**2:
                return system.base + self.scaling @ shift, self._history(rate, costs)
            shift -= rate * gradient
        raise FitError(
            "not_converged",
            f"Gradient descent did not converge in {most:,} steps at a learning rate of {rate:.3g} "
            f"(it is stable below {stable:.3g}). Raise `max_iter` or `learning_rate`, use "
            "`scale=standard`, or use `solver=direct`.",
        )

    def _history(self, rate: float, costs: list[float]) -> Descent:
        steps = np.arange(len(costs))
        if len(costs) > _RECORDED:
            steps = np.unique(np.geomspace(1, len(costs), _RECORDED).round().astype(int)) - 1
        history = np.maximum(np.array(costs)[steps] + self.squares / self.weight, 0) / 2
        return Descent(float(rate), len(costs) - 1, steps.tolist(), history.tolist())
