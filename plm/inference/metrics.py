"""Sums of errors that add over chunks, and the metrics made from them."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import fdtrc

from plm import criteria
from plm.arrays import Array, Floats
from plm.data.rows import Frame
from plm.estimators.working import Likelihood, weighted_sum
from plm.families import Family
from plm.results import Metrics, Test, figure
from plm.terms.layout import Predictor


@dataclass(frozen=True)
class ErrorSums:
    """Weighted sums. `level` and `spread` are those of y − origin and of its square."""

    n: int
    weight: float
    loss: float = 0.0
    saturated: float = 0.0
    absolute: float = 0.0
    squares: float = 0.0
    level: float = 0.0
    spread: float = 0.0
    correct: float | None = None

    def __add__(self, other: "ErrorSums") -> "ErrorSums":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return ErrorSums(*(None if a is None else a + b for a, b in pairs))  # type: ignore[arg-type]

    @property
    def mean_weight(self) -> float:
        return self.weight / self.n

    @property
    def total_squares(self) -> float:
        return max(self.spread - self.level**2 / self.weight, 0.0)

    @property
    def score(self) -> float:
        """Log loss for a classifier, and otherwise the mean absolute error."""
        return (self.absolute if self.correct is None else self.loss) / self.weight


def count_errors(
    family: Family, y: Array, eta: Floats, extra: Floats, weights: Floats | None, origin: float
) -> ErrorSums:
    def total(values: Any) -> float:
        return float(weighted_sum(values, weights))

    def squares(values: Floats) -> float:
        return float(values @ (values if weights is None else values * weights))

    mean = family.mean(eta, extra)
    weight = float(len(y) if weights is None else weights.sum())
    if mean.ndim > 1:
        return ErrorSums(
            len(y),
            weight,
            total(family.loss(y, eta, extra)),
            correct=total(mean.argmax(axis=0) == y),
        )
    residuals, centred = y - mean, y - origin
    rss = squares(residuals)
    loss, saturated = (
        (rss / 2, 0.0)
        if family.is_quadratic
        else (total(family.loss(y, eta, extra)), total(family.saturated_loss(y)))
    )
    return ErrorSums(
        len(y),
        weight,
        loss,
        saturated,
        total(np.abs(residuals)),
        rss,
        total(centred),
        squares(centred),
    )


def errors_on(likelihood: Likelihood, predictor: Predictor, origin: float) -> ErrorSums:
    family, response, weight = likelihood.family, likelihood.response, likelihood.weight

    def each(frame: Frame) -> ErrorSums:
        eta = predictor.eta(frame, predictor.design.blocks(frame))
        weights = frame.optional(weight)
        return count_errors(family, frame.values[response], eta, predictor.extra, weights, origin)

    return likelihood.rows.total(each)


def _ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom > 0 else math.nan


def plain_metrics(errors: ErrorSums, family: Family) -> Metrics:
    """Those that mean the same on any rows. Gaussian weights count as if their mean were 1."""
    deviance = None if family.is_quadratic else figure(2 * errors.loss)
    if errors.correct is not None:
        return Metrics(
            deviance=deviance,
            log_loss=figure(errors.score),
            accuracy=errors.correct / errors.weight,
        )
    return Metrics(
        mae=figure(errors.score),
        rmse=figure(math.sqrt(errors.squares / errors.weight)),
        rss=figure(errors.squares / errors.mean_weight),
        r2=figure(1 - _ratio(errors.squares, errors.total_squares)),
        deviance=deviance,
    )


def overall_f(total: float, rss: float, df_model: float, df_residual: float) -> Test:
    """F = ((SST − SSE)/df_model)/(SSE/df_residual)."""
    if df_model < 0.5 or df_residual <= 0 or rss <= 0:
        return Test(reason="The F test needs a term besides the intercept, and some error left.")
    statistic = max(total - rss, 0.0) / df_model / (rss / df_residual)
    return Test(
        figure(statistic), figure(fdtrc(df_model, df_residual, statistic)), [df_model, df_residual]
    )


def training_metrics(
    errors: ErrorSums, family: Family, parameters: float, null_loss: float | None
) -> Metrics:
    n = errors.n
    mean_square = errors.squares / errors.weight
    if family.is_quadratic:
        misfit = math.log(mean_square) if mean_square > 0 else math.nan
    else:
        misfit = 2 * (errors.loss + errors.saturated) / n
        mean_square = 2 * errors.loss / n
    count = np.float64(parameters)
    scores = {
        name: figure(score(misfit, count, n))
        for name, score in criteria.PENALISED_LIKELIHOODS.items()
    }
    return replace(
        plain_metrics(errors, family),
        gcv=figure(criteria.gcv(mean_square, count, n)),
        null_deviance=None if null_loss is None else figure(2 * null_loss),
        **scores,
    )


def with_variance_explained(
    metrics: Metrics,
    errors: ErrorSums,
    total: float,
    df_total: float,
    df_residual: float,
    test: Test,
) -> Metrics:
    """R² = 1 − SSE/SST, its adjusted form, σ̂ and the F test."""
    variance = _ratio(errors.squares, df_residual)
    return replace(
        metrics,
        r2=figure(1 - _ratio(errors.squares, total)),
        adj_r2=figure(1 - _ratio(variance, _ratio(total, df_total))),
        sigma=figure(math.sqrt(variance / errors.mean_weight)),
        f_statistic=test.statistic,
        f_p_value=test.p_value,
    )
