"""What a family of response distributions provides. `eta` is always predictors × n."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from plm.arrays import Array, Bools, Floats
from plm.families.error_sums import ErrorSums
from plm.families.links import Link
from plm.results import Metrics

Classes = tuple[str, ...]
"""A classifier's labels in order. Other families have none."""

NO_EXTRA = np.zeros(0)


@dataclass(frozen=True)
class Derivatives:
    """Of each row's log-likelihood, at a scale of 1. Curvatures are its information."""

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


@dataclass(frozen=True)
class Invalid:
    """Responses that a family cannot have, and the error that the first of them gets."""

    rows: Bools
    code: str
    problem: str


@dataclass(frozen=True)
class Family(ABC):
    """A family's dataclass fields are numbers that are stored with the model."""

    name: ClassVar[str]
    link: ClassVar[Link]
    has_scale: ClassVar[bool]
    """The variance has an unknown factor. So weights are precisions, and tests use t and F."""
    may_be_overdispersed: ClassVar[bool] = True
    """A row's variance can differ from the family's though its mean is right. A label's cannot."""
    has_classes: ClassVar[bool]
    is_ordered: ClassVar[bool] = False
    """The order of its classes matters, so the caller must give it."""
    has_residuals: ClassVar[bool] = True
    """A row has one predictor and one residual, as offsets, penalties and leverages need."""
    is_least_squares: ClassVar[bool] = False
    """One Newton step is exact, and sums of squares add up."""
    has_likelihood: ClassVar[bool] = True
    """The parameters maximise the likelihood of `loss`, so they have standard errors."""
    default_method: ClassVar[str] = "reml"
    intervals: ClassVar[tuple[str, ...]] = ()
    residual_tests: ClassVar[tuple[str, ...]] = ()

    def invalid(self, y: Array) -> Invalid | None:
        return None

    @abstractmethod
    def totals(self, y: Array, offset: Any, weights: Floats | None, classes: Classes) -> Floats:
        """Sums over a chunk of rows, for `start`."""

    @abstractmethod
    def start(
        self, totals: Floats, n: int, response: str, classes: Classes, is_fold: bool
    ) -> tuple[Floats, Floats]:
        """The intercepts and own parameters of the null model. Refuses a response without one."""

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

    @abstractmethod
    def error_sums(
        self, y: Array, eta: Floats, extra: Floats, weights: Floats | None, origin: float
    ) -> ErrorSums: ...

    @abstractmethod
    def metrics(self, errors: ErrorSums) -> Metrics:
        """Those that mean the same on any rows."""

    @abstractmethod
    def score(self, errors: ErrorSums) -> tuple[str, float]:
        """The name and value of the loss by which held-out rows judge a model."""

    def misfit(self, errors: ErrorSums) -> float:
        """What the information criteria penalise: −2·log-likelihood/n."""
        return 2 * (errors.loss + errors.saturated) / errors.n

    def mean_deviance(self, errors: ErrorSums) -> float:
        """What GCV penalises."""
        return 2 * errors.loss / errors.n

    def prediction_interval(
        self, eta: Floats, variance: Floats, scale: Any, level: float, critical: float
    ) -> tuple[Floats, Floats]:
        """For new rows with the given `scale`, where η is estimated with the given `variance`."""
        raise NotImplementedError(self.name)

    def predictor_labels(self, classes: Classes) -> list[str]:
        """A prefix for the names of each predictor's coefficients and curves."""
        return [""]

    def reported(
        self, names: list[str], values: Floats, extra: Floats, classes: Classes
    ) -> tuple[list[str], Floats]:
        """The table of coefficients, from the linear ones and the family's own parameters."""
        return names, values

    def accepts(self, classes: Classes, extra: Floats) -> bool:
        """Whether a stored model's classes and own parameters could be this family's."""
        return not classes and not len(extra)
