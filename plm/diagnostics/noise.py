"""The noise as the diagnostics see it, whatever `cov` the fit was given."""

from dataclasses import dataclass, replace

from plm.estimators.alternation import Estimate
from plm.estimators.dependence import correlation_in
from plm.estimators.problem import Problem
from plm.inference.covariances import COVARIANCES, Covariance
from plm.model.model import Model
from plm.noise.correlation import Correlation
from plm.noise.model import NoiseModel, independent_noise
from plm.smoothing.methods import method_of


def cautious_covariance(problem: Problem, estimate: Estimate, stated: Covariance) -> Covariance:
    """`cov=auto`'s, with the noise modelled even if the fit did not model it."""
    scores, spec, schema = stated.scores, stated.spec, stated.schema
    if not (spec.family.has_likelihood and scores.scale > 0 and scores.df_residual):
        return stated
    automatic = COVARIANCES["auto"]
    # The noise model knows nothing of effects of groups, of instruments or of places.
    if spec.formula.groupings or spec.formula.instruments or spec.options.coordinates:
        return stated if stated.is_robust else automatic(scores, spec, schema)
    if scores.noise and method_of(spec).adapts:
        return stated if stated.is_automatic else automatic(scores, spec, schema)
    keys = [variable.key for variable in spec.predictors]
    if noise := independent_noise(scores.residuals, problem.sample(), keys):
        evidence = correlation_in(problem, estimate, noise, spec, schema)
        noise = replace(noise, correlation=evidence.correlation if evidence else None)
    # A family that was taken at its word has not had its dispersion estimated.
    pearson = scores.residuals.on(problem.sample()).pearson
    variance = float(pearson @ pearson) / len(pearson) * scores.n / scores.df_residual
    return automatic(replace(scores, noise=noise or NoiseModel(), variance=variance), spec, schema)


@dataclass(frozen=True)
class NoiseFacts:
    """What a model's errors allow for, and what was found on its training rows."""

    has_errors: bool
    is_automatic: bool
    is_robust: bool
    allows_correlation: bool
    allows_order: bool
    """Correlation between neighbouring rows, in the order of `time` or as they came."""
    has_shape: bool
    """Prediction intervals use the residuals' own quantiles, or their changing variance."""
    correlation: Correlation | None = None
    variance_keys: tuple[str, ...] = ()
    """What the variance follows, if it changes by much."""

    def design_effect(self, n: int) -> float:
        """By how much the correlation multiplies the variance of a slowly changing effect."""
        if not (shared := self.correlation):
            return 1.0
        return max(1 - shared.share + shared.design_effect * n / shared.groups.count, 1.0)

    @classmethod
    def of(cls, model: Model) -> "NoiseFacts":
        """For other rows than the training ones."""
        spec, used, known = model.spec, model._outline.noise, model.fitted.uncertainty
        # Format 1 has no `noise`, and keeps its lags among the options.
        has_lags = (used.lags if used else model._outline.options.get("lags")) is not None
        return cls(
            has_errors=known is not None and not spec.is_penalised,
            is_automatic=used is not None and used.cov != spec.options.cov,
            is_robust=not spec.trusts_variance,
            allows_correlation=has_lags or bool(spec.cluster or spec.options.coordinates),
            allows_order=has_lags,
            has_shape=known is not None
            and (known.quantiles is not None or bool(known.variance_function.factors)),
        )

    def with_found(self, model: Model, noise: NoiseModel | None) -> "NoiseFacts":
        noise = noise or NoiseModel()
        factors = noise.variance.factors if noise.is_unequal or noise.is_applied else ()
        return replace(
            self,
            allows_order=self.allows_order and model.spec.is_ordered,
            correlation=noise.correlation,
            variance_keys=tuple(factor.key for factor in factors),
        )
