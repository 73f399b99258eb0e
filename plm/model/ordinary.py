"""The values at which a prediction needs no rule, so that a column's two ends can vouch for it."""

import math

from plm.data.doubts import undoubted
from plm.inference.fitted import Fitted
from plm.spec.spec import Spec
from plm.spec.terms import Variable


def ordinary_ranges(spec: Spec, fitted: Fitted) -> list[tuple[Variable, float, float]]:
    """For each predictor, where it is present, is no code for missing, and does not extrapolate."""
    schema, found = fitted.schema, []
    for variable in spec.predictors:
        ranges = [fitted.coding.ranges.get(variable.key, (-math.inf, math.inf))]
        ranges += [
            (term.reach.item(0), term.reach.item(1))
            for term in fitted.predictor.design.smooths
            if term.has_one_reach and term.variables == (variable.key,) and not term.cyclic[0]
        ]
        if schema.is_category(variable):
            ranges = [(0, math.inf)]
        elif not variable.is_plain:  # Its values say nothing of its columns' own.
            ranges = [(math.inf, -math.inf)]
        elif variable.name in schema.ranges:
            ranges.append(undoubted(*schema.ranges[variable.name]))
        lows, highs = zip(*ranges, strict=True)
        found.append((variable, max(lows), min(highs)))
    return found
