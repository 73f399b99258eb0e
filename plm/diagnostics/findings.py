"""What the diagnostics mean, in plain words, with the option that deals with each.

A finding needs a small p-value and an effect large enough to matter. Half a dozen tests at the
usual 5% would trouble a quarter of all clean fits, and a million rows would fail them all.
"""

from collections.abc import Iterator

from plm.diagnostics.noise import NoiseFacts
from plm.errors import listed, quoted
from plm.inference.score_tests import f_test
from plm.results import Diagnostics, Note, Test
from plm.smoothing.methods import method_of
from plm.spec.spec import Spec

_SIGNIFICANT = 0.01
_LEAST_SHARE = 0.01
"""Of the variation, that a test's extra terms must explain."""
_LEAST_CORRELATION = 0.1
_OVERDISPERSED = 1.2
_HIGH_VIF = 10
_LITTLE_LEFT = 0.1
_HIGH_CONCURVITY = 0.9
_HIGH_COOK = 1.0
_UNSTABLE = 2.0


def _fails(test: Test, level: float = _SIGNIFICANT) -> bool:
    return test.p_value is not None and test.p_value < level


def _matters(test: Test, n: int) -> bool:
    """χ² is about n times the share explained, and so is F times its first degrees of freedom."""
    df = test.df or []
    return (test.statistic or 0) * (df[0] if len(df) == 2 else 1) > _LEAST_SHARE * n


def findings(
    report: Diagnostics, spec: Spec, noise: NoiseFacts, shape: tuple[float, float]
) -> list[Note]:
    """`shape` is the residuals' skewness and excess kurtosis."""
    return [
        *(list(_on_shared_noise(noise)) or _on_neighbours(report, spec, noise)),
        *_on_variance(report, spec, noise),
        *_on_residuals(report, spec, noise, *shape),
        *_on_terms(report, spec),
        *_on_smooths(report, spec),
    ]


def _verdict(noise: NoiseFacts, is_allowed_for: bool, remedy: str) -> str:
    if not noise.has_errors:
        return ""
    if is_allowed_for:
        return " The standard errors allow for it."
    return f" The standard errors do not allow for it. {remedy}."


def _on_shared_noise(noise: NoiseFacts) -> Iterator[Note]:
    if not (shared := noise.correlation):
        return
    groups, rho = shared.groups, shared.share * shared.rho
    remedy = "Give `time`" if noise.is_automatic else "Use `cov=auto`, or `cov=hac` with `time`"
    verdict = _verdict(noise, noise.allows_correlation, remedy)
    if abs(rho) > _LEAST_CORRELATION:
        order = f"along {quoted(groups.name)}" if groups.key else "in the order of the rows"
        yield Note("autocorrelation", f"The noise is correlated {order} ({rho:.2f}).{verdict}")
    elif groups.are_shared and shared.share > _LEAST_CORRELATION:
        found = f"Rows with the same {quoted(groups.name)} share {shared.share:.0%} of their noise."
        yield Note("shared_noise", found + verdict)


def _on_neighbours(report: Diagnostics, spec: Spec, noise: NoiseFacts) -> Iterator[Note]:
    rho = 1 - (report.tests["durbin_watson"].statistic or 2) / 2
    if not _fails(report.tests["breusch_godfrey"]) or abs(rho) <= _LEAST_CORRELATION:
        return
    remedy = "If that order is time, or keeps groups together, give `time` or `cluster`"
    if not noise.is_automatic:
        remedy = "If that order is time, use `cov=hac`; if it keeps groups together, `cov=cluster`"
    verdict = _verdict(noise, noise.allows_order, remedy)
    if spec.cluster and noise.has_errors:
        verdict = f" The standard errors allow for it within each {quoted(spec.cluster.name)}."
    order = quoted(spec.time.name) if spec.time else "the rows"
    yield Note(
        "autocorrelation",
        f"In the order of {order}, neighbouring residuals are correlated ({rho:.2f}).{verdict}",
    )


def _on_variance(report: Diagnostics, spec: Spec, noise: NoiseFacts) -> Iterator[Note]:
    unequal, spread = report.tests["breusch_pagan"], report.tests["overdispersion"]
    names = {variable.key: quoted(variable.name) for variable in spec.predictors}
    follows = [names.get(key, "the fitted value") for key in noise.variance_keys]
    if (follows and spec.family.has_scale) or (_fails(unequal) and _matters(unequal, report.n)):
        yield Note(
            "heteroscedasticity",
            f"The spread of the residuals changes with {', '.join(follows) or 'the terms'}."
            + _verdict(noise, noise.is_robust, "Use `cov=auto` or `cov=hc3`, or give `weights`"),
        )
    if _fails(spread) and (spread.statistic or 0) > _OVERDISPERSED:
        yield Note(
            "overdispersion",
            f"The counts vary {spread.statistic:.1f} times as much as their `family` allows."
            + _verdict(noise, noise.is_robust, "Use `cov=auto` or `cov=hc1`"),
        )


def _on_residuals(
    report: Diagnostics, spec: Spec, noise: NoiseFacts, skewness: float, kurtosis: float
) -> Iterator[Note]:
    tests = report.tests
    if _fails(tests["jarque_bera"], _SIGNIFICANT / 5) and max(2 * abs(skewness), abs(kurtosis)) > 1:
        remedy = "Look for outliers, or give noisy rows lower `weights`"
        if skewness > 0.5 and spec.response.is_plain:
            remedy = "Try `log()` or `sqrt()` of the response in `formula`, or another `family`"
        effect = "Prediction intervals " + ("allow for it" if noise.has_shape else "may be off")
        yield Note(
            "non_normal",
            f"The residuals are not normal (skewness {skewness:z.1f}, excess kurtosis "
            f"{kurtosis:z.1f}). {effect}, and β is still sound with many rows. {remedy}.",
        )
    reset = tests["reset"]
    if reset.statistic and reset.df:
        reset = f_test(reset.statistic / noise.design_effect(report.n), *reset.df)
    if _fails(reset) and _matters(tests["reset"], report.n):
        yield Note(
            "misspecified",
            "The residuals bend with the fitted values, so a curve or an interaction is missing. "
            "Move a linear column into `s()`, add `a:b`, or transform the response in `formula`.",
        )
    if rows := [row.row for row in report.influence.rows if row.cooks_distance > _HIGH_COOK]:
        yield Note(
            "influential_rows",
            f"Row {', '.join(map(str, rows))} (counted from 0) moves the fit a great deal by "
            "itself. Check its values, and refit with a `weights` of 0 there to see what depends "
            "on it.",
        )


def _on_terms(report: Diagnostics, spec: Spec) -> Iterator[Note]:
    inflated = [name for name, vif in report.vif.items() if vif and vif > _HIGH_VIF]
    if inflated and not spec.is_penalised:
        yield Note(
            "collinearity",
            f"{listed(inflated)} can nearly be predicted from the other linear columns (VIF above "
            f"{_HIGH_VIF}), so their separate effects are imprecise. Drop one, or use "
            "`penalty=ridge`.",
        )
    for name, share in report.share_left.items():
        if share is not None and share < _LITTLE_LEFT:
            yield Note(
                "little_left_after_smooth",
                f"Only {share:.1%} of the variation in {quoted(name)} is left after g(z), so its "
                "coefficient rests on little. Take it out of `x`, or report it with its interval.",
            )
    shifts = {name: each.std_errors_moved or 0 for name, each in report.stability.items()}
    if moved := [name for name, shift in shifts.items() if shift > _UNSTABLE]:
        average = ", or average the curves with `method=reml`" * (not method_of(spec).shrinks)
        yield Note(
            "unstable_coefficient",
            f"{listed(moved)} moves by more than {_UNSTABLE:g} standard errors between curves that "
            f"fit about equally well. Fix a generous `k`{average}.",
        )


def _on_smooths(report: Diagnostics, spec: Spec) -> Iterator[Note]:
    limited = any(shape.k or shape.k_max for shape in map(spec.shape, spec.formula.smooths))
    remedy = "Raise `k` or `k_max`, or leave them out" if limited else "Try a larger `k`"
    remedy += ", or try `method=reml`" * (not method_of(spec).shrinks)
    for smooth in report.smooths:
        check, name = smooth.k_check, quoted(smooth.name)
        if _fails(check, _SIGNIFICANT / 2 / len(report.smooths)) and _matters(check, report.n):
            yield Note(
                "k_too_small",
                f"The residuals still show a pattern that {name} is too stiff to follow. {remedy}.",
            )
        unpenalised = spec.has_intercept and not spec.is_penalised
        if (smooth.concurvity or 0) > _HIGH_CONCURVITY and unpenalised:
            yield Note(
                "concurvity",
                f"The other terms can reproduce {smooth.concurvity:.0%} of {name}, so its shape is "
                "poorly separated from theirs. Drop one of them from `formula`.",
            )
