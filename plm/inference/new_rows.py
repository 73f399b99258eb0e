"""The noise of a new row: its variance and shape, and how well they are known."""

from dataclasses import replace

import numpy as np

from plm.inference.covariances import Scores
from plm.inference.uncertainty import Uncertainty
from plm.noise.shape import residual_quantiles
from plm.smoothing.methods import method_of
from plm.spec.spec import Spec


def with_new_rows(known: Uncertainty, scores: Scores, spec: Spec) -> Uncertainty:
    """With the ways in which the fit's noise differs from its family's."""
    if (noise := scores.noise) is None:
        return known
    known = replace(known, variance_function=noise.variance)
    if scores.residuals.family.is_least_squares:
        sample = scores.sample()
        chunk = scores.residuals.on(sample)
        relative = 1.0 if noise.is_applied else noise.variance(sample.values, chunk.eta[0])
        known = replace(known, quantiles=residual_quantiles(chunk.pearson / np.sqrt(relative)))
    # Where the correlation was not estimated, all of the noise may be correlated.
    if not method_of(spec).adapts or spec.formula.groupings:
        return known
    share = noise.correlation.share if noise.correlation else 0.0
    return replace(known, noise_df=_noise_df(share, known.df, scores.df_residual))


def _noise_df(share: float, df: float | None, most: float) -> float | None:
    """Satterthwaite's 1/ν = c²/df + (1 − c)²/(n − edf), where a share c of the noise is correlated.

    A few clusters leave the mean uncertain, but every row tells of the rest of the variance.
    """
    if not (df and df < most):
        return None
    return min(1 / (share**2 / df + (1 - share) ** 2 / most), most)
