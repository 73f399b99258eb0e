"""Columns whose model could not be solved or stored. Each is refused by its name."""

import numpy as np

from plm.arrays import Floats
from plm.data.schema import LARGEST, Schema
from plm.errors import DataError, quoted
from plm.estimators.conditioning import parameter_names
from plm.estimators.problem import Problem
from plm.spec.spec import Spec
from plm.terms.layout import Predictor

_SMALLEST = LARGEST**-2


def check_texts(spec: Spec, schema: Schema) -> None:
    """JSON cannot hold half of a surrogate pair, which a Python string can."""
    for variable in spec.variables:
        for text in (variable.name, *schema.levels.get(variable.key, ())):
            try:
                text.encode()
            except UnicodeEncodeError:
                raise DataError(
                    "invalid_cell",
                    f"Column {quoted(variable.name)}: {quoted(text)} is not valid Unicode, as it "
                    "has half of a surrogate pair. Read the table in its own encoding.",
                ) from None


def check_magnitudes(problem: Problem, spec: Spec) -> None:
    """The squares of smaller numbers, and their inverses, leave the range of a double."""
    coding, numbers = problem.coding, problem.numbers
    names = {variable.key: variable.name for variable in spec.predictors}
    sizes = {names[key]: max(map(abs, ends)) for key, ends in coding.ranges.items()}
    largest = np.maximum(-numbers.low, numbers.high).tolist()
    sizes |= dict(zip(coding.terms, largest[:-1], strict=False))
    sizes[spec.response.name] = largest[-1]
    if spec.weights:
        sizes[spec.weights.name] = problem.cross_products.weight / problem.n
    for name, size in sizes.items():
        if 0 < size < _SMALLEST:
            raise _too_small(name)


def check_estimates(problem: Problem, spec: Spec, found: Predictor, root: Floats | None) -> None:
    """A small column beside a large response has a coefficient, or an error, past all bounds."""
    sizes = np.abs(found.theta) / LARGEST**3
    if root is not None:
        sizes = np.maximum(sizes, np.abs(root).max(axis=1, initial=0) / LARGEST**2)
    if (sizes < 1).all():
        return
    curves = found.design.curve_names
    names = [n for each in found.layouts for n in parameter_names(problem.coding, each, curves)]
    worst = int(np.argmax(np.nan_to_num(sizes, nan=1.0)))
    if spec.weights and not (worst < len(names) and np.isfinite(sizes).all() and sizes.min() < 1):
        raise _too_small(spec.weights.name)
    raise _too_small(names[min(worst, len(names) - 1)])


def _too_small(name: str) -> DataError:
    return DataError(
        "not_finite",
        f"The values of {quoted(name)} are too small to compute with. Rescale the column.",
    )
