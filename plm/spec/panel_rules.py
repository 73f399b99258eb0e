"""What absorbed effects, random effects and instruments can be combined with."""

from plm.errors import SpecError
from plm.spec.options import Options
from plm.spec.terms import Formula


def check(formula: Formula, options: Options) -> None:
    if formula.groupings or formula.endogenous:
        raise SpecError(
            "conflicting_options",
            "Absorbed effects, random effects and instruments cannot be fitted yet.",
        )
