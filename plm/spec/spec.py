"""The specification: a formula and the options that go with it, checked against each other."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

from plm.columns import Need
from plm.errors import SpecError
from plm.families import Family
from plm.spec import panel_rules, rules
from plm.spec.declared import as_list, given
from plm.spec.formula import check_term_count, parse, smooth_from
from plm.spec.options import SHAPE_OPTIONS, Options, ShapeOptions, SmoothOptions
from plm.spec.syntax import check_length
from plm.spec.terms import Formula, Grouping, Smooth, Variable, column

_IN_FORMULA = ("formula", "y", "x", "z", "offset", "absorb", "endogenous", "instruments")


@dataclass(frozen=True)
class Spec:
    formula: Formula
    options: Options
    member: Family | None = None
    """For one of several quantile levels: that level's family."""

    @cached_property
    def family(self) -> Family:
        return self.member or rules.family_of(self.options)

    @property
    def members(self) -> list["Spec"]:
        """One for each fit that the model is made of."""
        families = () if self.member else self.family.members.values()
        return [replace(self, member=family) for family in families] or [self]

    @property
    def middle(self) -> int:
        """Which of the members gives the predictions."""
        return [member.family for member in self.members].index(self.family)

    @property
    def method(self) -> str:
        searched = self.options.criterion is not None or not self.formula.smooths
        if not searched and self._gains_from_shrinking and self.options.solver != "gd":
            return self.options.method or "reml"
        return self.options.method or ("select" if searched else self.family.default_method)

    @property
    def _gains_from_shrinking(self) -> bool:
        """`reml` is clearly the more accurate for a monotone curve, an interaction or a panel.

        A panel's curve with a stated `k` is wanted as a fixed basis.
        """
        smooths = self.formula.smooths
        nested = (a.by == b.by and a.margins < b.margins for a in smooths for b in smooths)
        is_panel = self.formula.groupings and not any(self.shape(each).k for each in smooths)
        return any(each.monotone for each in smooths) or any(nested) or bool(is_panel)

    @property
    def curve_holds_level(self) -> bool:
        """The article's recipe has no intercept: its curve stands in for one."""
        return self.method == "paper"

    @property
    def has_intercept(self) -> bool:
        return self.formula.intercept and not self.curve_holds_level

    @property
    def is_penalised(self) -> bool:
        return self.options.penalty != "none"

    @property
    def l1_ratio(self) -> float:
        stated = 0.5 if self.options.l1_ratio is None else self.options.l1_ratio
        return {"ridge": 0.0, "lasso": 1.0}.get(self.options.penalty, stated)

    @property
    def trusts_variance(self) -> bool:
        """The errors are taken to be independent, with the family's variance."""
        return self.options.cov == "classical"

    @property
    def chooses_covariance(self) -> bool:
        """The design and the residuals decide which errors are given."""
        return self.options.cov == "auto"

    @property
    def descends(self) -> bool:
        return self.options.solver == "gd"

    @property
    def is_ordered(self) -> bool:
        """The rows follow each other in time: by `time`, or else by position."""
        return self.time is not None or self.options.cov == "hac"

    def for_columns(
        self, names: Callable[[], Iterable[str]], also_taken: Iterable[str | None] = ()
    ) -> "Spec":
        """With the table's `names` in place of a `.`, less those that have another role."""
        if not (formula := self.formula).has_dot:
            return self
        others = replace(
            formula,
            terms=formula.endogenous,
            smooths=tuple(replace(smooth, by=None) for smooth in formula.smooths),
            random=tuple(replace(effect, by=None) for effect in formula.random),
        )
        taken = {*Spec(others, self.options).needs, *also_taken}
        known = tuple(dict.fromkeys(map(str, names())))
        dot = tuple(name for name in known if name and name not in taken)
        return _checked(parse(self.options.formula, dot, known), self.options)

    def with_free_curves(self) -> "Spec":
        """The same terms under `reml`, with nothing said of the curves' shapes."""
        smooths = tuple(replace(smooth, own=ShapeOptions()) for smooth in self.formula.smooths)
        reset = dict.fromkeys([*SHAPE_OPTIONS, "criterion"]) | {"method": "reml"}
        options = self.options.model_copy(update=reset)
        return replace(self, formula=replace(self.formula, smooths=smooths), options=options)

    @cached_property
    def response(self) -> Variable:
        return replace(
            self.formula.response, need="category" if self.family.has_classes else "number"
        )

    @cached_property
    def weights(self) -> Variable | None:
        return _named(self.options.trials or self.options.weights, "number")

    @cached_property
    def clusters(self) -> list[Variable]:
        return [column(name, "category") for name in as_list(self.options.cluster)]

    @property
    def cluster(self) -> Variable | None:
        """The first of `clusters`. Folds and the search heed that one."""
        return next(iter(self.clusters), None)

    def clustered_by(self, name: str | None) -> "Spec":
        return (
            replace(self, options=self.options.model_copy(update={"cluster": name}))
            if name
            else self
        )

    @cached_property
    def coordinates(self) -> list[Variable]:
        return [column(name, "number") for name in self.options.coordinates or ()]

    @property
    def first_stage(self) -> "Spec":
        """With the instruments as terms, in place of the endogenous ones."""
        terms = self.formula.exogenous + self.formula.instruments
        return replace(self, formula=replace(self.formula, terms=terms, endogenous=()))

    @cached_property
    def coded(self) -> list[Variable]:
        """The variables of terms and instruments, where each level of a category gets a column."""
        terms = (*self.formula.terms, *self.formula.instruments)
        return [*chain(*terms), *(smooth.by for smooth in self.formula.smooths if smooth.by)]

    @cached_property
    def ids(self) -> list[Variable]:
        """The categories of clusters and groups."""
        return [*self.clusters, *chain(*(each.categories for each in self.formula.groupings))]

    @property
    def open_ended(self) -> tuple[str, ...]:
        """The keys of categories that only random effects use, which may have new levels."""
        closed = {*self.coded, *chain(*(each.categories for each in self.formula.absorbed))}
        random = chain(*(each.categories for each in self.formula.random))
        return tuple(dict.fromkeys(each.key for each in random if each not in closed))

    @cached_property
    def time(self) -> Variable | None:
        return _named(self.options.time, "quantity")

    @cached_property
    def predictors(self) -> list[Variable]:
        """The variables that a prediction needs."""
        found = [variable for term in self.formula.terms for variable in term]
        for smooth in self.formula.smooths:
            found += [*smooth.variables, *([smooth.by] if smooth.by else [])]
        found += [variable for each in self.formula.groupings for variable in each.variables]
        return list(dict.fromkeys([*found, *self.formula.offsets]))

    @cached_property
    def variables(self) -> list[Variable]:
        """The variables that a fit needs."""
        others = filter(None, (self.weights, *self.clusters, self.time, *self.coordinates))
        instruments = [variable for term in self.formula.instruments for variable in term]
        return list(dict.fromkeys([self.response, *self.predictors, *instruments, *others]))

    @property
    def needs(self) -> dict[str, Need]:
        return needs_of(self.variables)

    @property
    def settings(self) -> dict[str, Any]:
        """The options that, with the formula's text, give this specification again."""
        stated = given(self.options)
        if len(self.clusters) == 1:  # A form or a query gives even one column as a list.
            stated["cluster"] = self.clusters[0].name
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in stated.items()
            if name not in _IN_FORMULA
        }

    def shape(self, smooth: Smooth) -> ShapeOptions:
        """A smooth's own options, and those of the model that it inherits."""
        return ShapeOptions(**rules.inherited(self.options, smooth), **given(smooth.own))


def specify(formula: str | None = None, **values: Any) -> Spec:
    """Check a formula, or `y`, `x` and `z`, with any other options."""
    options = Options(formula=formula, **values)
    return _checked(_formula_of(options), options)


def _checked(formula: Formula, options: Options) -> Spec:
    terms = _with_panel_options(formula, options)
    if options.offset is not None:
        terms = replace(terms, offsets=(*terms.offsets, column(options.offset, "number")))
    check_length(str(terms))
    panel_rules.check(terms, options)
    rules.check(terms, options)
    return Spec(terms, options)


def needs_of(variables: Iterable[Variable]) -> dict[str, Need]:
    """What a reader of files should make of each column. Labels can still be read as numbers."""
    order: list[Need] = ["any", "quantity", "number", "category"]
    needs: dict[str, Need] = {}
    for variable in variables:
        need = variable.need if variable.is_plain else "quantity"
        for name in variable.quantities:
            needs[name] = max(needs.get(name, need), need, key=order.index)
        needs |= {each.name: "category" for each in variable.tested}
    return needs


def _named(name: str | None, need: Need) -> Variable | None:
    return None if name is None else column(name, need)


def _with_panel_options(formula: Formula, options: Options) -> Formula:
    absorb, endogenous, instruments = (
        dict.fromkeys(as_list(names))
        for names in (options.absorb, options.endogenous, options.instruments)
    )
    check_term_count(len(absorb) + len(endogenous) + len(instruments))
    if (absorb and formula.absorbed) or ((endogenous or instruments) and formula.endogenous):
        raise SpecError(
            "conflicting_options",
            "Give absorbed effects and instruments after `|` in the formula, or as `absorb`, "
            "`endogenous` and `instruments`; not both.",
        )
    if absorb:
        groupings = tuple(Grouping((column(name, "category"),)) for name in absorb)
        formula = replace(formula, absorbed=groupings)
    if not (endogenous or instruments):
        return formula
    own, others = (tuple((column(n, "any"),) for n in names) for names in (endogenous, instruments))
    terms = tuple(term for term in formula.terms if term not in own) + own
    return replace(formula, terms=terms, endogenous=own, instruments=others)


def _formula_of(options: Options) -> Formula:
    if options.formula is not None:
        if options.y is not None or options.x or options.z:
            raise SpecError("conflicting_options", "Give `formula`, or `y`, `x` and `z`; not both.")
        return parse(options.formula)
    if options.y is None:
        raise SpecError(
            "missing_option",
            "Name the response with `y`, or give a `formula` such as `y ~ a + s(t)`.",
        )
    check_term_count(len(as_list(options.x)) + len(as_list(options.z)))
    terms = tuple((column(name, "any"),) for name in dict.fromkeys(as_list(options.x)))
    smooths = []
    for item in as_list(options.z):
        own = SmoothOptions(name=item) if isinstance(item, str) else item
        smooths.append(smooth_from(own, tuple(column(n, "quantity") for n in as_list(own.name))))
    return Formula(column(options.y, "any"), terms, tuple(smooths))
