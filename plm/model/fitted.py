"""All that predictions and curves need. It holds no training rows."""

from dataclasses import dataclass

from plm.data.schema import Schema
from plm.inference.uncertainty import Uncertainty
from plm.terms.coding import Coding
from plm.terms.layout import Predictor


@dataclass(frozen=True)
class Fitted:
    schema: Schema
    coding: Coding
    predictor: Predictor
    uncertainty: Uncertainty | None
    origin: float
    """The training mean of the response. Sums of squares are taken about it, for accuracy."""
