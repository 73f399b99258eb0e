"""What absorbed effects, random effects, instruments and their errors can be combined with."""

from collections.abc import Iterator

from plm import limits
from plm.errors import LimitError, quoted
from plm.families import FAMILIES
from plm.spec.options import Options
from plm.spec.rules import Rule, enforce
from plm.spec.terms import Formula, columns_in, term_name


def check(formula: Formula, options: Options) -> None:
    if len(formula.groupings) > limits.GROUPINGS:
        raise LimitError(
            "too_many_terms", f"A model has at most {limits.GROUPINGS} absorbed and random effects."
        )
    enforce(formula, options, _error_rules, _estimator_rules, _group_rules, _instrument_rules)


def _error_rules(formula: Formula, options: Options) -> Iterator[Rule]:
    clusters, is_conley = options.cluster, options.cov == "conley"
    if isinstance(clusters, tuple):
        yield not 1 <= len(clusters) <= 4, "`cluster` takes 1 to 4 columns."
        yield len(set(clusters)) < len(clusters), "`cluster` names a column twice."
    for name in ("coordinates", "cutoff"):
        is_given = getattr(options, name) is not None
        yield is_conley and not is_given, f"`cov=conley` needs `{name}`."
        yield is_given and not is_conley, f"`{name}` needs `cov=conley`."
    yield (
        options.coordinates and len(set(options.coordinates)) < 2,
        "`coordinates` names a column twice.",
    )


def _estimator_rules(formula: Formula, options: Options) -> Iterator[Rule]:
    parts = {
        "absorbed effects": formula.absorbed,
        "random effects": formula.random,
        "instruments": formula.endogenous,
    }
    family = FAMILIES[options.family]
    refused = {
        f"penalty={options.penalty}": options.penalty != "none",
        "solver=gd": options.solver == "gd",
        "method=paper": options.method == "paper",
        "criterion=cv": options.criterion == "cv",
        f"family={family.name}": family.is_robust or not family.has_residuals,
    }
    for part, terms in parts.items():
        for option, is_given in refused.items():
            yield terms and is_given, f"`{option}` does not work with {part}."
    yield (
        formula.endogenous and not family.is_least_squares,
        f"`family={family.name}` does not work with instruments.",
    )
    yield formula.random and formula.endogenous, "Instruments do not work with random effects."


def _group_rules(formula: Formula, options: Options) -> Iterator[Rule]:
    yield (
        formula.absorbed and not formula.intercept,
        "Absorbed effects hold the intercept. Drop the `- 1` or `+ 0`.",
    )
    seen: dict[object, str] = {}
    for grouping in formula.groupings:
        name, key = quoted(grouping.name), (frozenset(grouping.categories), grouping.by)
        yield key in seen, f"{seen.get(key)} and {name} are effects of the same groups. Keep one."
        seen[key] = name
        yield (
            any(each.expression == formula.response.expression for each in grouping.variables),
            f"{quoted(formula.response.name)} is the response, so it cannot also be in {name}.",
        )
    yield (
        options.cov in ("hc2", "hc3") and len({each.categories for each in formula.groupings}) > 1,
        f"`cov={options.cov}` needs exact leverages, which effects of several groupings do not "
        "have. Use `cov=hc1`, or clusters.",
    )


def _instrument_rules(formula: Formula, options: Options) -> Iterator[Rule]:
    yield formula.endogenous and not formula.instruments, "`endogenous` needs `instruments`."
    yield formula.instruments and not formula.endogenous, "`instruments` needs `endogenous`."
    exogenous = formula.terms[: len(formula.terms) - len(formula.endogenous)]
    for term in formula.endogenous[: limits.ENDOGENOUS + 1]:
        name, own = quoted(term_name(term)), columns_in(term)
        for smooth in formula.smooths:
            yield (
                own <= columns_in((*smooth.variables, *filter(None, [smooth.by]))),
                f"{name} is endogenous, so it cannot be in {smooth.name}. Instruments are for "
                "linear terms.",
            )
        uses = {"a term": exogenous, "an instrument": formula.instruments}
        uses["absorbed"] = tuple(each.categories for each in formula.absorbed)
        for use, others in uses.items():
            other = next((term_name(each) for each in others if own <= columns_in(each)), None)
            yield (
                other is not None,
                f"{name} is endogenous, so {quoted(other)} is too, and cannot be {use}. Name it "
                "only as endogenous, with an instrument of its own.",
            )
    known = {frozenset(each) for each in exogenous}
    for term in formula.instruments:
        name = quoted(term_name(term))
        yield (
            frozenset(term) in known,
            f"{name} is both a term and an instrument. The terms are their own instruments.",
        )
        yield (
            any(each.expression == formula.response.expression for each in term),
            f"{name} is the response, so it cannot be an instrument.",
        )
