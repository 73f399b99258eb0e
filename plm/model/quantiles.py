"""Several quantile levels in one model. Each level is a fit of its own, with its own smoothing."""

from collections.abc import Sequence

import numpy as np

from plm.arrays import Floats
from plm.inference.fitted import Fitted
from plm.spec.spec import Spec


def members(spec: Spec, fitted: Fitted) -> list[tuple[Spec, Fitted]]:
    """Each level's part of a model, in order. A model of anything else is its only part."""
    fits = [*fitted.others[: spec.middle], fitted, *fitted.others[spec.middle :]]
    return list(zip(spec.members, fits, strict=True))


def uncrossed(columns: Sequence[Floats], middle: int) -> Floats:
    """Where a level would cross its neighbour towards the middle, it takes that one's value.

    The middle level stays as it is, so that its terms and its interval still hold.
    """
    found = np.array(columns)
    for level in range(middle + 1, len(found)):
        np.maximum(found[level], found[level - 1], out=found[level])
    for level in reversed(range(middle)):
        np.minimum(found[level], found[level + 1], out=found[level])
    return found
