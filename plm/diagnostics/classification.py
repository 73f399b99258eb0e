"""A classifier's confusion matrix and AUC."""

import numpy as np

from plm.arrays import Array, Floats, Ints
from plm.data.rows import Frame, Rows
from plm.noise.residuals import Residuals
from plm.results import Classification, figure

_EXACT_ROWS = 20_000
_BINS = 1 << 15
_LOGIT_RANGE = 16.0


def classification(
    rows: Rows, residuals: Residuals, classes: tuple[str, ...], n: int
) -> Classification:
    """With more than two classes, AUC is the mean over each class against the rest.

    A row counts as often as its weight says.
    """
    predictor, family = residuals.predictor, residuals.family
    key, weight, count = residuals.response, residuals.weight, len(classes)
    judged = range(count == 2, count)

    def each(frame: Frame) -> tuple[Array, object]:
        y = frame.values[key]
        weights = frame.values[weight] if weight else np.ones(len(y))
        shares = family.mean(predictor.eta(frame, predictor.design.blocks(frame)), predictor.extra)
        confusion = np.bincount(y * count + shares.argmax(axis=0), weights, count * count)
        if n <= _EXACT_ROWS:
            return confusion, [np.vstack([y, weights, shares])]
        # Ranks within fine bins of the logit count as ties, so that memory does not grow with n.
        logits = np.clip(
            np.log(shares[judged] / (1 - shares[judged] + 1e-16)), -_LOGIT_RANGE, _LOGIT_RANGE
        )
        ranks = ((logits + _LOGIT_RANGE) * ((_BINS - 1) / (2 * _LOGIT_RANGE))).astype(np.intp)
        return confusion, np.array(
            [
                _tally(own, y == label, weights, _BINS)
                for label, own in zip(judged, ranks, strict=True)
            ]
        )

    confusion, found = rows.total(each)
    if isinstance(found, list):
        y, weights, *shares = np.hstack(found)
        found = [
            _tally(np.unique(shares[label], return_inverse=True)[1], y == label, weights, n)
            for label in judged
        ]
    areas = [_area(*tally) for tally in found if tally.any(axis=1).all()]  # type: ignore[attr-defined]
    return Classification(
        list(classes),
        [list(map(_count, row)) for row in confusion.reshape(count, count).tolist()],
        figure(np.mean(areas)) if areas else None,
    )


def _count(weight: float) -> int | float:
    return int(weight) if weight.is_integer() and weight < 2**53 else float(f"{weight:.7g}")


def _tally(ranks: Ints, is_member: Ints, weights: Floats, size: int) -> Floats:
    """2 × size: the weights of other rows, and of members, at each rank."""
    return np.bincount(ranks + size * is_member, weights, 2 * size).reshape(2, size).astype(float)


def _area(others: Floats, members: Floats) -> float:
    """P(a member outranks another row), with ties counting half."""
    return float(members / members.sum() @ (others.cumsum() - others / 2) / others.sum())
