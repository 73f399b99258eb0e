"""What a covariance provides, and the classical one."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from plm.arrays import Floats
from plm.data.rows import Rows
from plm.data.schema import Schema
from plm.inference.information import Information
from plm.inference.residuals import Residuals, Tables
from plm.linalg import square_root
from plm.results import Note
from plm.spec.spec import Spec


@dataclass(frozen=True)
class Scores:
    """The rows' gradients at the estimate, and what the model says of their variance."""

    rows: Rows
    residuals: Residuals
    information: Information
    n: int
    scale: float
    """σ̂², or 1 where the family has no scale. NaN if no degrees of freedom are left."""

    @property
    def df_residual(self) -> float:
        return max(self.n - self.information.edf, 0.0)


class Covariance(ABC):
    name: ClassVar[str]
    is_robust: ClassVar[bool] = True
    allows_correlation: ClassVar[bool] = False

    def __init__(self, scores: Scores, spec: Spec, schema: Schema) -> None:
        self.scores = scores

    @abstractmethod
    def meat(self, tables: Tables, extra: Floats) -> Floats | None:
        """Ω: the covariance of the summed scores along r directions. `None` for the model's own."""

    @property
    def df(self) -> float:
        """Of t."""
        return self.scores.df_residual

    @property
    def chosen(self) -> dict[str, int]:
        """Options that it settled from the data."""
        return {}

    @property
    def warnings(self) -> list[Note]:
        return []

    def root(self) -> Floats:
        """A root of V = FF'(Ω + σ²S)FF', for FF' = (H + S)⁻¹ and S the ridge.

        The second term is the smoothing bias (Wahba, 1983). With Ω = σ²H the whole is σ²FF'.
        """
        scores, predictor = self.scores, self.scores.residuals.predictor
        root, ridge = scores.information.root, scores.information.ridge
        meat = self.meat(predictor.tables_of(root), root[predictor.spans[-1].stop :])
        assert meat is not None
        return root @ square_root(meat + scores.scale * (root.T * ridge) @ root)


class Classical(Covariance):
    """Independent errors, with the family's variance."""

    name = "classical"
    is_robust = False

    def meat(self, tables: Tables, extra: Floats) -> None:
        return None

    def root(self) -> Floats:
        return self.scores.information.root * math.sqrt(self.scores.scale)
