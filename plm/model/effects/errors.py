"""The variance of average effects, by the delta method."""

from typing import Any

import numpy as np

from plm.arrays import Floats
from plm.inference.fitted import Fitted
from plm.inference.uncertainty import Uncertainty
from plm.linalg import row_squares
from plm.model.effects.gradients import Key, Response
from plm.model.effects.sums import Sums
from plm.results import Coefficient
from plm.terms.groups import GroupSpread, by_categories
from plm.terms.linear import Factor


class DeltaMethod:
    def __init__(self, response: Response, uncertainty: Uncertainty) -> None:
        self._response, self._uncertainty = response, uncertainty
        self._predictor = response.fitted.predictor
        self._tables = self._predictor.tables_of(uncertainty.root)

    def variance(self, sums: Sums) -> Floats:
        """‖g'F‖² for the summed gradient g and FF' = V, for each outcome and group.

        A curve adds what its bands do: for the search, and for extrapolation.
        """
        predictor, design, known = self._predictor, self._predictor.design, self._uncertainty
        extra = sums["extra"].reshape(len(self._response.outcomes), -1, len(sums["rows"]))
        along = np.hstack(extra).T @ known.root[predictor.spans[-1].stop :]
        for number, tables in enumerate(self._tables):
            for block, table in enumerate(tables):
                along += self._gradient(sums, ("design", block), number) @ table
        variance = self._with_groups(along, sums)
        for place, curve in enumerate(self._response.curves):
            term, span = design.curves[curve.index]
            own = self._gradient(sums, ("design", design.linear_blocks + term), curve.number)
            variance += row_squares(own[:, span] @ known.allowances[curve.number][curve.index])
            if ("beyond", place) in sums:
                own = self._gradient(sums, ("beyond", place), curve.number)
                variance += row_squares(own.toarray())
        return variance

    def _with_groups(self, along: Floats, sums: Sums) -> Floats:
        """Random effects count as estimated for these groups, or as a sample of all groups.

        The first has the larger error for one group's slope, and the second for the average of
        many. The larger is taken, so that the interval holds for both.
        """
        if not (spread := self._uncertainty.groups):
            return row_squares(along)
        factors = [each.factor for each in self._predictor.groups]
        absorbed = len(self._response.spec.formula.absorbed)
        found = []
        for count in {absorbed, len(factors)}:
            gradients = [sums["group", j] * (j < count) for j in range(len(factors))]
            moved = along + sum(g @ own for g, own in zip(gradients, spread.loadings, strict=False))
            found.append(row_squares(moved) + _own_variance(spread, factors, gradients))
        return np.max(found, axis=0)  # type: ignore[no-any-return]

    def _gradient(self, sums: Sums, key: Key, number: int) -> Any:
        """Through one linear predictor. It is sparse where the block is."""
        shape = len(self._response.outcomes), len(self._tables), len(sums["rows"])
        return sums[key][np.arange(sums[key].shape[0]).reshape(shape)[:, number].ravel()]


def _own_variance(spread: GroupSpread, factors: list[Factor], gradients: list[Any]) -> Floats:
    """σ²g'M⁻¹g, as `GroupSpread` has it for one row."""
    total = -spread.overlap * gradients[0].sum(axis=1) ** 2
    for members in by_categories(factors):
        for column in range(len(members)):
            parts: Any = sum(gradients[j].multiply(spread.roots[j][:, column]) for j in members)
            total += parts.power(2).sum(axis=1)
    return np.maximum(total, 0.0)  # type: ignore[no-any-return]


def keys_without_error(response: Response, reported: list[Coefficient]) -> set[str]:
    """The variables of the terms in which some coefficient has no standard error."""
    fitted = response.fitted
    label = fitted.predictor_labels(response.spec)[0]
    lacking = {each.name.removeprefix(label) for each in reported if each.std_error is None}
    linear, coding = fitted.predictor.design.linear, fitted.coding
    by_term = _keys_by_term(fitted)
    owners = zip(coding.names, coding.owners(linear), strict=True)
    return {key for name, term in owners if name in lacking for key in by_term.get(term, ())}


def absorbed_keys(fitted: Fitted) -> set[str]:
    """The variables of the terms that have lost every coefficient to absorbed effects."""
    kept = set(fitted.coding.owners(fitted.predictor.design.linear))
    return {key for term, keys in _keys_by_term(fitted).items() if term not in kept for key in keys}


def _keys_by_term(fitted: Fitted) -> dict[str, tuple[str, ...]]:
    linear = fitted.predictor.design.linear
    keys = [*linear.products, *(each.categories + each.numbers for each in linear.factors)]
    return dict(zip(fitted.coding.terms, keys, strict=True))
