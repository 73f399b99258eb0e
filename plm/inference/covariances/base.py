"""What a covariance provides, and the classical one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from plm.arrays import Floats, Ints
from plm.data.rows import Frame, Rows
from plm.data.schema import Schema
from plm.inference.information import Information
from plm.inference.training_sums import ScoreSquares
from plm.linalg import square_root
from plm.noise.model import NoiseModel
from plm.noise.residuals import Residuals, Tables
from plm.results import Note
from plm.spec.spec import Spec

Meat = Callable[[Tables, Floats], Floats | None]


@dataclass(frozen=True)
class Scores:
    """The rows' gradients at the estimate, and what the model says of their variance."""

    rows: Rows
    residuals: Residuals
    information: Information
    n: int
    scale: float
    """σ̂², or 1 where the family has no scale. NaN if no degrees of freedom are left."""
    variance: float
    """Of a Pearson residual: the scale, or what weights and overdispersion make of it."""
    prior_variances: Floats
    """Of each parameter that has a ridge."""
    noise: NoiseModel | None
    sample: Callable[[], Frame]
    squares: Callable[[], ScoreSquares]

    @property
    def df_residual(self) -> float:
        return max(self.n - self.information.edf, 0.0)

    def is_wide(self, extra: Floats) -> bool:
        """With so many directions and rows, it is quicker to sum the design's own blocks first."""
        width = extra.shape[1]
        return self.residuals.family.has_residuals and width > 32 and self.n > 100 * width


class Covariance(ABC):
    name: ClassVar[str]
    is_robust: ClassVar[bool] = True
    is_automatic: ClassVar[bool] = False
    """It already uses the noise model wherever the residuals would mislead."""
    allows_correlation: ClassVar[bool] = False

    def __init__(self, scores: Scores, spec: Spec, schema: Schema) -> None:
        self.scores, self.spec, self.schema = scores, spec, schema

    @abstractmethod
    def meat(self, tables: Tables, extra: Floats) -> Floats | None:
        """Ω: the covariance of the summed scores along r directions. `None` for the model's own."""

    @property
    def df(self) -> float:
        """Of t."""
        return self.scores.df_residual

    @property
    def details(self) -> dict[str, int]:
        """For the document's `noise`."""
        return {}

    @property
    def warnings(self) -> list[Note]:
        return []

    @property
    def unseen(self) -> Ints:
        """The linear columns whose errors it cannot estimate."""
        return np.zeros(0, dtype=np.intp)

    @property
    def clustered_groups(self) -> dict[int, dict[str, Ints]]:
        """The factors of effects that are nested in clusters, with each level's cluster by key."""
        return {}

    def variance(self, tables: Tables, extra: Floats, meat_of: Meat | None = None) -> Floats:
        """`meat` for tables of the design's own blocks, with what random effects add to it."""
        residuals = self.scores.residuals
        tables = residuals.projected(tables)
        total = (meat_of or self.meat)(tables, extra)
        assert total is not None
        for number, (rows, _) in residuals.priors(tables).items():
            if number not in self.clustered_groups:
                total = total + self.scores.scale * rows.T @ rows
        return total

    def root(self) -> Floats:
        """A root of V = FF'(Ω + SPS)FF', for FF' = (H + S)⁻¹, the ridge S and the prior's P.

        The second term is the smoothing bias (Wahba, 1983). Classically V is σ²FF'.
        """
        return self._root_with(self.meat)

    def _root_with(self, meat_of: Meat) -> Floats:
        scores, predictor = self.scores, self.scores.residuals.predictor
        root, bias = scores.information.root, scores.information.ridge * scores.prior_variances
        meat = self.variance(predictor.tables_of(root), root[predictor.spans[-1].stop :], meat_of)
        return root @ square_root(meat + (root.T * bias) @ root)


class Classical(Covariance):
    """Independent errors, with the family's variance."""

    name = "classical"
    is_robust = False

    def meat(self, tables: Tables, extra: Floats) -> None:
        return None

    def root(self) -> Floats:
        return self.scores.information.root * math.sqrt(self.scores.scale)
