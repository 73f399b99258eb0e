"""From a specification and rows to a `Problem`, or the reason why there can be none."""

from collections import Counter
from dataclasses import replace
from functools import cache, partial

from plm import limits
from plm.arrays import Floats
from plm.cross_products.sums import count_sums
from plm.data.dealing import inner_assignment
from plm.data.rows import Frame, Rows
from plm.data.schema import Schema
from plm.data.subsample import sample_rows
from plm.errors import DataError, LimitError, quoted
from plm.estimators.conditioning import check_identified, needs_whitening, whitened
from plm.estimators.group_set_up import check_size, trim, with_groups, without_absorbed
from plm.estimators.problem import Problem
from plm.estimators.storable import check_magnitudes, check_texts
from plm.estimators.working import Likelihood
from plm.families.base import NO_EXTRA, Classes
from plm.smoothing.methods import method_of
from plm.smoothing.plan import Planner
from plm.spec.spec import Spec
from plm.terms.coding import code, linear_terms, split_terms
from plm.terms.design import Design
from plm.terms.extents import extent
from plm.terms.linear import Linear


def set_up(spec: Spec, schema: Schema, rows: Rows) -> Problem:
    if not rows.is_fold:
        check_texts(spec, schema)
    trimmed = trim(spec, schema, rows)
    rows, weight = trimmed.rows, spec.weights.key if spec.weights else None
    likelihood = Likelihood(rows, spec.family, spec.response.key, weight)
    terms = linear_terms(spec, schema)
    products, factors = split_terms(terms, schema)
    measured = (*products, (spec.response.key,))
    n, numbers = extent(rows, measured)
    curved = _smooth_parameters(spec)
    _check_rows(n, rows, max(2, curved + spec.has_intercept + len(terms) * (not spec.is_penalised)))

    # Folds are centred on the means of all rows, so that they can share their cross-products.
    whole_n, whole = extent(rows.whole, measured) if rows.is_fold else (n, numbers)
    means = whole.mean(whole_n)
    linear = Linear(products, factors, means[:-1] * spec.has_intercept)
    coding = code(terms, linear, numbers, spec, schema, rows)
    if not spec.is_penalised:
        _check_rows(n, rows, len(coding.kept) + curved)
    design = Design(linear, (), tuple(offset.key for offset in spec.formula.offsets))
    family, start = spec.family, (means[-1:], NO_EXTRA)
    if not family.is_least_squares:
        classes = schema.levels.get(spec.response.key, ())
        totals = _totals(likelihood, design, classes)
        start = family.start(totals, n, spec.response.name, classes, rows.is_fold)
        likelihood = likelihood.under(family.started(totals, n))
    sample = cache(partial(sample_rows, spec, schema, rows, n))
    deal = cache(partial(inner_assignment, spec, schema, rows))
    problem = Problem(
        likelihood,
        n,
        numbers,
        coding,
        design,
        start,
        sample,
        deal,
        likelihood.family,
        family.unknown,
    )
    problem = with_groups(problem, spec, schema, trimmed)
    problem = with_smooths(problem, spec, schema, (0,) * len(spec.formula.smooths))
    check_size(problem, spec)
    check_magnitudes(problem, spec)
    if spec.is_penalised:
        return problem
    if needs_whitening(problem.cross_products, linear, coding):
        design = replace(problem.design, linear=whitened(likelihood, linear, coding))
        problem = replace(problem, design=design)
    problem = without_absorbed(problem, spec)
    if not rows.is_fold:
        gram, design = problem.cross_products, problem.design
        check_identified(gram, design, problem.coding, problem.curves, problem.references)
    return problem


def with_smooths(
    problem: Problem, spec: Spec, schema: Schema, resolutions: tuple[int, ...]
) -> Problem:
    """The same problem, with each smooth's grid at the given resolution."""
    method = method_of(spec)
    planner = Planner(spec, schema, problem.rows, problem.coding, method)
    plans = [planner.plan(*pair) for pair in zip(spec.formula.smooths, resolutions, strict=True)]
    design = replace(problem.design, smooths=tuple(term for term, _ in plans))
    curves = tuple(curve for _, found in plans for curve in found)
    if len(curves) > limits.CURVES:
        raise LimitError(
            "too_many_smooths", f"The model has {len(curves)} curves; the limit is {limits.CURVES}."
        )
    copies = len(problem.start[0]) ** 2 * (10 if method.needs_folds else 1)
    if copies * count_sums(design) > limits.SUMMARY_CELLS / 4:
        design = design.untabulated
    if copies * count_sums(design) > limits.SUMMARY_CELLS:
        raise LimitError(
            "model_too_large",
            f"The model's summary would hold more than {limits.SUMMARY_CELLS:,} numbers. "
            "Use fewer smooths, levels, classes or folds, or a smaller `k`.",
        )
    return replace(problem, design=design, curves=curves, resolutions=resolutions)


def _totals(likelihood: Likelihood, design: Design, classes: Classes) -> Floats:
    family, response, weight = likelihood.family, likelihood.response, likelihood.weight

    def each(frame: Frame) -> Floats:
        y, weights = frame.values[response], frame.optional(weight)
        return family.totals(y, design.offset(frame), weights, classes)

    return likelihood.rows.total(each)


def _smooth_parameters(spec: Spec) -> int:
    """The fewest parameters without a penalty that the smooths can do with."""
    total, method = 0, method_of(spec)
    for smooth in spec.formula.smooths:
        shape = spec.shape(smooth)
        lines = smooth.periods.count(None)
        total += method.least_parameters(lines, shape.k or shape.k_min or 0)
    return total


def _check_rows(n: int, rows: Rows, needed: int) -> None:
    if n >= needed:
        return
    if rows.is_fold:
        found = f"A training fold has {n:,} rows"
    elif n < rows.n_input:
        found = f"Only {n:,} of the {rows.n_input:,} rows are complete"
        for name, count in Counter(rows.missing()).most_common(1):
            found += f" ({quoted(name)} is missing in {count:,})"
    else:
        found = f"The data has {n:,} rows"
    raise DataError(
        "too_few_rows",
        f"{found}; the model needs at least {needed:,}, one for each parameter. Send more rows, "
        "use fewer terms or a smaller `k`, or add a `penalty`.",
    )
