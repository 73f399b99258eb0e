"""The F test that no term has any effect, beyond the intercept and any offset."""

from dataclasses import replace

import numpy as np

from plm.arrays import Floats
from plm.estimators.alternation import Estimate
from plm.estimators.problem import Problem
from plm.estimators.working import WorkingModel
from plm.inference.covariances import Covariance
from plm.inference.score_tests import (
    FINER_KNOTS,
    LEAST_SHARE,
    Contrast,
    Hypothesis,
    ScoreTests,
    cauchy,
    f_test,
    finer_basis,
    independent_directions,
    judges,
    matched_f,
    weakest,
)
from plm.inference.uncertainty import Uncertainty
from plm.results import Test
from plm.terms.layout import Basis, Layout

_DECISIVE = 1e-6
"""Below this p-value, finer bases could not change the verdict, and are not tried."""
_NOTHING = Test(reason="The F test needs a term besides the intercept, and some error left.")


def overall_f(
    problem: Problem,
    found: Estimate,
    covariance: Covariance,
    known: Uncertainty | None,
    about_mean: bool,
) -> Test:
    """Unless it is `about_mean`, the level is tested too.

    A searched curve would flatter itself, so each is replaced by fixed bases.
    """
    if found.net:
        return Test(reason="A penalised fit has no F test.")
    if found.first_stage or covariance.spec.formula.random:
        return Test(reason="With instruments or random effects, sums of squares give no F test.")
    if known is None or not covariance.scores.scale > 0:
        return _NOTHING
    if all(len(each.candidates) == 1 and not each.basis.shrunk for each in found.choices[0]):
        return _unsearched(problem, found, covariance, known.root, about_mean)
    tests, layouts = [], _fixed_layouts(problem)
    for layout in layouts:
        tests.append(_with_curves(problem, found.solution.working, covariance, layout, about_mean))
        if (p_value := tests[-1].p_value) is None or p_value < _DECISIVE:
            break
    return cauchy(tests, len(layouts))


def _unsearched(
    problem: Problem, found: Estimate, covariance: Covariance, root: Floats, about_mean: bool
) -> Test:
    """With one term this is the square of its t, under every covariance."""
    scores, layout = covariance.scores, found.predictor.layouts[0]
    if (count := layout.size - about_mean) < 1:
        return _NOTHING
    directions = scores.information.root
    if about_mean:
        directions = _beside_constant(directions, found.solution.working, layout)
    to_scores = directions.T @ found.solution.system.hessian
    size = float(np.sum((to_scores @ _less_intercept(problem, found.predictor.theta)) ** 2))
    if not covariance.is_robust:
        return f_test(size / count / scores.scale, count, scores.df_residual)
    spread = to_scores @ root
    tests = [matched_f(size, spread @ spread.T, covariance.df)]
    for judge, df in judges(covariance)[1:] if count > 1 else ():
        meat = judge.variance(found.predictor.tables_of(directions), directions[:0])
        tests.append(matched_f(size, meat, df))
    return weakest(tests)


def _fixed_layouts(problem: Problem) -> list[Layout]:
    """From coarse to fine, while they leave half of the rows over. At the least, straight lines."""
    kept, coarse = problem.coding.kept, problem.references
    lines = [
        Basis(
            basis.columns[:, : problem.design.smooths[term].grid.lines.shape[1] + (not c.centred)]
        )
        for basis, c, (term, _) in zip(coarse, problem.curves, problem.design.curves, strict=True)
    ]
    layouts = [Layout(kept, coarse)]
    for knots in FINER_KNOTS:
        finer = [finer_basis(problem, index, knots) for index in range(len(coarse))]
        bases = [
            before if columns is None else Basis(np.hstack([line.columns, columns]))
            for before, line, columns in zip(layouts[-1].bases, lines, finer, strict=True)
        ]
        if any(columns is not None for columns in finer):
            layouts.append(Layout(kept, tuple(bases)))
    room = (problem.n + len(kept)) / 2
    return [layout for layout in layouts if layout.size <= room] or [Layout(kept, tuple(lines))]


def _with_curves(
    problem: Problem,
    working: WorkingModel,
    covariance: Covariance,
    layout: Layout,
    about_mean: bool,
) -> Test:
    system = working.system((layout,))
    directions = independent_directions(system.hessian, system.hessian.diagonal(), LEAST_SHARE)
    rss = working.grams[0, 0].squares[0, 0] - np.sum((system.right @ directions) ** 2)
    df = problem.n - problem.likelihood.absorbed_df - directions.shape[1]
    if about_mean:
        directions = _beside_constant(directions, working, layout)
    if df < 1 or not directions.size:
        return _NOTHING
    scores = (system.right + system.hessian @ _less_intercept(problem, system.base)) @ directions
    turn = np.eye(len(scores))
    contrast = Contrast(scores, replace(working.at, layouts=(layout,), theta=directions), 0 * turn)
    return ScoreTests(covariance, [contrast]).test(0, Hypothesis(turn, float(rss), df))


def _less_intercept(problem: Problem, theta: Floats) -> Floats:
    """A large level would cost the other parameters their digits."""
    return np.append(0.0, theta[1:]) if problem.coding.has_intercept else theta


def _beside_constant(directions: Floats, working: WorkingModel, layout: Layout) -> Floats:
    """Orthonormal directions, less the one that is the constant: by a Householder reflection."""
    ones = Layout(np.zeros(1, dtype=np.intp), tuple(Basis(b.columns[:, :0]) for b in layout.bases))
    mirror = working.grams[0, 0].reduce(ones, layout)[0] @ directions
    mirror[0] += np.copysign(np.linalg.norm(mirror), mirror[0])
    mirror /= np.linalg.norm(mirror)
    return np.asarray(directions[:, 1:] - np.outer(2 * directions @ mirror, mirror[1:]))
