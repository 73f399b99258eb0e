"""The ways to estimate a curve. Each owns its candidates' sizes and its choice among them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from plm.smoothing.curve import Choice, Curve
from plm.smoothing.partial_residuals import ErrorScale, PartialResidualProblem
from plm.smoothing.reml import Averager
from plm.smoothing.select import HeldOutRss, Selector
from plm.smoothing.sizes import Rungs
from plm.spec.options import ShapeOptions
from plm.spec.spec import Spec


@dataclass(frozen=True)
class Method(ABC):
    criterion: str = "aic"

    rungs: ClassVar[Rungs]
    rows_per_center: ClassVar[int] = 4
    sweeps: ClassVar[int]
    """How often each of several curves may be searched."""
    band_allowance: ClassVar[float]
    """The multiple of the candidates' disagreement that a band adds."""
    log_warps: ClassVar[tuple[float, ...]] = ()
    shrinks: ClassVar[bool] = False
    """The basis functions' coefficients have a ridge."""
    adapts: ClassVar[bool] = True
    """Every curve has a level and a line, and its axis, widths and largest k follow the data."""

    @property
    def needs_folds(self) -> bool:
        return self.criterion == "cv"

    def sizes(self, shape: ShapeOptions, resolution: int, cyclic: bool) -> tuple[int, ...]:
        return self.rungs.sizes(shape, resolution, cyclic)

    def is_open_ended(self, shape: ShapeOptions) -> bool:
        return self.adapts and shape.k is None and shape.k_max is None

    @abstractmethod
    def least_parameters(self, lines: int, stated_k: int) -> int:
        """The fewest parameters without a penalty that a curve can do with."""

    @abstractmethod
    def choose(
        self,
        curve: Curve,
        problem: PartialResidualProblem,
        noise: ErrorScale,
        held_out: HeldOutRss | None,
        earlier: Choice | None,
    ) -> Choice: ...


class Select(Method):
    """One candidate by the criterion, fitted by OLS."""

    rungs = Rungs(
        (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 24, 29, 35, 42, 50), 1.2, (50, 150, 430), 30
    )
    sweeps = 5
    band_allowance = 1.5
    log_warps: ClassVar[tuple[float, ...]] = (10.0,)

    def least_parameters(self, lines: int, stated_k: int) -> int:
        return lines + stated_k

    def choose(
        self,
        curve: Curve,
        problem: PartialResidualProblem,
        noise: ErrorScale,
        held_out: HeldOutRss | None,
        earlier: Choice | None,
    ) -> Choice:
        return Selector(noise, self.criterion, self.adapts, held_out).choose(curve, problem)


class Paper(Select):
    """The article's recipe: k from 2 to 10 and σ = 1/√k, with no line and no guard."""

    sweeps = 1
    band_allowance = 0.0
    log_warps = ()
    adapts = False

    def sizes(self, shape: ShapeOptions, resolution: int, cyclic: bool) -> tuple[int, ...]:
        low = min(2, shape.k_max or 2) if shape.k_min is None else shape.k_min
        return self.rungs.between(shape, low, shape.k_max or max(10, low), cyclic)

    def least_parameters(self, lines: int, stated_k: int) -> int:
        return stated_k or 2


class Reml(Method):
    """A ridge on each candidate, and their average by restricted likelihood."""

    rungs = Rungs((2, 3, 4, 6, 8, 11, 16, 22, 32, 45, 64), 1.41, (64, 180, 510))
    rows_per_center = 2
    sweeps = 3
    band_allowance = 1.0
    log_warps = (4.0, 20.0)
    shrinks = True

    def least_parameters(self, lines: int, stated_k: int) -> int:
        return lines

    def choose(
        self,
        curve: Curve,
        problem: PartialResidualProblem,
        noise: ErrorScale,
        held_out: HeldOutRss | None,
        earlier: Choice | None,
    ) -> Choice:
        return Averager(noise).choose(curve, problem, earlier.standings if earlier else None)


METHODS: dict[str, type[Method]] = {"select": Select, "reml": Reml, "paper": Paper}


def method_of(spec: Spec) -> Method:
    return METHODS[spec.method](spec.options.criterion or "aic")
