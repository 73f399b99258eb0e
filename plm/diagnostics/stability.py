"""How the linear coefficients move over the search's plausible candidates."""

import numpy as np

from plm.estimators.alternation import Estimate
from plm.linalg import Cholesky
from plm.model.coefficients import in_caller_terms
from plm.model.model import Model
from plm.results import Stability, figure


def stability(model: Model, estimate: Estimate) -> dict[str, Stability]:
    """Each rival curve is put in the fitted one's place, and the other parameters are refitted."""
    predictor = estimate.predictor
    if not predictor.design.curves or estimate.net:
        return {}
    changes = []
    for number, (layout, span) in enumerate(zip(predictor.layouts, predictor.spans, strict=True)):
        gram, count = estimate.solution.working.grams[number, number], len(layout.kept)
        for index, choice in enumerate(estimate.choices[number]):
            others = layout.without(index)
            factor = Cholesky(gram.reduce(others) + np.diag(others.ridge))
            change = np.zeros((len(predictor.theta), choice.rivals.shape[1]))
            change[span][:count] = -factor.solve(gram.cross(index, others).T @ choice.rivals)[
                :count
            ]
            changes.append(change)
    _, moves = in_caller_terms(model.spec, model.fitted, np.hstack(changes))
    return {
        each.name: Stability(
            each.estimate + min(float(move.min()), 0.0),
            each.estimate + max(float(move.max()), 0.0),
            figure(np.abs(move).max() / each.std_error) if each.std_error else None,
        )
        for each, move in zip(model.coefficients, moves, strict=True)
    }
