"""All that predictions and curves need. It holds no training rows."""

from dataclasses import dataclass

from plm.data.schema import Schema
from plm.families import Family
from plm.families.base import Classes
from plm.inference.histograms import Histograms
from plm.inference.uncertainty import Uncertainty
from plm.spec.spec import Spec
from plm.terms.coding import Coding
from plm.terms.layout import Predictor


@dataclass(frozen=True)
class Fitted:
    family: Family
    schema: Schema
    coding: Coding
    predictor: Predictor
    uncertainty: Uncertainty | None
    origin: float
    """The training mean of the response. Sums of squares are taken about it, for accuracy."""
    histograms: Histograms | None = None
    """Format 1 has none."""
    others: tuple["Fitted", ...] = ()
    """Of several quantile levels, this is the middle one. These are the rest, in order."""

    def classes(self, spec: Spec) -> Classes:
        return self.schema.levels.get(spec.response.key, ())

    def predictor_labels(self, spec: Spec) -> list[str]:
        return self.family.predictor_labels(self.classes(spec))
