"""Wild rows that a pilot's curves have bent to reach. One such row can choose a whole basis."""

import numpy as np

from plm.estimators.alternation import Estimate
from plm.estimators.problem import Problem
from plm.linalg import Cholesky
from plm.noise.model import NoiseModel

_TRIED, _WILD, _REACHED = 200, 5.0, 0.3


def chased_rows(problem: Problem, pilot: Estimate, noise: NoiseModel) -> tuple[int, ...]:
    """The positions of rows with a high leverage h whose r/√(1 − h) is past 5 deviations."""
    family, sample = problem.likelihood.family, problem.sample()
    if not (family.may_be_overdispersed and family.has_residuals) or pilot.predictor.groups:
        return ()
    residuals = problem.residuals(pilot.predictor)
    chunk = residuals.on(sample)
    sizes = np.abs(chunk.pearson) / np.sqrt(noise.relative(sample, residuals, chunk.eta))
    lengths = residuals.lengths(Cholesky(pilot.solution.system.matrix).inverse_root())
    may_be_reached = np.flatnonzero(chunk.precision * lengths.bound(chunk.blocks) > _REACHED)
    if not len(may_be_reached):
        return ()
    largest = may_be_reached[np.argsort(sizes[may_be_reached])[-_TRIED:]]
    leverage = residuals.on(sample.take(largest)).leverage(lengths)
    is_wild = sizes[largest] ** 2 > _WILD**2 * np.mean(sizes**2) * (1 - leverage)
    # At a leverage of 1 a row has a parameter of its own, and its residual is rounding error.
    is_reached = (leverage > _REACHED) & (leverage < 0.99)
    return tuple(sample.places[largest[is_wild & is_reached]].tolist())
