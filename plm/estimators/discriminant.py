"""Linear discriminant analysis, written as the multinomial logit that its posterior is."""

from functools import partial
from typing import Any

import numpy as np

from plm.cross_products.gram import Gram
from plm.cross_products.sums import sum_blocks
from plm.data.rows import Frame
from plm.errors import FitError
from plm.estimators.newton import Solution
from plm.estimators.working import Likelihood, System, WorkingModel
from plm.linalg import Cholesky
from plm.terms.layout import Predictor


def discriminant(likelihood: Likelihood, null: Predictor, n: int) -> Solution:
    """δₐ(x) = x'Σ⁻¹μₐ − μₐ'Σ⁻¹μₐ/2 + log πₐ, less δ of the first class; Σ is pooled."""
    design, layout, classes = null.design, null.layouts[0], len(null.layouts) + 1
    response, weight = likelihood.response, likelihood.weight

    def each(frame: Frame) -> Any:
        members = frame.values[response] == np.arange(classes)[:, None]
        return design.blocks(frame), members.astype(float), frame.optional(weight)

    gram = Gram(design, likelihood.rows.reduce(partial(sum_blocks, each=each)))
    sums, total = gram.project(layout), gram.reduce(layout)[1:, 1:]
    sizes, means = sums[0], sums[1:] / sums[0]
    within = total - means @ sums[1:].T
    factor = Cholesky(within + np.diag(1e-14 * total.diagonal()))
    if n <= classes or (factor.lower.diagonal() ** 2 < 1e-11 * total.diagonal()).any():
        raise FitError(
            "separation",
            "Some combination of the terms does not vary within the classes, so it separates them "
            "perfectly. Leave out the term that gives the class away.",
        )
    slopes = factor.solve(means) * (n - classes) * gram.weight / n
    scores = np.vstack([np.log(sizes) - (slopes * means).sum(axis=0) / 2, slopes])
    theta = (scores[:, 1:] - scores[:, :1]).T.ravel()
    # No likelihood is maximised, so there is no curvature: the system only counts the parameters.
    nothing, null_loss = np.zeros(len(theta)), -float(sizes @ np.log(sizes / sizes.sum()))
    return Solution(
        Predictor(design, null.layouts, theta),
        WorkingModel(
            null, {}, null_loss, np.zeros(0), np.zeros((0, 0)), likelihood.family, "expected"
        ),
        System(np.eye(len(theta)), nothing, nothing, theta),
    )
