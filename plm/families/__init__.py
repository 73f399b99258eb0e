"""Response distributions. A new one is a file here and a line below."""

from plm.families.base import Family
from plm.families.binomial import Binomial
from plm.families.gaussian import Gaussian
from plm.families.multinomial import Multinomial
from plm.families.ordinal import Ordinal
from plm.families.poisson import Poisson

__all__ = ["FAMILIES", "Family"]

FAMILIES: dict[str, Family] = {
    "gaussian": Gaussian(),
    "binomial": Binomial(),
    "poisson": Poisson(),
    "ordinal": Ordinal(),
    "multinomial": Multinomial(),
    # Discriminant analysis is estimated in its own way, but its posterior is a multinomial logit.
    "lda": Multinomial(),
}
