"""Choosing a penalty's α by cross-validation along a path."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from plm.arrays import Floats
from plm.data.folds import Folds
from plm.data.rows import Frame
from plm.layout import Layout
from plm.solvers.elastic_net import ElasticNet
from plm.solvers.newton import Newton
from plm.solvers.working import Working

FOLDS = 5
_PATH_TOLERANCE = 1e-5
_PATIENCE = 5
"""Each step of a path costs passes over the rows unless the loss is quadratic, so such a path
ends once this many steps have brought nothing."""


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
    likelihood, null = newton.likelihood, newton.null
    quadratic = likelihood.family.is_quadratic
    largest = max(net.largest_alpha(null.system(layouts)), 1e-30)
    decades = (3 if len(net.shrunk) < newton.prior.n else 2) + (3 if net.l1_ratio < 1e-3 else 0)
    alphas = largest * np.logspace(0, -decades, 100 if quadratic else 8 * decades + 1)

    tests = likelihood.working_by_fold(null.at, folds)
    followers = []
    for number, test in tests.items():
        train = replace(likelihood, rows=folds.without(number))
        weights = folds.only([number]).total(partial(_weight_of, likelihood.weight))
        own = replace(net, weight=net.weight - weights, _last=None)
        follow = _follower(Newton(train, train.working(null.at), own, newton.prior), own, layouts)
        followers.append((follow, _scorer(newton, test, layouts, folds, number)))
    whole = _follower(newton, net, layouts)

    errors, thetas = [], []
    for alpha in alphas.tolist():
        errors.append(sum(score(follow(alpha)) for follow, score in followers) / net.weight)
        thetas.append(whole(alpha))
        if (
            not quadratic
            and len(errors) - np.argmin(errors) > _PATIENCE
            and min(errors) < errors[0] * 0.999
        ):
            break
    return Path(alphas[: len(errors)], np.array(errors), np.array(thetas))


def _weight_of(key: str | None, frame: Frame) -> float:
    return float(frame.values[key].sum() if key else len(frame))


def _follower(
    newton: Newton, net: ElasticNet, layouts: tuple[Layout, ...]
) -> Callable[[float], Floats]:
    """Gives the parameters at each α in turn, starting from those at the last."""
    working = newton.null
    fixed = working.system(layouts) if newton.likelihood.family.is_quadratic else None

    def follow(alpha: float) -> Floats:
        nonlocal working
        net.alpha = alpha
        if fixed:
            return net.solve(fixed)
        solution = newton.minimise(layouts, working, _PATH_TOLERANCE)
        working = solution.working
        return solution.predictor.theta

    return follow


def _scorer(
    newton: Newton, test: Working, layouts: tuple[Layout, ...], folds: Folds, number: int
) -> Callable[[Floats], float]:
    """Gives the deviance of one fold at any parameters."""
    if not newton.likelihood.family.is_quadratic:
        held_out = replace(newton.likelihood, rows=folds.only([number]))
        return lambda theta: 2 * held_out.loss(replace(test.at, layouts=layouts, theta=theta))
    system, squares = test.system(layouts), test.grams[0, 0].squares[0, 0]

    def score(theta: Floats) -> float:
        step = theta - system.base
        return float(squares + step @ (system.hessian @ step - 2 * system.right))

    return score
