"""Boston housing (Harrison and Rubinfeld, 1978)."""

from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import plm
from app.paper.estimators import Estimators
from plm.arrays import Floats

FORMULA = "medv ~ rm + lstat + ptratio + s(dis)"

_IN_A_WHEEL = Path(__file__).with_name("boston.csv")
_IN_A_CHECKOUT = Path(__file__).parents[2] / "examples" / "boston.csv"


def load() -> dict[str, Floats]:
    path = _IN_A_WHEEL if _IN_A_WHEEL.exists() else _IN_A_CHECKOUT
    rows = np.genfromtxt(path, delimiter=",", names=True)
    return {name: rows[name] for name in rows.dtype.names or ()}


def fold_mae(table: dict[str, Floats], estimators: Estimators, shuffle: bool) -> dict[str, Floats]:
    """Each estimator's error on each of ten folds, with every column scaled to [0, 1]."""
    scaled = {name: (column - column.min()) / np.ptp(column) for name, column in table.items()}
    candidates = [{"name": name, **options} for name, options in estimators.items()]
    # On matrices this small, BLAS threads cost more than they give.
    with threadpool_limits(1):
        comparison = plm.compare(scaled, FORMULA, candidates=candidates, folds=10, shuffle=shuffle)
    return {result.name: np.array(result.fold_mae) for result in comparison.results}
