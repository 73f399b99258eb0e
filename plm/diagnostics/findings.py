"""What the diagnostics mean, in plain words, with the option that deals with each.

A finding needs a small p-value and an effect large enough to matter. Half a dozen tests at the
usual 5% would trouble a quarter of all clean fits, and a million rows would fail them all.
"""

from collections.abc import Iterator

from plm.errors import listed, quoted
from plm.language.spec import Spec
from plm.results import Diagnostics, Note, Test

_SIGNIFICANT = 0.01
_HIGH_VIF = 10
_LITTLE_LEFT = 0.1
_HIGH_CONCURVITY = 0.9
_HIGH_COOK = 1.0
_UNSTABLE = 2.0


def _fails(test: Test, level: float = _SIGNIFICANT) -> bool:
    return test.p_value is not None and test.p_value < level


def findings(report: Diagnostics, spec: Spec, shape: tuple[float, float]) -> list[Note]:
    """`shape` is the residuals' skewness and excess kurtosis."""
    return [*_on_errors(report, spec, shape), *_on_terms(report, spec), *_on_smooths(report, spec)]


def _on_errors(report: Diagnostics, spec: Spec, shape: tuple[float, float]) -> Iterator[Note]:
    tests, cov = report.tests, spec.options.cov
    rho = 1 - (tests["durbin_watson"].statistic or 2) / 2
    if _fails(tests["breusch_godfrey"]) and abs(rho) > 0.05 and cov not in ("hac", "cluster"):
        order = (
            f"in the order of {quoted(spec.time.name)}" if spec.time else "in the order of the rows"
        )
        yield Note(
            "autocorrelation",
            f"Neighbouring residuals are correlated ({rho:.2f}) {order}, so the standard errors "
            "are wrong. For a time series use `cov=hac` with `time`; for grouped rows, "
            "`cov=cluster`.",
        )
    if (
        _fails(unequal := tests["breusch_pagan"])
        and (unequal.statistic or 0) > 0.002 * report.n
        and cov == "classical"
    ):
        yield Note(
            "heteroscedasticity",
            "The spread of the residuals changes with the terms, so the standard errors are wrong. "
            "Use `cov=hc3`, or give `weights`.",
        )
    skewness, kurtosis = shape
    if _fails(tests["jarque_bera"], _SIGNIFICANT / 5) and (
        abs(skewness) > 0.3 or abs(kurtosis) > 0.6
    ):
        yield Note(
            "non_normal",
            f"The residuals are not normal (skewness {skewness:.1f}, excess kurtosis "
            f"{kurtosis:.1f}), so prediction intervals may be off; β is still sound with many "
            "rows. Try `log()` or `sqrt()` of the response in `formula`, or another `family`.",
        )
    if _fails(reset := tests["reset"]) and (reset.statistic or 0) > 0.0005 * report.n:
        yield Note(
            "misspecified",
            "The residuals bend with the fitted values, so a curve or an interaction is missing. "
            "Move a linear column into `s()`, add `a:b`, or transform the response in `formula`.",
        )
    if (
        _fails(spread := tests["overdispersion"])
        and (spread.statistic or 0) > 1.2
        and cov == "classical"
    ):
        yield Note(
            "overdispersion",
            f"The counts vary {spread.statistic:.1f} times as much as a Poisson allows, so the "
            "standard errors are too small. Use `cov=hc1`.",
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
    if inflated and spec.options.penalty == "none":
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
    if moved := [
        name for name, each in report.stability.items() if (each.std_errors_moved or 0) > _UNSTABLE
    ]:
        yield Note(
            "unstable_coefficient",
            f"{listed(moved)} moves by more than {_UNSTABLE:g} standard errors between curves "
            "that fit about equally well. Fix a generous `k`, or average the curves with "
            "`method=reml`.",
        )


def _on_smooths(report: Diagnostics, spec: Spec) -> Iterator[Note]:
    for smooth in report.smooths:
        check = smooth.k_check
        if (
            _fails(check, _SIGNIFICANT / 2 / len(report.smooths))
            and (check.statistic or 0) * (check.df or [0])[0] > 0.002 * report.n
        ):
            yield Note(
                "k_too_small",
                f"The residuals still follow {quoted(smooth.name)}'s variable, so the curve is too "
                "stiff. Raise `k` or `k_max` or leave them out, or try `method=reml`.",
            )
        if (
            (smooth.concurvity or 0) > _HIGH_CONCURVITY
            and spec.has_intercept
            and spec.options.penalty == "none"
        ):
            yield Note(
                "concurvity",
                f"The other terms can reproduce {smooth.concurvity:.0%} of {quoted(smooth.name)}, "
                "so its shape is poorly separated from theirs. Drop one of them from `formula`.",
            )
