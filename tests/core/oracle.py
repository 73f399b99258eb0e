"""The searches of docs/methods.md, slowly, on the rows themselves. It imports nothing from plm.

The model is y ~ x + s(z) with even centres and classical errors, and z runs from 0 to 1.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space
from scipy.special import softmax

SELECT_SIZES = (0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 24, 29, 35, 42, 50)
REML_SIZES = (2, 3, 4, 6, 8, 11, 16, 22, 32, 45, 64)
GRID = np.linspace(0, 1, 65)


@dataclass
class Fit:
    k: int
    g: np.ndarray
    """On `GRID`, averaging zero over the rows."""
    covariance: np.ndarray
    """Of g, in units of σ²."""
    smoother: np.ndarray
    """From y to g."""
    rss: float
    edf: float
    doubt: np.ndarray
    """The variance that an estimated ridge adds on `GRID`."""


@dataclass
class Search:
    fit: Fit
    scores: dict
    weights: dict
    disagreement: np.ndarray
    """The variance that the search adds on `GRID`."""


def bumps(z, k, spacings, beyond=0):
    if k < 2:
        return np.exp(-((z[:, None] - [0.5] * k) ** 2) / (2 * (spacings / 2) ** 2))
    centers = np.arange(-beyond, k + beyond) / (k - 1)
    return np.exp(-((z[:, None] - centers) ** 2) / (2 * (spacings / (k - 1)) ** 2))


def regression(table, k, basis, ridge=0.0, linear=("x",)):
    """Of y on 1, x, z and the basis, whose coefficients have the ridge."""
    z, first = table["z"], 1 + len(linear)
    curve = np.column_stack([z, basis(z)])
    design = np.column_stack([np.ones(len(z)), *(table[name] for name in linear), curve])
    penalty = np.sqrt(ridge) * np.eye(design.shape[1])[first + 1 :]
    inverse = np.linalg.pinv(np.vstack([design, penalty]), rcond=1e-13)
    smoother = inverse[:, : len(z)]
    to_curve = (np.column_stack([GRID, basis(GRID)]) - curve.mean(axis=0)) @ inverse[first:]
    residuals = table["y"] - design @ (smoother @ table["y"])
    to_g, edf = to_curve[:, : len(z)], np.vdot(design, smoother.T)
    rss, doubt = residuals @ residuals, 0 * GRID
    if ridge:
        from_prior, gamma = to_curve[:, len(z) :], (smoother @ table["y"])[first + 1 :]
        shares = 1 - np.linalg.eigvalsh(inverse[first + 1 :, len(z) :] * np.sqrt(ridge))
        doubt = 1.5**2 * ridge * (from_prior @ gamma) ** 2 * 2 / (shares @ shares + 0.5)
        leading = np.linalg.svd((curve - curve.mean(axis=0)) @ inverse[first:, len(z) :])[2][:2]
        bias = np.sum((from_prior @ leading.T) ** 2, axis=1) * rss / (len(z) - edf)
        doubt += bias / (shares.sum() + 0.5)
    return Fit(k, to_g @ table["y"], to_curve @ to_curve.T, to_g, rss, edf, doubt)


def least_squares(table, k, linear=("x",)):
    return regression(table, k, lambda z: bumps(z, k, 1.5), linear=linear)


def select(table, margin=True, guard=True):
    n = len(table["y"])
    fits = {k: least_squares(table, k) for k in SELECT_SIZES if k <= (n - 1) // 4}
    sizes = list(fits)
    aic = {k: n * np.log(fit.rss / n) + 2 * (3 + k) for k, fit in fits.items()}

    def needed(k, best):
        """The margin for a candidate more than two rungs above the best so far."""
        small = [2 * (3 + j + 1) * (3 + j + 2) / (n - 3 - j - 2) for j in (k, best)]
        return margin * (sizes.index(k) > sizes.index(best) + 2) * (4 + small[0] - small[1])

    reached = 0
    for k in sizes:
        reached = k if aic[k] + needed(k, reached) < aic[reached] else reached
    ranked = sorted(sizes, key=lambda k: aic[k] + needed(k, reached))

    # The guard looks at z alone, and yields where the first safe candidate fits far worse.
    largest = {k: k and least_squares(table, k, ()).covariance.diagonal().max() for k in sizes}
    safe = next(k for k in ranked if largest[k] <= 1 or not guard)
    bounds = {k: np.clip((fits[safe].rss / fits[k].rss) ** 2, 1, 9) for k in sizes}
    best = next(k for k in ranked if largest[k] <= bounds[k] or not guard)

    behind = {k: 0.0 if k in ranked[: ranked.index(best)] else aic[k] - aic[best] for k in sizes}
    moves = {k: fits[k].g - fits[best].g for k in sizes}
    near = [k for k in sizes if behind[k] < 8 and max(moves[k] ** 2) <= 9 * fits[best].rss / n]
    weights = dict(zip(near, softmax([-behind[k] / 2 for k in near]), strict=True))
    disagreement = 1.5**2 * sum(weights[k] * moves[k] ** 2 for k in near)
    return Search(fits[best], {k: aic[k] / n for k in sizes}, weights, disagreement)


def reml(table):
    y, z, n = table["y"], table["z"], len(table["y"])
    contrasts = null_space(np.array([np.ones(n), table["x"], z]))
    ratios, left = np.exp(np.arange(-1, 28, 0.75)) / n, y @ contrasts
    sizes, scores, priors = [k for k in REML_SIZES if k <= (n - 1) // 2], {}, {}
    for k in sizes:
        unit = np.mean(np.sum(bumps(np.linspace(0, 1, 257), k, 1, 2) ** 2, axis=1))
        columns = contrasts.T @ bumps(z, k, 1, 2) / np.sqrt(unit)
        covariances = np.eye(n - 3) + ratios[:, None, None] * (columns @ columns.T)
        squares = np.linalg.solve(covariances, left) @ left
        logs = -((n - 3) * np.log(squares / (n - 3)) + np.linalg.slogdet(covariances)[1]) / 2
        scores[k] = -2 * np.logaddexp.reduce(logs) + 1.5 * np.log(k)
        priors[k] = np.exp(softmax(logs) @ np.log(ratios)) / unit

    def ridge(shares):
        def basis(z):
            return np.hstack(
                [bumps(z, k, 1, 2) * (w * priors[k]) ** 0.5 for k, w in shares.items()]
            )

        return regression(table, max(shares, key=shares.get), basis, 1.0)

    near = [k for k in sizes if scores[k] < min(scores.values()) + 2 * np.log(100)]
    weights = dict(zip(near, softmax([-scores[k] / 2 for k in near]), strict=True))
    fit = ridge(weights)
    disagreement = fit.doubt + sum(weights[k] * (ridge({k: 1}).g - fit.g) ** 2 for k in near)
    return Search(fit, {k: scores[k] / n for k in sizes}, weights, disagreement)
