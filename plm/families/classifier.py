"""A response of labels. Its values are their numbers, from 0."""

from typing import Any, ClassVar

import numpy as np

from plm import limits
from plm.arrays import Array, Floats
from plm.errors import DataError, listed, quoted
from plm.families.base import NO_EXTRA, Classes, Family
from plm.families.error_sums import ErrorSums, weighted_sum
from plm.families.links import Logit
from plm.results import Metrics, figure


class Classifier(Family):
    link = Logit()
    has_scale = False
    may_be_overdispersed = False
    has_classes = True
    has_residuals = False
    most_classes: ClassVar[int] = limits.CLASSES

    def totals(self, y: Array, offset: Any, weights: Floats | None, classes: Classes) -> Floats:
        return np.bincount(y, weights, len(classes)).astype(float)

    def start(
        self, totals: Floats, n: int, response: str, classes: Classes, is_fold: bool
    ) -> tuple[Floats, Floats]:
        name, most = quoted(response), self.most_classes
        if not 2 <= len(classes) <= most:
            wanted = (
                "exactly 2. For more, use `multinomial` or `ordinal`"
                if most == 2
                else f"2 to {most}"
            )
            raise DataError(
                "invalid_response",
                f"Column {name} has {len(classes)} different labels ({listed(classes)}); "
                f"`family={self.name}` needs {wanted}.",
            )
        if not is_fold and not totals.all():
            raise DataError(
                "invalid_response",
                f"Label {quoted(classes[int(totals.argmin())])} of {name} occurs only in rows "
                "that are dropped. Complete those rows, or remove them.",
            )
        return self.log_odds(np.maximum(totals, 1e-3 * totals.sum() / n))

    def log_odds(self, totals: Floats) -> tuple[Floats, Floats]:
        """The intercepts and own parameters that give each class its share of the totals."""
        return np.log(totals[1:] / totals[0]), NO_EXTRA

    def error_sums(
        self, y: Array, eta: Floats, extra: Floats, weights: Floats | None, origin: float
    ) -> ErrorSums:
        loss = self.total_loss(y, eta, extra, weights)
        return ErrorSums(
            n=len(y),
            weight=float(len(y) if weights is None else weights.sum()),
            loss=loss,
            log_density=-loss,
            correct=float(weighted_sum(_likeliest(self.mean(eta, extra)) == y, weights)),
        )

    def metrics(self, errors: ErrorSums) -> Metrics:
        return Metrics(
            deviance=figure(2 * errors.loss),
            log_loss=figure(errors.loss / errors.weight),
            accuracy=errors.correct / errors.weight,
        )

    def score(self, errors: ErrorSums) -> tuple[str, float]:
        return "log_loss", errors.loss / errors.weight

    def accepts(self, classes: Classes, extra: Floats) -> bool:
        return 2 <= len(classes) <= self.most_classes and not len(extra)


def _likeliest(chances: Floats) -> Array:
    """`argmax` is slow along so short an axis."""
    return chances[1] > chances[0] if len(chances) == 2 else chances.argmax(axis=0)  # type: ignore[no-any-return]
