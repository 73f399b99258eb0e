"""With many rows, Newton's first steps are taken on a sample, where a pass costs little."""

import math
from dataclasses import replace

import numpy as np

from plm.cross_products.gram import Gram
from plm.data.rows import Rows
from plm.errors import FitError
from plm.estimators.alternation import Alternation, Estimate
from plm.estimators.newton import LOOSE, MANY_ROWS, Direct
from plm.estimators.problem import Problem
from plm.terms.layout import Basis, Layout

_ROWS_PER_COLUMN = 50
"""What the sample must hold of each level."""
_KNOTS = 15
_MOST_SEARCHES = 4
_SETTLED = 0.01
"""A search stands if the next fit keeps the family, and gains less than this share."""


def with_head_start(steps: Alternation) -> Estimate:
    """The search is made at a sample's fit, and again only if the rows prove that fit poor."""
    start = _sample_fit(steps.problem)
    if start is None:
        return steps.unpenalised()
    for _ in range(_MOST_SEARCHES):
        found = steps.unpenalised(start)
        before, after = (each.solution.working for each in (start, found))
        if after.family is before.family and after.loss > (1 - _SETTLED) * before.loss:
            break
        start = found
    return found


def _sample_fit(problem: Problem) -> Estimate | None:
    """Stiff curves on fixed bases, with their working model on all rows."""
    family, design, n = problem.likelihood.family, problem.design, problem.n
    is_plain = family.has_residuals and not family.is_least_squares
    # A sample has too few rows of each group to say anything of its effect.
    if n < MANY_ROWS or not (problem.curves and is_plain) or problem.null.at.groups:
        return None
    sample = problem.sample()
    rows = Rows(lambda task: [task(sample)], problem.rows.chunk_size, len(sample), dict)
    small = replace(problem, likelihood=replace(problem.likelihood, rows=rows), n=len(sample))
    if _rarest(small.cross_products, small) < _ROWS_PER_COLUMN:
        return None
    # The columns' ridge is then that of one row, whatever the response's units.
    unit = math.sqrt(small.n / small.null.grams[0, 0].weight)
    bases = []
    for curve, (term, _), own in zip(
        problem.curves, design.curves, problem.cross_products.own, strict=True
    ):
        columns = curve.centre(curve.with_free(design.smooths[term].grid.finer(_KNOTS)), own)
        bases.append(Basis(columns * unit, columns.shape[1]))
    try:
        layouts = (Layout(problem.coding.kept, tuple(bases)),)
        solution = small.newton(Direct()).minimise(layouts, small.null, LOOSE)
    except FitError:
        return None
    working = problem.likelihood.under(solution.working.family).working(solution.predictor)
    return Estimate(replace(solution, working=working), []) if 0 < working.loss < np.inf else None


def _rarest(gram: Gram, problem: Problem) -> float:
    """About how many rows the rarest level has."""
    levels = problem.coding.kept[problem.coding.kept > len(problem.design.linear.products)]
    return float(gram.linear.diagonal()[levels].min(initial=gram.weight) / gram.weight * problem.n)
