"""What a family of response distributions provides. `eta` is always predictors × n."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from plm.arrays import Array, Floats


@dataclass(frozen=True)
class Derivatives:
    """Of each row's log-likelihood. Curvatures are minus the second derivatives."""

    gradient: Floats
    """Predictors × n."""
    curvature: dict[tuple[int, int], Floats]
    """n values for each pair of predictors a ≤ b."""
    extra_gradient: Floats | None = None
    """The family's own parameters × n."""
    extra_cross: Floats | None = None
    """The curvature between those parameters and the one predictor: parameters × n."""
    extra_curvature: Floats | None = None
    """Among those parameters: parameters × parameters, already summed with the rows' weights."""


class Family(ABC):
    is_quadratic = False
    """One Newton step is exact, and the scale is estimated from the residuals."""

    @abstractmethod
    def start(self, totals: Floats) -> tuple[Floats, Floats]:
        """The intercepts and own parameters of the null model, from a mean or from class counts."""

    @abstractmethod
    def mean(self, eta: Floats, extra: Floats) -> Floats:
        """n expected values, or classes × n probabilities."""

    @abstractmethod
    def loss(self, y: Array, eta: Floats, extra: Floats) -> Floats:
        """Half of each row's deviance."""

    @abstractmethod
    def derivatives(
        self, y: Array, eta: Floats, extra: Floats, weights: Floats | None
    ) -> Derivatives:
        """Unweighted, but for `extra_curvature`."""

    def saturated_loss(self, y: Array) -> Any:
        """What turns `loss` into minus the log-likelihood."""
        return 0.0

    def predictor_labels(self, classes: tuple[str, ...]) -> list[str]:
        """A prefix for the names of each predictor's coefficients and curves."""
        return [""]


NO_EXTRA = np.zeros(0)
