"""Several curves are searched one at a time, each given the others, until no choice changes.

The cost is therefore a sum over the curves, never a product.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from plm.arrays import Floats, Ints
from plm.cross_products.gram import Gram, Square
from plm.linalg import Cholesky, eigen
from plm.smoothing.controls import controls
from plm.smoothing.curve import Choice, Curve
from plm.smoothing.methods import Method
from plm.smoothing.partial_residuals import ErrorScale, PartialResidualProblem
from plm.smoothing.select import HeldOutRss
from plm.terms.design import Design
from plm.terms.layout import Basis, Layout

_LEAST_SHARE = 0.2
_UNSEEN = 1e-9
"""Less information than this is rounding error, as where a curve has two rows."""


@dataclass(frozen=True)
class Search:
    curves: Sequence[Curve]
    cross_products: Gram
    """With the caller's weights, by which each curve averages zero."""
    method: Method
    fold_grams: Callable[[], list[Gram]]
    """For `criterion=cv`: the cross-products of each fold."""

    def run(
        self, gram: Gram, kept: Ints, noise: ErrorScale, start: Sequence[Choice] = ()
    ) -> list[Choice]:
        choices = dict(enumerate(start))
        bases = [choice.basis for choice in start] or [Basis(curve.free) for curve in self.curves]
        layout = Layout(kept, tuple(bases))
        folds = self.fold_grams() if self.method.needs_folds else []
        count, settled = len(self.curves), 0
        for step in range(count * self.method.sweeps):
            index = step % count
            problem = PartialResidualProblem.of(gram, layout.without(index), index)
            charges = sum(choice.charge for other, choice in choices.items() if other != index)
            problem = replace(problem, parameters=problem.parameters + charges)
            if not self.method.shrinks and gram is not self.cross_products:
                problem = replace(problem, plain=self._with_floor(problem.plain, index))
            held_out = _held_out_rss(folds, layout, index) if folds else None
            found = self.method.choose(
                self.curves[index], problem, noise, held_out, choices.get(index)
            )
            choice = self._centred(index, found)
            settled = settled + 1 if index in choices and same(choice, choices[index]) else 1
            choices[index] = choice
            layout = layout.with_basis(index, choice.basis)
            if settled == count:
                break
        return list(choices.values())

    def _with_floor(self, own: Square, index: int) -> Square:
        """Counts of 0 have no working weight, yet they pin a curve down: the guard needs them."""
        rows = self.cross_products.plain.own[index]
        share = _LEAST_SHARE * own.diagonal().sum() / rows.diagonal().sum()
        return (1 - _LEAST_SHARE) * own + share * rows  # type: ignore[no-any-return]

    def transferred(
        self, choices: list[Choice], kept: Ints, searched: Gram, fitted: Gram
    ) -> list[Choice]:
        """Priors that shrink least squares on `fitted` as these would shrink it on `searched`.

        In the eigenbasis of a curve's information d under the noise, a direction is shrunk by
        d/(1 + d). It has information g in the fit, so its column is scaled by √(d/g).
        """
        layout, found = Layout(kept, tuple(choice.basis for choice in choices)), []
        for index, choice in enumerate(choices):
            free, prior = np.hsplit(choice.basis.columns, [choice.basis.size - choice.basis.shrunk])
            if prior.size:
                noisy, plain = (
                    PartialResidualProblem.of(gram, layout.without(index), index)
                    .given(free)
                    .information(prior)[0]
                    for gram in (searched, fitted)
                )
                values, vectors = eigen(noisy)
                own = np.einsum("ij,ij->j", vectors, plain @ vectors)
                # Directions that the rows do not see keep the ratio of those that they do.
                usual = max(plain.trace(), _UNSEEN) / max(noisy.trace(), _UNSEEN)
                ratios = (values + 1e-3) / (np.maximum(own, 0) + 1e-3 * usual)
                basis = Basis(np.hstack([free, prior @ vectors * np.sqrt(ratios)]), len(ratios))
                choice = replace(
                    choice, basis=basis, prior_variances=choice.prior_variances / ratios
                )
            found.append(choice)
        return found

    def protected(
        self, choices: list[Choice], design: Design, kept: Ints, gram: Gram, n: int
    ) -> list[Choice]:
        """The choices, with any controls that β needs among their free columns."""
        found = list(choices)
        for index, curve in enumerate(self.curves):
            layout, basis = (
                Layout(kept, tuple(choice.basis for choice in found)),
                found[index].basis,
            )
            added = controls(
                curve, design.smooths[design.curves[index][0]].grid, index, layout, gram, n
            )
            if added.size:
                free, prior = np.hsplit(basis.columns, [basis.size - basis.shrunk])
                added = curve.centre(added, self.cross_products.own[index])
                basis = Basis(np.hstack([free, added, prior]), basis.shrunk)
                found[index] = replace(found[index], basis=basis)
        return found

    def _centred(self, index: int, choice: Choice) -> Choice:
        centre = partial(self.curves[index].centre, own=self.cross_products.own[index])
        basis = Basis(np.ascontiguousarray(centre(choice.basis.columns)), choice.basis.shrunk)
        return replace(choice, basis=basis, rivals=centre(choice.rivals))


def same(new: Choice, old: Choice) -> bool:
    """The same candidate leads, and under `reml` the weights have hardly moved."""
    if (new.leader.k, new.leader.placement, new.leader.sigma) != (
        old.leader.k,
        old.leader.placement,
        old.leader.sigma,
    ):
        return False
    return not new.basis.shrunk or abs(new.weights.max() - old.weights.max()) < 0.05


def _held_out_rss(folds: list[Gram], layout: Layout, index: int) -> HeldOutRss:
    def score(columns: Floats) -> float:
        trial = layout.with_basis(index, Basis(columns))
        matrices = np.array([fold.reduce(trial) for fold in folds])
        rights = np.array([fold.project(trial)[:, 0] for fold in folds])
        whole_matrix, whole_right = matrices.sum(axis=0), rights.sum(axis=0)
        ridge = np.diag(1e-11 * whole_matrix.diagonal())  # For a level that only one fold has.
        total = 0.0
        for fold, matrix, right in zip(folds, matrices, rights, strict=True):
            theta = Cholesky(whole_matrix - matrix + ridge).solve(whole_right - right)
            total += fold.squares[0, 0] - 2 * theta @ right + theta @ matrix @ theta
        return total

    return score
