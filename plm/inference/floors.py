"""What a fit's curves get at least, where a sandwich of its residuals is too small for them."""

import math
from itertools import chain

import numpy as np

from plm.arrays import Floats
from plm.estimators.alternation import Estimate
from plm.inference.covariances import Covariance
from plm.inference.covariances.modelled import Modelled, raised
from plm.linalg import Cholesky


def floored_root(covariance: Covariance, found: Estimate) -> Floats:
    """A searched curve follows the slow part of the noise, which a sandwich then misses.

    The level and the curves get the noise model's variance at least. The slopes stay as asked.
    """
    root, scores, spec = covariance.root(), covariance.scores, covariance.spec
    layout = found.predictor.layouts[0]
    if covariance.is_automatic and spec.family.is_rounded and layout.bases:
        # A tail has too few rows to show that the density along a curve is above its mean.
        plain = Cholesky(found.solution.system.matrix).inverse_root() * math.sqrt(scores.scale)
        return raised(root, plain, np.arange(len(layout.kept), layout.size), lift=False)
    searched = any(len(choice.candidates) > 1 for choice in chain(*found.choices))
    correlated = covariance.allows_correlation or (scores.noise and scores.noise.correlation)
    if covariance.is_automatic or not (searched and correlated and spec.family.has_residuals):
        return root
    if found.predictor.groups:  # The noise model knows nothing of their effects.
        return root
    among = np.r_[: int(0 in layout.kept[:1]), len(layout.kept) : layout.size]
    return raised(root, Modelled(scores, spec, covariance.schema).root(), among, lift=False)
