"""Effects of groups. There may be a million, so they stand beside the design's parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from plm.arrays import Floats
from plm.data.schema import Schema
from plm.spec.terms import Grouping
from plm.terms.blocks import Block
from plm.terms.linear import Factor, Values, product


@dataclass(frozen=True)
class GroupEffects:
    """One value for each cell of the factor: a level, or a slope on the factor's number."""

    factor: Factor
    values: Floats

    def on(self, values: Values) -> Any:
        found = self.values[self.factor.cells(values)]
        return found * product(values, self.factor.numbers) if self.factor.numbers else found


def factor_of(grouping: Grouping, schema: Schema) -> Factor:
    keys = tuple(variable.key for variable in grouping.categories)
    sizes = tuple(len(schema.levels[key]) + (key in schema.open_ended) for key in keys)
    return Factor(keys, sizes, (grouping.by.key,) if grouping.by else ())


def by_categories(factors: Sequence[Factor]) -> list[list[int]]:
    """The factors that share their groups, such as an intercept and its slopes. Largest first."""
    found: dict[tuple[str, ...], list[int]] = {}
    for number, factor in enumerate(factors):
        found.setdefault(factor.categories, []).append(number)
    return sorted(found.values(), key=lambda own: -len(own) * factors[own[0]].size)


@dataclass(frozen=True)
class GroupSpread:
    """What a row's variance gains from its own groups' effects.

    That is σ²z'M⁻¹z, for M the effects' equations. It leaves out how different groupings overlap,
    so it is exact for one grouping, and for absorbed ones that are balanced.
    """

    roots: tuple[Floats, ...]
    """For each factor, its row of each level's root of M⁻¹: levels × factors with those groups."""
    overlap: float
    """Absorbed factors each count the variance of the overall level, which only one should."""
    loadings: tuple[Floats, ...] = ()
    """For each factor, how its effects move along each column of the covariance's root."""

    def variance(self, factors: Sequence[Factor], blocks: Sequence[Block]) -> Floats:
        """`blocks` are the factors'."""
        total: Any = -self.overlap
        for members in by_categories(factors):
            for column in range(len(members)):
                total = total + sum(blocks[j].times(self.roots[j][:, column]) for j in members) ** 2
        return np.maximum(total, 0.0)  # type: ignore[no-any-return]
