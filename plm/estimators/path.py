"""Choosing a penalty's α by cross-validation along a path."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from plm.arrays import Floats
from plm.data.folds import Folds
from plm.data.rows import Frame
from plm.estimators.elastic_net import ElasticNet
from plm.estimators.newton import Newton
from plm.estimators.working import System
from plm.linalg import Cholesky
from plm.terms.layout import Layout

FOLDS = 5
_PATH_TOLERANCE = 1e-5
_PATIENCE = 5
"""Each step of a path costs passes over the rows unless the loss is quadratic, so such a path
ends once this many steps have brought nothing."""


Follower = Callable[[float], Floats]
"""Gives the parameters at each α in turn, starting from those at the last."""


@dataclass(frozen=True)
class Path:
    alphas: Floats
    errors: Floats
    """The held-out deviance for each unit of weight: the mean squared error, for a Gaussian."""
    thetas: Floats

    @property
    def best(self) -> float:
        return float(self.alphas[self.errors.argmin()])


def cross_validate(
    newton: Newton, net: ElasticNet, layouts: tuple[Layout, ...], folds: Folds
) -> Path:
    quadratic, system = newton.likelihood.family.is_least_squares, newton.null.system(layouts)
    largest = max(net.largest_alpha(system), 1e-30)
    decades = (3 if len(net.shrunk) < newton.n else 2) + (3 if net.l1_ratio < 1e-3 else 0)
    alphas = largest * np.logspace(0, -decades, 100 if quadratic else 8 * decades + 1)
    if quadratic:
        whole = _on_equations(net, system)
        losses = list(_squared_errors(newton, net, layouts, folds, system))
    else:
        whole = _on_rows(newton, net, layouts)
        losses = list(_deviances(newton, net, layouts, folds))

    errors, thetas = [], []
    for alpha in alphas.tolist():
        errors.append(sum(loss(follow(alpha)) for follow, loss in losses) / net.weight)
        thetas.append(whole(alpha))
        stalled = len(errors) - np.argmin(errors) > _PATIENCE and min(errors) < errors[0] * 0.999
        if stalled and not quadratic:
            break
    return Path(alphas[: len(errors)], np.array(errors), np.array(thetas))


def _squared_errors(
    newton: Newton, net: ElasticNet, layouts: tuple[Layout, ...], folds: Folds, whole: System
) -> Iterator[tuple[Follower, Callable[[Floats], float]]]:
    """Each fold's fit and loss, with the curves partialled out on all rows (Robinson, 1988).

    A curve refitted without a fold could swing at that fold's rows, which says nothing of α.
    """
    count = len(layouts[0].kept)
    linear, curves, matrix = slice(count), slice(count, None), whole.matrix
    factor = Cholesky(matrix[curves, curves])
    start = np.append(np.zeros(count), factor.solve(whole.right[curves]))
    tie = np.vstack([np.eye(count), -factor.solve(matrix[curves, linear])])

    def partialled(system: System) -> System:
        right = tie.T @ (system.right - system.hessian @ start)
        return System(tie.T @ system.hessian @ tie, np.zeros(count), right, system.base[linear])

    def loss(test: System, squares: float, theta: Floats) -> float:
        step = theta - test.base
        return float(squares + step @ (test.hessian @ step - 2 * test.right))

    total = partialled(whole)
    for working in newton.likelihood.working_by_fold(newton.null.at, folds).values():
        system, gram = working.system(layouts), working.grams[0, 0]
        test = partialled(system)
        squares = gram.squares[0, 0] + start @ (system.hessian @ start - 2 * system.right)
        train = replace(total, hessian=total.hessian - test.hessian, right=total.right - test.right)
        yield _on_equations(net.without(gram.weight), train), partial(loss, test, squares)


def _deviances(
    newton: Newton, net: ElasticNet, layouts: tuple[Layout, ...], folds: Folds
) -> Iterator[tuple[Follower, Callable[[Floats], float]]]:
    likelihood, null, key = newton.likelihood, newton.null.at, newton.likelihood.weight

    def weight(chunks: Iterator[Frame]) -> float:
        return sum(frame.values[key].sum() if key else len(frame) for frame in chunks)

    def loss(number: int, theta: Floats) -> float:
        held_out = replace(likelihood, rows=folds.only([number]))
        return 2 * held_out.loss(replace(null, layouts=layouts, theta=theta))

    for number, held in folds.each(weight, "weight").items():
        train, own = replace(likelihood, rows=folds.without(number)), net.without(held)
        trained = replace(newton, likelihood=train, null=train.working(null), solver=own)
        yield _on_rows(trained, own, layouts), partial(loss, number)


def _on_equations(net: ElasticNet, system: System) -> Follower:
    def follow(alpha: float) -> Floats:
        net.alpha = alpha
        return net.solve(system)

    return follow


def _on_rows(newton: Newton, net: ElasticNet, layouts: tuple[Layout, ...]) -> Follower:
    working = newton.null

    def follow(alpha: float) -> Floats:
        nonlocal working
        net.alpha = alpha
        solution = newton.minimise(layouts, working, _PATH_TOLERANCE)
        working = solution.working
        return solution.predictor.theta

    return follow
