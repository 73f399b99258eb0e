"""Response distributions. A new one is a file here and a line below."""

from plm.families.base import Family
from plm.families.binomial import Binomial
from plm.families.gamma import Gamma
from plm.families.gaussian import Gaussian
from plm.families.multinomial import Discriminant, Multinomial
from plm.families.ordinal import Ordinal
from plm.families.poisson import Poisson

__all__ = ["FAMILIES", "Family"]

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        Gaussian(),
        Binomial(),
        Poisson(),
        Gamma(),
        Ordinal(),
        Multinomial(),
        Discriminant(),
    )
}
