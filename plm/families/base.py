"""What a family of response distributions provides. `eta` is always predictors × n."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from plm.arrays import Array, Bools, Floats
from plm.families.error_sums import ErrorSums, weighted_sum
from plm.families.links import Link
from plm.families.parameters import FittedRows, Parameter, maximise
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
class Refit:
    """A family with its own parameters estimated again."""

    family: "Family"
    moved: float
    """The largest change in the logarithm of a parameter, or the like."""
    is_settled: bool
    shift: float = 0.0
    """A change of the intercept that goes with it."""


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
    weights_are_trials: ClassVar[bool] = False
    """The weights say how much each row knows, so their own size matters."""
    may_separate: ClassVar[bool] = True
    """The mean can reach the end of its range, so a coefficient can be infinite."""
    is_canonical: ClassVar[bool] = True
    """The loss's second derivative is the information, whatever y is."""
    least_curvature: ClassVar[float] = 1e-14
    is_robust: ClassVar[bool] = False
    """An outlier's pull is bounded, so the loss's curvature depends much on the residual."""
    is_rounded: ClassVar[bool] = False
    """Its loss rounds off a corner, which biases the rows whose noise is small beside that."""
    options: ClassVar[tuple[str, ...]] = ()
    """Those that give its fields."""
    parameters_move_fit: ClassVar[bool] = True
    """Its fields enter the loss, so they are estimated in turn with the coefficients."""
    refits_on_sample: ClassVar[bool] = True
    """Its fields take several passes, so a sample of the rows gives them until the last."""
    default_method: ClassVar[str] = "reml"
    intervals: ClassVar[tuple[str, ...]] = ()
    residual_tests: ClassVar[tuple[str, ...]] = ()

    def given(self, **values: Any) -> "Family":
        """With the caller's options, or a stored model's fields."""
        return replace(self, **values)

    @property
    def parameters(self) -> dict[str, float]:
        """What the document reports."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def level(self) -> float | None:
        """Of the quantile that it predicts, unless it predicts a mean."""
        return None

    @property
    def members(self) -> dict[str, "Family"]:
        """Where a model is several fits, this among them: their families, by name and in order."""
        return {}

    @property
    def unknown(self) -> tuple[str, ...]:
        """The fields that are yet to be estimated."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return tuple(
            k for k, value in values.items() if isinstance(value, float) and math.isnan(value)
        )

    @property
    def known_scale(self) -> float | None:
        """The variance's factor, unless the residuals are to estimate it."""
        return None if self.has_scale else 1.0

    @property
    def loss_scale(self) -> float:
        """The loss's unit, where its own fields set that: a ridge is strong or weak beside it."""
        return 1.0

    def unit_weight(self, mean_weight: float) -> float:
        """The weight of a row that has just the family's variance, where that has no scale."""
        return 1.0 if self.weights_are_trials else mean_weight

    def filled(self, **values: Any) -> Self:
        return replace(self, **{name: values[name] for name in self.unknown if name in values})

    def started(self, totals: Floats, n: int) -> Self:
        """With a first value for each unknown field, from the sums of `totals`."""
        return self

    def searched(self, rows: FittedRows) -> list[Parameter]:
        """The range of each field."""
        return []

    def restriction(self, rows: FittedRows) -> float:
        """What the fields' log-likelihood gains by allowing for the fitted coefficients."""
        return 0.0

    def refitted(self, unknown: tuple[str, ...], rows: FittedRows) -> Refit:
        """The `unknown` fields by maximum likelihood."""

        def log_likelihoods(points: list[dict[str, float]]) -> Floats:
            trials = [self.given(**point) for point in points]
            sums = rows.total(lambda *chunk: np.array([f.log_density(*chunk) for f in trials]))
            # Weights that count rows are scaled so that the tolerance means the same for all.
            scale = 1.0 if self.has_scale else rows.mean_weight
            return np.add(sums / scale, [trial.restriction(rows) for trial in trials])  # type: ignore[no-any-return]

        free = [each for each in self.searched(rows) if each.name in unknown]
        old = [getattr(self, each.name) for each in free]
        new, distance = maximise(log_likelihoods, free, old, rows.tolerance)
        moved = max(
            abs(each.coordinate(new[each.name]) - each.coordinate(value))
            for each, value in zip(free, old, strict=True)
        )
        return Refit(self.given(**new), moved, distance <= rows.tolerance)

    def sharpened(self) -> Iterator[Self]:
        """Where `loss` is a smoothed one: losses ever nearer to the exact one."""
        return iter(())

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

    def mean_gradient(self, eta: Floats, extra: Floats) -> Floats:
        """Of each row of `mean`, in each predictor and then each own parameter, for n rows."""
        return self.link.slope(self.mean(eta, extra))[None, None]

    @abstractmethod
    def loss(self, y: Array, eta: Floats, extra: Floats) -> Floats:
        """Half of each row's deviance."""

    def total_loss(self, y: Array, eta: Floats, extra: Floats, weights: Floats | None) -> float:
        return float(weighted_sum(self.loss(y, eta, extra), weights))

    def log_density(self, y: Array, eta: Floats, weights: Floats | None) -> float:
        """Summed over a chunk, for one predictor, with all the constants that one row shows."""
        return 0.0

    def observed(self, y: Array, eta: Floats, weights: Floats | None) -> Floats:
        """The second derivative of each row's loss, unless the family is canonical."""
        raise NotImplementedError(self.name)

    def secant(self, leverage: Floats, mean_leverage: float) -> tuple[float, Any]:
        """For a robust family's bread: how many standard errors each way a row's gradient is
        differenced over, and the factor that undoes the bias of so wide a step."""
        raise NotImplementedError(self.name)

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

    def judged(
        self, other: "Family", y: Array, eta: Floats, extra: Floats, weights: Floats | None
    ) -> ErrorSums:
        """What `score` needs in order to judge the predictors of another family's fit."""
        return other.error_sums(y, eta, extra, weights, 0.0)

    def deviance(self, loss: float) -> float:
        """From a sum of `loss`, in the response's own units."""
        return 2 * loss

    def log_likelihood(self, errors: ErrorSums) -> float:
        """With all its constants."""
        return errors.log_density

    def misfit(self, errors: ErrorSums) -> float:
        """What the information criteria penalise: −2·log-likelihood/n."""
        return -2 * self.log_likelihood(errors) / errors.n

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
        return (
            not classes and not len(extra) and all(0 < v < 1e200 for v in self.parameters.values())
        )
