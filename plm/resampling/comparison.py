"""Several models scored on the same folds."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from plm import limits
from plm.columns import Need
from plm.data.loading import load, names_in
from plm.data.rows import Rows
from plm.data.source import Source, Table
from plm.errors import FitError, LimitError, PlmError, SpecError, quoted
from plm.estimators.set_up import set_up
from plm.resampling.held_out import Entrant, held_out
from plm.resampling.splits import make_folds
from plm.results import CandidateResult, Comparison
from plm.spec.options import SHAPE_OPTIONS, FoldOptions
from plm.spec.spec import Spec, needs_of, specify
from plm.spec.terms import Term, Variable, column, columns_in

_TERMS = ("formula", "y", "x", "z")
_SMOOTHING = SHAPE_OPTIONS | {"method", "criterion"}


@dataclass(frozen=True)
class ComparisonPlan:
    candidates: dict[str, Spec]
    folding: FoldOptions
    are_usual: bool = False
    """The one candidate is the caller's model, from which the usual ones are yet to be made."""
    lines: tuple[Term, ...] = ()
    """The terms that stand for the smooths in the usual candidate `linear`."""

    def for_columns(self, names: Callable[[], Iterable[str]]) -> "ComparisonPlan":
        """With the table's `names` in place of any `.`."""
        known, taken = cache(lambda: list(names())), [self.folding.group]
        specs = {name: spec.for_columns(known, taken) for name, spec in self.candidates.items()}
        if not self.are_usual:
            return replace(self, candidates=specs)
        lines = _lines(specs[""])
        return ComparisonPlan(_usual_candidates(specs[""], lines), self.folding, lines=lines)

    @property
    def group(self) -> Variable | None:
        return None if self.folding.group is None else column(self.folding.group, "category")

    @property
    def variables(self) -> list[Variable]:
        found = [variable for spec in self.candidates.values() for variable in spec.variables]
        return list(dict.fromkeys(found + ([self.group] if self.group else [])))

    @property
    def needs(self) -> dict[str, Need]:
        return needs_of(self.variables)


def plan_comparison(
    formula: str | None = None,
    candidates: Sequence[Mapping[str, Any]] | None = None,
    **options: Any,
) -> ComparisonPlan:
    """Check `fit`'s options, those of `FoldOptions`, and each candidate's overrides."""
    folding = FoldOptions(**{name: options.pop(name, None) for name in FoldOptions.model_fields})
    if bool(folding.group) + folding.rolling + (folding.shuffle is not None) > 1 and not (
        folding.rolling and folding.shuffle is False and not folding.group
    ):
        raise SpecError("conflicting_options", "Give only one of `shuffle`, `group` and `rolling`.")
    base = {"formula": formula, **options}
    specs = {"": specify(**base)} if candidates is None else _stated_candidates(base, candidates)
    first, *others = specs.values()
    if any(spec.options.cv for spec in specs.values()):
        raise SpecError("conflicting_options", "A comparison takes `folds` in place of `cv`.")
    if any(spec.options.keep_sample for spec in specs.values()):
        raise SpecError("conflicting_options", "A comparison keeps no model. Drop `keep_sample`.")
    if any(_scored_on(spec) != _scored_on(first) for spec in others):
        raise SpecError(
            "conflicting_options",
            "Candidates must share the response, `weights`, `trials`, `quantile`, `time` and "
            "`seed`, and be all classifiers or none.",
        )
    if len({spec.cluster for spec in specs.values()} - {None}) > 1 and not folding.group:
        raise SpecError(
            "conflicting_options",
            "The candidates differ in `cluster`. Give `group`, to say which rows stay together.",
        )
    plan = ComparisonPlan(specs, folding, are_usual=candidates is None)
    return plan if any(spec.formula.has_dot for spec in specs.values()) else plan.for_columns(list)


def _scored_on(spec: Spec) -> object:
    levels = [member.family.level for member in spec.members]
    return spec.response, spec.weights, spec.time, spec.options.seed, spec.options.trials, levels


def _labelling(spec: Spec) -> object:
    """What settles the order of a classifier's labels."""
    return spec.options.levels, spec.family.is_ordered


def _lines(spec: Spec) -> tuple[Term, ...]:
    """Each smooth as straight lines, but for those that are already terms or instruments."""
    formula = spec.formula
    stated = {v.expression: v for term in formula.terms for v in term if v.need != "category"}
    lines: list[Term] = [(smooth.by,) for smooth in formula.smooths if smooth.by]
    for smooth in formula.smooths:
        by = [smooth.by] if smooth.by else []
        lines += [
            tuple(dict.fromkeys([stated.get(z.expression, z), *by])) for z in smooth.variables
        ]
    terms, instruments = [*map(set, formula.terms)], [*map(columns_in, formula.instruments)]
    new = (line for line in lines if set(line) not in terms and columns_in(line) not in instruments)
    return tuple(sorted(dict.fromkeys(new), key=len))


def _usual_candidates(spec: Spec, lines: tuple[Term, ...]) -> dict[str, Spec]:
    formula, settings = spec.formula, spec.settings
    linear = replace(formula, terms=(*formula.exogenous, *lines, *formula.endogenous), smooths=())

    def without(*names: str) -> dict[str, Any]:
        return {name: value for name, value in settings.items() if name not in names}

    specs = {"linear": Spec(linear, spec.options.model_copy(update=dict.fromkeys(_SMOOTHING)))}
    method = spec.method if spec.curve_holds_level else "select"
    of_basis = ("basis", "m0", "sigma")
    descent = ("solver", "learning_rate", "max_iter", *["scale"] * (not spec.is_penalised))
    smooths = formula.smooths
    forms = {
        "rbf": ({**without("basis"), "method": method}, ("basis",)),
        "bspline": ({**without(*of_basis), "method": method, "basis": "bspline"}, of_basis),
        "reml": ({**without("criterion", *descent), "method": "reml"}, ()),
    }
    if all(smooth.is_joint for smooth in smooths):
        del forms["bspline"]  # A surface has no B-spline.
    for name, (options, overruled) in forms.items() if smooths else ():
        reset = dict.fromkeys(overruled)
        own = tuple(
            s if s.is_joint else replace(s, own=s.own.model_copy(update=reset)) for s in smooths
        )
        with _blamed_on(name):
            specs[name] = specify(str(replace(formula, smooths=own)), **options)
    return specs


@contextmanager
def _blamed_on(candidate: str) -> Iterator[None]:
    try:
        yield
    except PlmError as error:
        raise type(error)(error.code, f"Candidate {quoted(candidate)}: {error.message}") from None


def _stated_candidates(
    base: dict[str, Any], candidates: Sequence[Mapping[str, Any]]
) -> dict[str, Spec]:
    if not 1 <= len(candidates) <= limits.CANDIDATES:
        raise LimitError(
            "too_many_candidates", f"`candidates` takes 1 to {limits.CANDIDATES} items."
        )
    if not all(isinstance(candidate, Mapping) for candidate in candidates):
        raise SpecError("invalid_option", "Each candidate is an object of options.")
    specs: dict[str, Spec] = {}
    stated = {str(candidate["name"]) for candidate in candidates if candidate.get("name")}
    for candidate in candidates:
        overrides = {key: value for key, value in candidate.items() if key != "name"}
        name = str(
            candidate.get("name")
            or ", ".join(f"{key}={value}" for key, value in overrides.items())
            or "default"
        )
        if name in specs and candidate.get("name"):
            raise SpecError("conflicting_options", f"Two candidates are called {quoted(name)}.")
        inherited = {
            key: value
            for key, value in base.items()
            if not (overrides.get("formula") and key in _TERMS)
        }
        while name in specs or (name in stated and not candidate.get("name")):
            name += f" ({len(specs) + 1})"
        with _blamed_on(name):
            specs[name] = specify(**{**inherited, **overrides})
    return specs


def _checked(entrant: Entrant, rows: Rows, lines: tuple[Term, ...]) -> Entrant:
    """Refuse what the whole table cannot fit, which folds would forgive.

    The caller did not write `lines`, so one that the other terms already hold is left out.
    """

    def without(dropped: Sequence[Term]) -> Entrant:
        formula = entrant.spec.formula
        terms = tuple(term for term in formula.terms if term not in dropped)
        spec = replace(entrant.spec, formula=replace(formula, terms=terms))
        set_up(spec, entrant.schema, entrant.read(rows))
        return replace(entrant, spec=spec)

    if lines:
        with suppress(FitError):
            return without(())
    dropped = lines
    for line in lines:
        with suppress(FitError):
            without(others := tuple(each for each in dropped if each != line))
            dropped = others
    return without(dropped)


@np.errstate(all="ignore")
def compare(
    data: Table | Source, formula: str | ComparisonPlan | None = None, **options: Any
) -> Comparison:
    """Score candidates on the same folds. Takes a plan, or what `plan_comparison` takes.

    The folds' fits share rows, so a mean difference has the variance s²(1/J + n_test/n_train)
    over J folds, and not s²/J (Nadeau and Bengio, 2003).
    """
    plan = formula if isinstance(formula, ComparisonPlan) else plan_comparison(formula, **options)
    plan = plan.for_columns(partial(names_in, data))
    specs = list(plan.candidates.values())
    schema, rows = load(data, specs, plan.variables, group=plan.group)
    folds = make_folds(rows, specs, schema, plan.folding, plan.group)
    schemas = {_labelling(specs[0]): schema}
    for spec in specs:
        if _labelling(spec) not in schemas:
            schemas[_labelling(spec)] = load(
                data, [spec, *specs], plan.variables, group=plan.group
            )[0]
    entrants, whole = [], folds.only(range(folds.assign.folds))
    for name, spec in plan.candidates.items():
        with _blamed_on(name):
            entrant = Entrant.of(spec, schemas[_labelling(spec)], schema)
            entrants.append(_checked(entrant, whole, plan.lines if name == "linear" else ()))
    found = held_out(entrants, folds, plan.folding.rolling)
    means, count = found.scores.mean(axis=1), found.scores.shape[1]
    best = int(means.argmin())
    results = []
    for name, mean, scores in zip(plan.candidates, means.tolist(), found.scores, strict=True):
        differences = scores - found.scores[best]
        own: dict[str, Any] = {found.metric: mean, f"fold_{found.metric}": scores.tolist()}
        error = float(differences.std(ddof=1) * np.sqrt(1 / count + found.overlap))
        results.append(
            CandidateResult(
                name=name, **own, difference=float(differences.mean()), difference_std_error=error
            )
        )
    return Comparison(found.metric, results[best].name, count, found.n, found.n_skipped, results)
