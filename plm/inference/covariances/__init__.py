"""The covariances behind standard errors, bands and tests. A new one is a class and a line here."""

from collections.abc import Callable

from plm.data.schema import Schema
from plm.inference.covariances.base import Classical, Covariance, Scores
from plm.inference.covariances.by_row import Hc0, Hc1, Hc2, Hc3
from plm.inference.covariances.clustered import Clustered
from plm.inference.covariances.conley import Conley
from plm.inference.covariances.newey_west import NeweyWest
from plm.inference.covariances.panel import safest
from plm.spec.spec import Spec

__all__ = ["COVARIANCES", "Classical", "Covariance", "Scores"]

COVARIANCES: dict[str, Callable[[Scores, Spec, Schema], Covariance]] = {
    kind.name: kind for kind in (Classical, Hc0, Hc1, Hc2, Hc3, Clustered, NeweyWest, Conley)
}
COVARIANCES["auto"] = safest
