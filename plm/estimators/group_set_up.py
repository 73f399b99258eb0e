"""Before a fit with effects of groups: the rows that inform it, a start, and absorbed columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from plm import limits
from plm.arrays import Bools, Floats, Ints
from plm.cross_products.level_equations import LevelEquations
from plm.data.changed import changed
from plm.data.rows import Frame, Rows
from plm.data.schema import Schema
from plm.errors import DataError, FitError, LimitError, listed, quoted
from plm.estimators.grouped import GroupedLikelihood, GroupedWorkingModel
from plm.estimators.problem import Problem
from plm.estimators.working import Likelihood
from plm.linalg import Cholesky
from plm.results import Note
from plm.spec.spec import Spec
from plm.spec.terms import Grouping, term_name
from plm.terms.coding import Seen
from plm.terms.extents import extent_by_cell
from plm.terms.groups import GroupEffects, by_categories, factor_of
from plm.terms.layout import Layout, Predictor
from plm.terms.linear import Factor

_MOST_TRIMS = 100
_ABSORBED = 1e-9
"""The least share of a column's sum of squares that the effects and earlier columns may leave."""
_PER_CURVE = 30


@dataclass(frozen=True)
class Trimmed:
    rows: Rows
    seen: tuple[Seen, ...] = ()
    """For each absorbed factor."""
    dropped: int = 0


def trim(spec: Spec, schema: Schema, rows: Rows) -> Trimmed:
    """Without the rows that an absorbed effect would fit exactly, as in fixest.

    Those are alone in their level, or in a level whose responses are all at a bound, such as 0.
    """
    _check_levels(spec, schema)
    factors = [factor_of(grouping, schema) for grouping in spec.formula.absorbed]
    if not factors:
        return Trimmed(rows)
    family, counts = spec.family, []
    response = None if family.is_least_squares else spec.response.key
    seen: tuple[Seen, ...] = ()
    for _ in range(_MOST_TRIMS):
        if (sums := rows.total(partial(_count_levels, factors, seen, response))) is None:
            return Trimmed(rows)
        counts.append(int(sums[0][0].sum()))
        useful = [
            (own[0] > 1) & np.isfinite(family.link(own[-1] / np.maximum(own[0], 1))) for own in sums
        ]
        seen = tuple(map(Seen, factors, (each.astype(np.intp) for each in useful)))
        if not any(own[0][~each].any() for own, each in zip(sums, useful, strict=True)):
            break
    if not counts[-1]:
        raise DataError(
            "too_few_rows",
            f"The effects of {_absorbed(spec)} would fit every row exactly: each row is alone in "
            "a level, or in one whose response never varies. Absorb coarser groups.",
        )
    if len(counts) == 1:
        return Trimmed(rows, seen)
    name = hash(tuple(each.flags.tobytes() for each in seen))
    return Trimmed(changed(rows, partial(_informative, seen, name)), seen, counts[0] - counts[-1])


def _known(seen: Sequence[Seen], frame: Frame) -> Ints:
    return np.flatnonzero(np.all([each.on(frame.values) for each in seen], axis=0))


def _informative(seen: Sequence[Seen], name: int, part: Frame) -> Frame:
    """Kept on the part, so that a table in memory is trimmed only once."""
    kept: dict[Any, Any] = part.splits
    if kept.get("trimmed for") != name:
        kept |= {"trimmed for": name, "trimmed": part.take(_known(seen, part))}
    trimmed: Frame = kept["trimmed"]
    return trimmed


def _count_levels(
    factors: Sequence[Factor], seen: Sequence[Seen], response: str | None, frame: Frame
) -> tuple[Floats, ...]:
    frame = frame.take(_known(seen, frame)) if seen else frame
    summed = [None, frame.values[response]] if response else [None]
    return tuple(_by_level(factor, frame, summed) for factor in factors)


def _by_level(factor: Factor, frame: Frame, columns: Sequence[Any]) -> Floats:
    cells = factor.cells(frame.values)
    return np.array([np.bincount(cells, column, factor.size) for column in columns], dtype=float)


def _absorbed(spec: Spec) -> str:
    return listed(grouping.name for grouping in spec.formula.absorbed)


def _check_levels(spec: Spec, schema: Schema) -> None:
    groupings = spec.formula.groupings
    factors = [factor_of(grouping, schema) for grouping in groupings]
    for grouping in groupings:
        count = np.prod([float(len(schema.levels[each.key])) for each in grouping.categories])
        if count > limits.GROUPS:
            raise LimitError(
                "too_many_levels",
                f"{quoted(grouping.name)} has {count:,.0f} levels, counting every combination; "
                f"the limit is {limits.GROUPS:,}.",
            )
    crossed = [j for members in by_categories(factors)[1:] for j in members]
    if spec.formula.random and sum(factors[j].size for j in crossed) > limits.CROSSED_LEVELS:
        raise LimitError(
            "too_many_levels",
            f"With random effects, the groupings beside the largest may have "
            f"{limits.CROSSED_LEVELS:,} levels in all. "
            f"{listed(groupings[j].name for j in crossed)} have more.",
        )


def with_groups(problem: Problem, spec: Spec, schema: Schema, trimmed: Trimmed) -> Problem:
    """The problem with its groups' effects, before its smooths are planned."""
    groupings, plain = spec.formula.groupings, problem.likelihood
    if not groupings:
        return problem
    factors = [factor_of(grouping, schema) for grouping in groupings]
    for grouping, factor in zip(groupings, factors, strict=True):
        if grouping.is_random and not plain.rows.is_fold:
            _check_random(grouping, factor, problem)
    start = tuple(GroupEffects(factor, np.zeros(factor.size)) for factor in factors)
    for number, grouping in enumerate(groupings):
        if not (plain.family.is_least_squares or grouping.by):
            at = replace(problem.null_predictor, groups=start)
            shifted = GroupEffects(factors[number], _shifts(plain, at, number, grouping.is_random))
            start = (*start[:number], shifted, *start[number + 1 :])
    likelihood = GroupedLikelihood(
        **vars(plain),
        start=start,
        precisions=tuple(float(grouping.is_random) for grouping in groupings),
        n=problem.n,
        absorbed_levels=tuple(int(each.flags.sum()) for each in trimmed.seen),
    )
    if (spent := likelihood.absorbed_df + len(problem.coding.kept)) > problem.n:
        raise DataError(
            "too_few_rows",
            f"With the effects of {_absorbed(spec)}, the model has {spent:,} parameters for "
            f"{problem.n:,} rows. Absorb fewer factors, or coarser ones.",
        )
    coding = replace(problem.coding, absorbed=trimmed.seen)
    return replace(problem, likelihood=likelihood, coding=coding, n_trimmed=trimmed.dropped)


def _check_random(grouping: Grouping, factor: Factor, problem: Problem) -> None:
    cells, name = extent_by_cell(problem.rows, factor), quoted(grouping.name)
    count, used = np.count_nonzero(cells.total), cells.total > 0
    if count < 2:
        raise DataError("too_few_groups", f"{name} has 1 group; a random effect needs at least 2.")
    if count == problem.n and problem.likelihood.family.has_scale and not grouping.by:
        raise DataError(
            "id_column", f"{name} has one row in each group, so it cannot be told from the noise."
        )
    if grouping.by and not (cells.low[used].any() or cells.high[used].any()):
        raise FitError("collinear", f"In {name}, {quoted(grouping.by.name)} is always 0.")


def _shifts(likelihood: Likelihood, at: Predictor, number: int, is_random: bool) -> Floats:
    """link(mean y) − link(mean μ) in each level. From 0, Newton's first step would overshoot."""
    family, response, weight = likelihood.family, likelihood.response, likelihood.weight

    def each(frame: Frame) -> Floats:
        mean = family.link.inverse(at.eta(frame, at.design.blocks(frame))[0])
        columns = np.array([np.ones(len(frame)), frame.values[response], mean])
        columns *= frame.values[weight] if weight else 1.0
        return _by_level(at.groups[number].factor, frame, list(columns))

    sums = likelihood.rows.total(each)
    used = sums[0] > 0
    if is_random:  # Each level gets a tenth of an average one, so that none is at a bound.
        sums += sums[:, used].mean(axis=1, keepdims=True) / 10
    observed, expected = family.link(sums[1:] / sums[0])
    return np.where(used & np.isfinite(observed - expected), observed - expected, 0.0)


def check_size(problem: Problem, spec: Spec) -> None:
    likelihood, design = problem.likelihood, problem.design
    if not isinstance(likelihood, GroupedLikelihood):
        return
    levels = sum(factor.size for factor in likelihood.factors)
    columns = len(problem.coding.kept) + sum(
        term.size if len(term.variables) > 1 else _PER_CURVE * len(term.names)
        for term in design.smooths
    )
    if levels * columns > limits.SUMMARY_CELLS:
        raise LimitError(
            "model_too_large",
            f"{levels:,} levels of {listed(each.name for each in spec.formula.groupings)} times "
            f"about {columns:,} columns is past the limit of {limits.SUMMARY_CELLS:,}. Use fewer "
            "terms, or absorb a category that is now a term.",
        )


def without_absorbed(problem: Problem, spec: Spec) -> Problem:
    """Refuse a term that the effects absorb, unless a larger term needs it to be written.

    That one is left out, and so is an absorbed level of a term that has other levels left.
    """
    if not spec.formula.absorbed:
        return problem
    coding, design = problem.coding, problem.design
    layout = Layout(coding.kept, problem.references)
    gram = problem.null.grams[0, 0]
    _ = gram.own  # The search needs these next, and with them `reduce` costs nothing.
    net, plain = gram.reduce(layout), problem.cross_products.reduce(layout)
    pivots = Cholesky(net + np.diag(1e-13 * plain.diagonal())).lower.diagonal() ** 2
    lost: Bools = pivots < _ABSORBED * plain.diagonal()
    if problem.rows.is_fold:
        return _without(problem, lost[: len(coding.kept)])
    _check_random_left(problem, spec)
    for name, curve, span in zip(design.curve_names, problem.curves, layout.spans, strict=True):
        if lost[span][: curve.free.shape[1]].any() or (lost[span].all() and lost[span].size):
            raise _refusal(name, spec)
    lost = lost[: len(coding.kept)]
    owners = np.array(coding.owners(design.linear))
    terms = {term_name(term): set(term) for term in spec.formula.terms}
    for name in dict.fromkeys(owners[lost].tolist()):
        is_implied = name not in terms or any(terms[name] < other for other in terms.values())
        if lost[owners == name].all() and not is_implied:
            raise _refusal(name, spec)
    if not lost.any():
        return problem
    names = [name for name, gone in zip(coding.names, lost, strict=True) if gone]
    message = (
        f"The effects of {_absorbed(spec)} absorb {listed(names)}, so there is no coefficient."
    )
    return replace(_without(problem, lost), notes=(Note("absorbed_columns", message),))


def _check_random_left(problem: Problem, spec: Spec) -> None:
    """Absorbed effects that can fit one arbitrary draw of a random effect can fit them all."""
    working, count = problem.null, len(spec.formula.absorbed)
    assert isinstance(working, GroupedWorkingModel)
    factors, pairs = working.equations.factors, working.plain.pairs
    own = tuple(pairs[i][: count - i] for i in range(count))
    fixed = LevelEquations(factors[:count], own, (0.0,) * count)
    for j, grouping in enumerate(spec.formula.random, count):
        draw = np.cos(np.arange(factors[j].size) ** 1.5)[:, None]
        rights = [working.equations.between(i, j) @ draw for i in range(count)]
        whole = float(working.equations.sizes(j) @ draw[:, 0] ** 2)
        if whole - sum(map(np.vdot, rights, fixed.fit(rights))) < _ABSORBED * whole:
            raise _refusal(grouping.name, spec)


def _without(problem: Problem, lost: Bools) -> Problem:
    coding = problem.coding
    names = tuple(name for name, gone in zip(coding.names, lost, strict=True) if not gone)
    return replace(problem, coding=replace(coding, kept=coding.kept[~lost], names=names))


def _refusal(name: str, spec: Spec) -> FitError:
    return FitError(
        "collinear",
        f"{quoted(name)} is absorbed by the effects of {_absorbed(spec)}: beside the other "
        "terms, it does not vary within their levels. Leave it out, or absorb less.",
    )
