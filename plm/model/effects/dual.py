"""Exact derivatives of a formula's expressions, by dual numbers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from plm.arrays import Floats

_PARTIALS: dict[np.ufunc, tuple[Callable[..., Any], ...]] = {
    np.positive: (lambda _: 1.0,),
    np.negative: (lambda _: -1.0,),
    np.absolute: (np.sign,),
    np.exp: (np.exp,),
    np.sqrt: (lambda a: 0.5 / np.sqrt(a),),
    np.log: (lambda a: 1 / a,),
    np.log1p: (lambda a: 1 / (1 + a),),
    np.log2: (lambda a: 1 / (a * math.log(2)),),
    np.log10: (lambda a: 1 / (a * math.log(10)),),
    np.add: (lambda *_: 1.0, lambda *_: 1.0),
    np.subtract: (lambda *_: 1.0, lambda *_: -1.0),
    np.multiply: (lambda _, b: b, lambda a, _: a),
    np.divide: (lambda _, b: np.divide(1, b), lambda a, b: -a / b**2),
    np.power: (lambda a, b: b * a ** (b - 1), lambda a, b: np.power(a, b) * np.log(a + (a == 0))),
}
"""Each function's derivative in each of its arguments."""


@dataclass(frozen=True, eq=False)
class Dual(np.lib.mixins.NDArrayOperatorsMixin):
    """Values with their slopes. A test of them is flat between its jumps, so it is plain."""

    value: Floats
    slope: Floats

    def __array__(self, *_: Any, **__: Any) -> Floats:
        return self.value

    def __array_ufunc__(self, function: np.ufunc, _: str, *inputs: Any) -> Any:
        values = [each.value if isinstance(each, Dual) else each for each in inputs]
        if (result := function(*values)).dtype == bool:
            return result
        pairs = zip(_PARTIALS[function], inputs, strict=True)
        slopes = [
            np.where(each.slope == 0, 0.0, partial(*values) * each.slope)
            for partial, each in pairs
            if isinstance(each, Dual)
        ]
        return Dual(result, np.sum(slopes, axis=0))
