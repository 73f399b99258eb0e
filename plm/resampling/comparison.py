"""Several models scored on the same folds."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from plm import limits
from plm.columns import Need
from plm.data.loading import load
from plm.data.source import Source, Table
from plm.errors import LimitError, PlmError, SpecError, quoted
from plm.estimators.set_up import set_up
from plm.resampling.held_out import held_out, make_folds
from plm.results import CandidateResult, Comparison
from plm.spec.options import SHAPE_OPTIONS, FoldOptions
from plm.spec.spec import Spec, needs_of, specify
from plm.spec.terms import Variable, column

_TERMS = ("formula", "y", "x", "z")
_SMOOTHING = SHAPE_OPTIONS | {"method", "criterion"}


@dataclass(frozen=True)
class ComparisonPlan:
    candidates: dict[str, Spec]
    folding: FoldOptions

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
    specs = (
        _usual_candidates(specify(**base))
        if candidates is None
        else _stated_candidates(base, candidates)
    )
    first, *others = specs.values()
    if first.options.cv or any(spec.options.cv for spec in others):
        raise SpecError("conflicting_options", "A comparison takes `folds` in place of `cv`.")
    if any(spec.options.keep_sample for spec in specs.values()):
        raise SpecError("conflicting_options", "A comparison keeps no model. Drop `keep_sample`.")
    if any(_scored_on(spec) != _scored_on(first) for spec in others):
        raise SpecError(
            "conflicting_options",
            "Candidates must share the response, `weights`, `trials`, `quantile`, `time` and "
            "`seed`, and be all classifiers or none.",
        )
    return ComparisonPlan(specs, folding)


def _scored_on(spec: Spec) -> object:
    levels = [member.family.level for member in spec.members]
    return spec.response, spec.weights, spec.time, spec.options.seed, spec.options.trials, levels


def _usual_candidates(spec: Spec) -> dict[str, Spec]:
    formula, settings = spec.formula, spec.settings
    straight = [
        (z, smooth.by) if smooth.by else (z,)
        for smooth in formula.smooths
        for z in smooth.variables
    ]
    groups = [(smooth.by,) for smooth in formula.smooths if smooth.by]
    linear = replace(formula, terms=(*formula.terms, *groups, *straight), smooths=())

    def without(*names: str) -> dict[str, Any]:
        return {name: value for name, value in settings.items() if name not in names}

    specs = {"linear": specify(str(linear), **without(*_SMOOTHING))}
    method = spec.method if spec.curve_holds_level else "select"
    for name, options in {
        "rbf": {**settings, "method": method, "basis": "rbf"},
        "bspline": {**without("m0", "sigma"), "method": method, "basis": "bspline"},
        "reml": {**without("criterion"), "method": "reml"},
    }.items():
        with suppress(SpecError):  # This model has no such form: a surface has no B-spline, say.
            specs |= {name: specify(str(formula), **options)} if formula.smooths else {}
    return specs


def _stated_candidates(
    base: dict[str, Any], candidates: Sequence[Mapping[str, Any]]
) -> dict[str, Spec]:
    if not 1 <= len(candidates) <= limits.CANDIDATES:
        raise LimitError(
            "too_many_candidates", f"`candidates` takes 1 to {limits.CANDIDATES} items."
        )
    specs: dict[str, Spec] = {}
    for candidate in candidates:
        if not isinstance(candidate, Mapping):
            raise SpecError("invalid_option", "Each candidate is an object of options.")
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
        try:
            specs[f"{name} ({len(specs) + 1})" if name in specs else name] = specify(
                **{**inherited, **overrides}
            )
        except PlmError as error:
            raise type(error)(error.code, f"Candidate {quoted(name)}: {error.message}") from None
    return specs


@np.errstate(all="ignore")
def compare(
    data: Table | Source, formula: str | ComparisonPlan | None = None, **options: Any
) -> Comparison:
    """Score candidates on the same folds. Takes a plan, or what `plan_comparison` takes."""
    plan = formula if isinstance(formula, ComparisonPlan) else plan_comparison(formula, **options)
    specs = list(plan.candidates.values())
    schema, rows = load(data, specs, plan.variables, group=plan.group)
    folds = make_folds(rows, specs[0], schema, plan.folding, plan.group)
    for spec in specs:
        # Folds forgive what only they lack, so faults of the whole table are found here.
        set_up(spec, schema, folds.only(range(folds.assign.folds)))
    found = held_out(specs, schema, folds, plan.folding.rolling)
    means, count = found.scores.mean(axis=1), found.scores.shape[1]
    best = int(means.argmin())
    results = []
    for name, mean, scores in zip(plan.candidates, means.tolist(), found.scores, strict=True):
        differences = scores - found.scores[best]
        own: dict[str, Any] = {found.metric: mean, f"fold_{found.metric}": scores.tolist()}
        error = float(differences.std(ddof=1) / np.sqrt(count))
        results.append(
            CandidateResult(
                name=name, **own, difference=float(differences.mean()), difference_std_error=error
            )
        )
    return Comparison(
        found.metric,
        results[best].name,
        count,
        found.n,
        found.n_skipped,
        results,
    )
