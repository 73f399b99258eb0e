"""Response distributions. A new one is a file here and a line below."""

from plm.families.base import Family
from plm.families.binomial import Binomial
from plm.families.gamma import Gamma
from plm.families.gaussian import Gaussian
from plm.families.multinomial import Discriminant, Multinomial
from plm.families.negative_binomial import NegativeBinomial
from plm.families.ordinal import Ordinal
from plm.families.poisson import Poisson
from plm.families.quantile import Quantile
from plm.families.student import Student
from plm.families.tweedie import Tweedie

__all__ = ["FAMILIES", "Family"]

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        Gaussian(),
        Binomial(),
        Poisson(),
        NegativeBinomial(),
        Gamma(),
        Tweedie(),
        Student(),
        Quantile(),
        Ordinal(),
        Multinomial(),
        Discriminant(),
    )
}
