"""The inverse of the normal equations, and the degrees of freedom that follow from it."""

from dataclasses import dataclass

import numpy as np

from plm.arrays import Floats
from plm.estimators.elastic_net import ElasticNet
from plm.estimators.working import System
from plm.linalg import Cholesky, row_squares


@dataclass(frozen=True)
class Information:
    root: Floats
    """F, for FF' = (H + S)⁻¹. What a lasso drops stays at 0."""
    ridge: Floats
    """The diagonal of S."""
    edfs: Floats
    """Each parameter's effective degrees of freedom: the diagonal of (H + S)⁻¹H."""
    group_edfs: tuple[float, ...] = ()
    """Those of each factor of absorbed or random effects."""

    @property
    def edf(self) -> float:
        return float(self.edfs.sum()) + sum(self.group_edfs)


def information_at(system: System, theta: Floats, net: ElasticNet | None) -> Information:
    ridge = system.ridge.copy()
    if net is None:
        root = Cholesky(system.matrix).inverse_root()
    else:
        ridge[net.shrunk] = net.weight * net.alpha * (1 - net.l1_ratio) * net.scales**2
        matrix = system.hessian + np.diag(ridge)
        active = np.setdiff1d(np.arange(len(matrix)), net.shrunk[theta[net.shrunk] == 0])
        root = np.zeros((len(matrix), len(active)))
        root[active] = Cholesky(matrix[active[:, None], active]).inverse_root()
    variances = row_squares(root)
    return Information(root, ridge, (variances > 0) - ridge * variances)
