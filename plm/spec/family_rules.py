"""The options that belong to one family."""

from plm import limits
from plm.errors import SpecError
from plm.families import FAMILIES, Family
from plm.spec.declared import given
from plm.spec.options import Options
from plm.spec.terms import Formula

_OWNERS = {option: family for family in FAMILIES.values() for option in family.options}


def family_of(options: Options) -> Family:
    """The family, with those of its parameters that the options give."""
    family, stated = FAMILIES[options.family], given(options)
    return family.given(**{name: stated[name] for name in family.options if name in stated})


def check(formula: Formula, options: Options) -> None:
    for name in given(options):
        if name in _OWNERS and _OWNERS[name] is not FAMILIES[options.family]:
            raise SpecError("conflicting_options", f"`{name}` needs `family={_OWNERS[name].name}`.")
    if options.trials is not None and options.weights is not None:
        raise SpecError(
            "conflicting_options",
            "`trials` already weighs the rows, so takes no `weights`. Give shares, and the product "
            "of the two as `trials`.",
        )
    if options.trials in formula.response.columns and formula.response.is_plain:
        raise SpecError("conflicting_options", "`trials` cannot be the response's own column.")
    if options.quantile is not None:
        levels = options.quantile if isinstance(options.quantile, tuple) else (options.quantile,)
        if not all(0.001 <= level <= 0.999 for level in levels):
            raise SpecError("invalid_option", "`quantile` must be between 0.001 and 0.999.")
        if not 1 <= len(set(levels)) == len(levels) <= limits.QUANTILES:
            raise SpecError(
                "invalid_option", f"`quantile` takes 1 to {limits.QUANTILES} different levels."
            )
