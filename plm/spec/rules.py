"""Options that make no sense together. Each is refused; none is ignored."""

from collections.abc import Callable, Iterator
from typing import Any

from plm import limits
from plm.errors import LimitError, SpecError, quoted
from plm.families import FAMILIES, Family
from plm.spec.declared import as_list, given
from plm.spec.options import SHAPE_OPTIONS, Options, ShapeOptions
from plm.spec.terms import Formula, Smooth

_SIZE, _WIDTH = {"k", "k_min", "k_max"}, {"m0", "sigma"}
_OWNERS = {option: family for family in FAMILIES.values() for option in family.options}

Rule = tuple[object, str]
"""Something that is true when the rule is broken, and what to tell the caller."""


def check(formula: Formula, options: Options) -> None:
    if len(formula.smooths) > limits.CURVES:
        raise LimitError("too_many_smooths", f"A model has at most {limits.CURVES} smooths.")
    enforce(formula, options, _parameter_rules)
    if options.quantile is not None:
        levels = as_list(options.quantile)
        if not all(0.001 <= level <= 0.999 for level in levels):
            raise SpecError("invalid_option", "`quantile` must be between 0.001 and 0.999.")
        if not 1 <= len(set(levels)) == len(levels) <= limits.QUANTILES:
            raise SpecError(
                "invalid_option", f"`quantile` takes 1 to {limits.QUANTILES} different levels."
            )
    enforce(
        formula, options, _term_rules, _smooth_rules, _method_rules, _family_rules, _solver_rules
    )


def enforce(
    formula: Formula, options: Options, *sets: Callable[[Formula, Options], Iterator[Rule]]
) -> None:
    for rules in sets:
        for broken, message in rules(formula, options):
            if broken:
                raise SpecError("conflicting_options", message)


def family_of(options: Options) -> Family:
    """The family, with those of its parameters that the options give."""
    family, stated = FAMILIES[options.family], given(options)
    return family.given(**{name: stated[name] for name in family.options if name in stated})


def inherited(options: Options, smooth: Smooth) -> dict[str, Any]:
    """The model's shape options that a smooth can use, and does not override."""
    own = {*given(smooth.own)}
    overridden = own.union(*(group for group in (_SIZE, _WIDTH) if group & own))
    basis = smooth.own.basis or (None if smooth.is_joint else options.basis)
    return {
        name: value
        for name, value in _shape_options(options).items()
        if name not in overridden and not _misfit(name, value, smooth, basis)
    }


def _shape_options(options: ShapeOptions) -> dict[str, Any]:
    return {name: value for name, value in given(options).items() if name in SHAPE_OPTIONS}


def _misfit(name: str, value: object, smooth: Smooth, basis: str | None) -> str | None:
    """The kind of smooth to which an option does not apply, if this smooth is of that kind."""
    if name in _WIDTH and basis == "bspline":
        return "a B-spline"
    if smooth.is_joint and (
        name == "z_range" or value in ("bspline", "equispaced", "quantile", "linear")
    ):
        return "a smooth of several variables"
    if smooth.is_joint and smooth.period:
        has_centres = name in _WIDTH or value in ("rbf", "kmeans", "random")
        return "a cyclic surface" if has_centres else None
    if smooth.period and (
        name in ("z_range", "extrapolation") or value in ("quantile", "kmeans", "random")
    ):
        return "a cyclic smooth"
    return None


def _parameter_rules(formula: Formula, options: Options) -> Iterator[Rule]:
    for name in filter(_OWNERS.__contains__, given(options)):
        owner = _OWNERS[name]
        yield owner is not FAMILIES[options.family], f"`{name}` needs `family={owner.name}`."
    yield (
        options.trials is not None and options.weights is not None,
        "`trials` already weighs the rows, so takes no `weights`. Give shares, and the product "
        "of the two as `trials`.",
    )
    yield (
        options.trials in formula.response.columns and formula.response.is_plain,
        "`trials` cannot be the response's own column.",
    )


def _term_rules(formula: Formula, options: Options) -> Iterator[Rule]:
    right = [variable for term in formula.terms for variable in term]
    right += [variable for smooth in formula.smooths for variable in smooth.variables]
    response = formula.response
    yield (
        any(variable.expression == response.expression for variable in right),
        f"{quoted(response.name)} is the response, so it cannot also be a term.",
    )
    yield not right and not formula.intercept, "The model has no terms and no intercept."
    smooths = [(smooth.margins, smooth.by) for smooth in formula.smooths]
    yield len(set(smooths)) < len(smooths), "The same smooth is given twice."
    yield options.cov == "cluster" and options.cluster is None, "`cov=cluster` needs `cluster`."
    yield (
        options.cluster is not None and options.cov not in ("auto", "cluster"),
        "`cluster` needs `cov=auto` or `cov=cluster`.",
    )
    yield options.lags is not None and options.cov != "hac", "`lags` needs `cov=hac`."


def _smooth_rules(formula: Formula, options: Options) -> Iterator[Rule]:
    yield from _shape_rules(options)
    used = {name for smooth in formula.smooths for name in inherited(options, smooth)}
    for name, value in _shape_options(options).items():
        yield not formula.smooths, f"`{name}` applies to a smooth, and the model has none."
        kinds = (_misfit(name, value, s, s.own.basis or options.basis) for s in formula.smooths)
        kind = next(filter(None, kinds), "any smooth: each sets its own")
        yield name not in used, f"`{name}={value}` does not apply to {kind}."
    for smooth in formula.smooths:
        yield from _shape_rules(smooth.own)
        if smooth.monotone:
            yield smooth.is_joint, "`monotone` needs a smooth of one variable."
            yield smooth.period, "A cycle comes back to where it began, so cannot be `monotone`."
            yield options.method == "paper", "`method=paper` takes no `monotone` curve."
            yield options.penalty != "none", "A `penalty` does not go with a `monotone` curve."
            yield options.solver == "gd", "`solver=gd` cannot keep a curve `monotone`."
        yield (
            smooth.is_joint and isinstance(smooth.period, float),
            "`period` takes one item for each variable, as in s(hour, temp, period=[24, null]).",
        )
        side = smooth.own.grid_size or options.grid_size or 0
        yield (
            side ** len(smooth.variables) > limits.CURVE_POINTS,
            "`grid_size` counts the points on each side, and a grid has at most "
            f"{limits.CURVE_POINTS:,}.",
        )
        basis = smooth.own.basis or inherited(options, smooth).get("basis")
        for name, value in _shape_options(smooth.own).items():
            misfit = _misfit(name, value, smooth, basis)
            yield misfit, f"`{name}={value}` does not apply to {misfit}."


def _shape_rules(shape: ShapeOptions) -> Iterator[Rule]:
    ranged = shape.k_min is not None or shape.k_max is not None
    yield shape.k and ranged, "Give a fixed `k`, or `k_min` and `k_max`; not both."
    yield shape.k_max and (shape.k_min or 0) > shape.k_max, "`k_min` is above `k_max`."
    yield shape.m0 is not None and shape.sigma, "Give the width by `m0` or by `sigma`; not both."
    if shape.m0 is not None:
        widths = as_list(shape.m0)
        yield not 1 <= len(widths) <= 20, "`m0` takes 1 to 20 values."
        yield not all(0.01 <= m0 <= 1000 for m0 in widths), "`m0` must be between 0.01 and 1000."
    if shape.z_range:
        low, high = shape.z_range
        yield not -1e60 < low < high < 1e60, "`z_range` is a low end and then a higher end."


def _method_rules(formula: Formula, options: Options) -> Iterator[Rule]:
    smooths, family = formula.smooths, family_of(options)
    yield options.criterion and not smooths, "`criterion` chooses a smooth, and the model has none."
    yield (
        options.criterion and options.method == "reml",
        "`reml` chooses by restricted likelihood. Drop `criterion`, or use `method=select`.",
    )
    yield (
        options.criterion == "cv" and not family.is_least_squares,
        "`criterion=cv` needs `family=gaussian`.",
    )
    yield (
        options.keep_sample and not family.has_residuals,
        f"`keep_sample` keeps residuals, and `family={options.family}` has none.",
    )
    if options.method == "paper":
        plain = len(smooths) == 1 and not (
            smooths[0].is_joint or smooths[0].by or smooths[0].period
        )
        yield not plain, "`method=paper` takes exactly one plain smooth of one variable."
        yield not family.is_least_squares, "`method=paper` needs `family=gaussian`."
        yield options.penalty != "none", "`method=paper` takes no `penalty`."


def _family_rules(formula: Formula, options: Options) -> Iterator[Rule]:
    family = family_of(options)
    named = f"`family={family.name}`"
    if family.has_classes:
        yield (
            formula.response.need == "number",
            f"{named} needs a plain column of labels, or a comparison, as response.",
        )
        yield formula.response.reference, "Put the reference class first in `levels`, not in `ref`."
    else:
        yield options.levels, f"`levels` orders a classifier's labels, and {named} has none."
        yield (
            formula.response.need == "category",
            "A category as response needs `family` binomial, ordinal, multinomial or lda.",
        )
    if not family.has_residuals:
        yield formula.offsets, f"{named} takes no offset."
        yield options.penalty != "none", f"{named} takes no `penalty`."
        yield options.cov in ("hc2", "hc3"), f"{named} has no leverages. Use `cov=hc0` or `hc1`."
        yield not formula.intercept, f"{named} needs the intercept."
    if not family.has_likelihood:
        yield formula.smooths, f"{named} takes linear terms only. Try `family=multinomial`."
        yield (
            options.cov not in ("auto", "classical"),
            f"{named} gives no standard errors, so takes no `cov`.",
        )


def _solver_rules(formula: Formula, options: Options) -> Iterator[Rule]:
    penalised, descends = options.penalty != "none", options.solver == "gd"
    yield options.alpha and not penalised, "`alpha` needs a `penalty`."
    yield (
        options.l1_ratio is not None and options.penalty != "elasticnet",
        "`l1_ratio` needs `penalty=elasticnet`.",
    )
    yield options.scale and not (penalised or descends), "`scale` needs a `penalty` or `solver=gd`."
    yield options.learning_rate and not descends, "`learning_rate` needs `solver=gd`."
    yield options.max_iter and not descends, "`max_iter` needs `solver=gd`."
    if penalised:
        yield not formula.terms, "A `penalty` acts on linear terms, and the model has none."
        yield (
            options.cov not in ("auto", "classical"),
            "A penalised fit has no standard errors, so takes no `cov`.",
        )
    if descends:
        yield not family_of(options).is_least_squares, "`solver=gd` needs `family=gaussian`."
        yield penalised, "`solver=gd` takes no `penalty`."
        yield options.method == "reml", "`solver=gd` minimises plain RSS. Use `method=select`."
