"""Wald tests of linear hypotheses, under the model's own covariance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import qr
from scipy.special import chdtrc, fdtrc

from plm.arrays import Floats, Ints
from plm.errors import SpecError, listed
from plm.model.coefficients import with_tests
from plm.model.covariance import JointEstimates
from plm.results import Coefficient
from plm.spec.hypotheses import Hypotheses

_SINGULAR = 1e-6
"""A covariance's root comes from its eigenvalues, so it is known to the root of the rounding."""


@dataclass(frozen=True)
class WaldTest:
    """F where `df` has two numbers, and χ² where it has one.

    `restrictions` has each as it was understood, with the estimate of its left side less its right.
    """

    statistic: float
    df: list[float]
    p_value: float
    restrictions: list[Coefficient]


def wald_test(joint: JointEstimates, texts: Sequence[str]) -> WaldTest:
    """W = (Rβ − r)'(RVR')⁻¹(Rβ − r) for q restrictions: χ²(q), or W/q as F where tests use t."""
    reader = Hypotheses(joint.names, joint.place)
    weights, values = reader.read(texts)
    owner = _fit_of(joint, np.flatnonzero(weights.any(axis=0)))
    uncertainty, root = joint.fits[owner]
    gaps, roots = weights @ joint.estimates - values, weights[:, joint.owners == owner] @ root
    errors, kept = np.linalg.norm(roots, axis=1), _independent(weights, values)
    if not errors.all():
        raise SpecError("untestable", "The hypothesis has no variance: the model fits exactly.")
    axes, lengths, _ = np.linalg.svd(roots[kept] / errors[kept, None], full_matrices=False)
    if (rank := int((lengths > _SINGULAR * lengths[0]).sum())) < len(kept):
        raise SpecError(
            "untestable",
            f"The covariance of these {len(kept)} restrictions has rank {rank}, as it does when "
            "there are too few clusters. Test fewer at once.",
        )
    wald = float((((gaps[kept] / errors[kept]) @ axes / lengths) ** 2).sum())
    names = list(map(reader.written, weights, values.tolist()))
    each = with_tests(names, gaps, errors, uncertainty)
    test = WaldTest(wald, [rank], float(chdtrc(rank, wald)), each)
    if (df := uncertainty.df) is None:
        return test
    p_value = float(fdtrc(rank, df, wald / rank))
    return replace(test, statistic=wald / rank, df=[rank, float(df)], p_value=p_value)


def _fit_of(joint: JointEstimates, used: Ints) -> int:
    if lacking := [joint.names[place] for place in used if not joint.has_error[place]]:
        raise SpecError(
            "untestable", f"The model has no standard error for {listed(lacking)}. See `warnings`."
        )
    if np.ptp(joint.owners[used]):
        raise SpecError(
            "untestable",
            "Each level of `quantile` is fitted by itself, so a test cannot span several.",
        )
    return int(joint.owners[used[0]])


def _independent(weights: Floats, values: Floats) -> Ints:
    """The restrictions that are left without those which follow from the others."""
    used = weights[:, weights.any(axis=0)]
    kept = _spanning(used)
    if len(_spanning(np.column_stack([used, values]))) > len(kept):
        raise SpecError("invalid_hypothesis", "The hypotheses contradict each other.")
    return kept


def _spanning(rows: Floats) -> Ints:
    sizes = np.abs(rows).max(axis=0)
    rows = rows / np.where(sizes > 0, sizes, 1.0)
    triangle, order = qr(rows.T / np.abs(rows).max(axis=1), mode="r", pivoting=True)
    return np.sort(order[: np.count_nonzero(np.abs(triangle.diagonal()) > 1e-11)])
