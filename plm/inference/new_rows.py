"""How well the variance of a new row's noise is known."""

from dataclasses import replace

from plm.inference.infer import Inference
from plm.inference.uncertainty import Uncertainty
from plm.smoothing.methods import method_of
from plm.spec.spec import Spec


def with_noise_df(inference: Inference, spec: Spec) -> Uncertainty | None:
    """Satterthwaite's 1/ν = c²/df + (1 − c)²/(n − edf), where a share c of the noise is correlated.

    A few clusters leave the mean uncertain, but every row tells of the rest of the variance.
    Where c was not estimated, all of the noise may be correlated.
    """
    known, noise, most = inference.uncertainty, inference.scores.noise, inference.scores.df_residual
    is_estimated = method_of(spec).adapts and not spec.formula.groupings
    if not (known and known.df and known.df < most and noise and is_estimated):
        return known
    share = noise.correlation.share if noise.correlation else 0.0
    df = 1 / (share**2 / known.df + (1 - share) ** 2 / most)
    return replace(known, noise_df=min(df, most))
