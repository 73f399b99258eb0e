"""What the summary and the report both say, as tables of formatted cells."""

from collections.abc import Iterator
from dataclasses import dataclass

from plm.reports import glossary
from plm.reports.formatting import ABSENT, number, p_value, share
from plm.results import Diagnostics, ModelDocument, Test

_METRICS = {
    "r2": "R²",
    "mae": "MAE",
    "rmse": "RMSE",
    "cv_mae": "Cross-validated MAE",
    "accuracy": "Accuracy",
    "log_loss": "Log loss",
    "cv_log_loss": "Cross-validated log loss",
    "deviance": "Deviance",
    "null_deviance": "Null deviance",
    "adj_r2": "Adjusted R²",
    "sigma": "Residual standard error",
    "aic": "AIC per row",
    "bic": "BIC per row",
}
_TESTS = {
    "durbin_watson": ("Durbin–Watson", "autocorrelation"),
    "breusch_godfrey": ("Breusch–Godfrey", "autocorrelation"),
    "breusch_pagan": ("Breusch–Pagan", "unequal variance"),
    "jarque_bera": ("Jarque–Bera", "non-normal errors"),
    "reset": ("RESET", "a missed curve"),
    "overdispersion": ("Dispersion", "excess variance"),
}


@dataclass(frozen=True)
class Table:
    """The first `text_columns` columns hold words, and the rest figures."""

    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]
    text_columns: int = 1


def facts(model: ModelDocument) -> dict[str, str]:
    dropped = f" ({model.n_dropped:,} more dropped for missing values)" if model.n_dropped else ""
    known = {"Rows": f"{model.n:,}{dropped}"}
    if model.smooths:
        known["Method"] = glossary.method(model)
    if model.levels:
        known["Classes"] = glossary.classes(model)
    if model.path:
        chosen = ", by cross-validation" if model.path.alphas else ""
        penalty = model.options.get("penalty")
        known["Penalty"] = f"{penalty}, α = {number(model.path.alpha, 3)}{chosen}"
    elif any(each.std_error is not None for each in model.coefficients):
        lags = f", {model.options['lags']} lags" if "lags" in model.options else ""
        known["Standard errors"] = glossary.errors(model) + lags
    if model.descent:
        steps, rate = model.descent.iterations, number(model.descent.learning_rate, 3)
        known["Solver"] = f"gradient descent, {steps:,} steps at rate {rate}"
    known["Degrees of freedom"] = f"{_df(model.edf)} used, {_df(model.df_residual)} left"
    return known


def metrics(model: ModelDocument, diagnostics: Diagnostics) -> dict[str, str]:
    """The figures that exist, the most telling first."""
    values = {name: getattr(model.metrics, name) for name in _METRICS}
    shown = {
        _METRICS[name]: share(value) if name == "accuracy" else number(value)
        for name, value in values.items()
        if value is not None
    }
    if diagnostics.classification and diagnostics.classification.auc is not None:
        return {"AUC": number(diagnostics.classification.auc, 3), **shown}
    return shown


def estimates(model: ModelDocument, diagnostics: Diagnostics) -> Iterator[Table]:
    if model.coefficients:
        yield _coefficients(model)
    if model.smooths:
        yield _smooths(model, diagnostics)


def checks(diagnostics: Diagnostics) -> Iterator[Table]:
    tables = (_tests(diagnostics), _collinearity(diagnostics), _influence(diagnostics))
    return (table for table in (*tables, _confusion(diagnostics)) if table.rows)


def _coefficients(model: ModelDocument) -> Table:
    statistic = "z" if model.metrics.sigma is None else "t"
    header = ["Term", "Estimate", "Std. error", statistic, "p", "95% low", "95% high"]
    rows = [
        [
            each.name,
            number(each.estimate),
            number(each.std_error),
            number(each.statistic, 3),
            p_value(each.p_value),
            number(each.ci_low),
            number(each.ci_high),
        ]
        for each in model.coefficients
    ]
    scale = glossary.scale(model)
    notes = [] if scale == model.response else [f"On the scale of the {scale}."]
    if references := [f"{name}[{level}]" for name, level in model.reference_levels.items()]:
        notes.append(f"Categories are measured against {', '.join(references)}.")
    if model.path:
        notes.append("A shrunken coefficient has no standard error or p-value.")
    width = 2 if all(each.std_error is None for each in model.coefficients) else len(header)
    return Table("Coefficients", header[:width], [row[:width] for row in rows], notes)


def _smooths(model: ModelDocument, diagnostics: Diagnostics) -> Table:
    tested = {each.name: each for each in diagnostics.smooths}
    rows = []
    for smooth in model.smooths:
        row = [smooth.name, glossary.basis(smooth.basis)[0], str(smooth.k), _df(smooth.edf)]
        if found := tested.get(smooth.name):
            tests = (found.no_effect, found.linearity)
            row += [*(p_value(test.p_value) for test in tests), share(found.concurvity)]
        rows.append(row + [ABSENT] * (7 - len(row)))
    header = ["Term", "Basis", "k", "edf", "p, no effect", "p, linear", "Concurvity"]
    note = (
        "A small p speaks against no effect, or against a straight line. "
        "Concurvity is the share of a smooth that the other terms could stand in for."
    )
    return Table("Smooths", header, rows, [note], text_columns=2)


def _tests(diagnostics: Diagnostics) -> Table:
    named: dict[tuple[str, str], Test] = {("F", "any effect at all"): diagnostics.anova.f}
    for key, test in diagnostics.tests.items():
        named[_TESTS.get(key, (key.replace("_", " ").capitalize(), ""))] = test
    rows, left_out = [], dict[str, list[str]]()
    for (name, subject), test in named.items():
        if test.statistic is not None:
            rows.append([name, subject, number(test.statistic), p_value(test.p_value)])
        elif test.reason and name != "Dispersion":
            left_out.setdefault(test.reason, []).append(name)
    notes = [f"Not run: {', '.join(names)}. {reason}" for reason, names in left_out.items()]
    return Table("Tests", ["Test", "Looks for", "Statistic", "p"], rows, notes, text_columns=2)


def _collinearity(diagnostics: Diagnostics) -> Table:
    left = diagnostics.share_left
    header = ["Term", "VIF", "Left after the smooths"][: 3 if left else 2]
    rows = [
        [name, number(vif, 3), share(left.get(name))][: len(header)]
        for name, vif in diagnostics.vif.items()
    ]
    condition = diagnostics.condition_number
    notes = [] if condition is None else [f"Condition number {number(condition, 3)}."]
    return Table("Collinearity", header, rows, notes)


def _influence(diagnostics: Diagnostics) -> Table:
    rows = [
        [str(each.row), number(each.leverage, 3), number(each.cooks_distance, 3)]
        for each in diagnostics.influence.rows[:5]
    ]
    header = ["Row", "Leverage", "Cook's distance"]
    return Table("Most influential rows", header, rows, ["Rows are counted from 0."])


def _confusion(diagnostics: Diagnostics) -> Table:
    found = diagnostics.classification
    labels, counts = (found.labels, found.confusion) if found else ([], [])
    rows = [[label, *(f"{n:,}" for n in row)] for label, row in zip(labels, counts, strict=True)]
    note = "Each line is a true class, and each column the label that the model gave."
    return Table("Confusion matrix", ["Class", *labels], rows, [note])


def _df(value: float) -> str:
    return f"{value:,.1f}".removesuffix(".0")
