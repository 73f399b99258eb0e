"""What the summary and the report both say, as tables of formatted cells."""

from collections.abc import Iterator
from dataclasses import dataclass

from plm.reports import glossary, noise
from plm.reports.formatting import ABSENT, number, p_value, share, shortened
from plm.results import (
    Diagnostics,
    Figure,
    InstrumentsDocument,
    ModelDocument,
    Note,
    SmoothChecks,
    Test,
)

_METRICS = {
    "auc": ("AUC", "0.5 is guessing, 1 is perfect"),
    "r2": ("R²", "share of variance explained"),
    "pinball_loss": ("Pinball loss", "lower is better"),
    "share_below": ("Rows at or below", "should be near the quantile"),
    "mae": ("MAE", "mean error, in units of {y}"),
    "rmse": ("RMSE", "as MAE, but large errors count more"),
    "cv_mae": ("Cross-validated MAE", "on rows held out of the fit"),
    "cv_deviance": ("Cross-validated deviance", "on rows held out of the fit"),
    "cv_pinball_loss": ("Cross-validated pinball loss", "on rows held out of the fit"),
    "accuracy": ("Accuracy", "rows given the right class"),
    "log_loss": ("Log loss", "lower is better"),
    "cv_log_loss": ("Cross-validated log loss", "on rows held out of the fit"),
    "deviance": ("Deviance", "misfit of this model"),
    "null_deviance": ("Null deviance", "misfit with no terms"),
    "adj_r2": ("Adjusted R²", "allows for the model's size"),
    "sigma": ("Residual SE", "the noise, in units of {y}"),
    "log_likelihood": ("Log-likelihood", "higher is better, on the same rows"),
    "aic": ("AIC per row", "lower is better, on the same rows"),
    "bic": ("BIC per row", "as AIC, but favours small models"),
}
_COLUMNS = {
    "weights": "Weights",
    "trials": "Trials",
    "cluster": "Clusters",
    "time": "Time order",
    "coordinates": "Coordinates",
}
"""The options that name columns which the formula does not show."""
UNCHECKED = "The checks were not run. `plm.fit_and_diagnose` runs them."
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
    dropped = f" ({model.n_dropped:,} more dropped)" if model.n_dropped else ""
    known = {"Rows": f"{model.n:,}{dropped}"}
    for option, heading in _COLUMNS.items():
        if named := model.options.get(option):
            known[heading] = named if isinstance(named, str) else ", ".join(named)
    if model.absorbed:
        known["Absorbed"] = ", ".join(
            f"{each.name} ({each.levels:,} levels)" for each in model.absorbed
        )
    if model.smooths:
        known["Method"] = glossary.method(model)
    if levels := model.options.get("quantile"):
        known["Quantile"] = ", ".join(map(str, levels if isinstance(levels, list) else [levels]))
    if parameters := model.family_parameters.items():
        known["Family"] = ", ".join(f"{name} = {number(value, 3)}" for name, value in parameters)
    if model.levels:
        known["Classes"] = glossary.classes(model)
    if model.path:
        chosen = ", by cross-validation" if model.path.alphas else ""
        penalty = model.options.get("penalty")
        known["Penalty"] = f"{penalty}, α = {number(model.path.alpha, 3)}{chosen}"
    elif any(each.std_error is not None for each in model.coefficients):
        known["Standard errors"] = noise.errors(model)
    if model.noise:
        known["Noise"] = noise.found(model.noise)
    if model.descent:
        steps, rate = model.descent.iterations, number(model.descent.learning_rate, 3)
        known["Solver"] = f"gradient descent, {steps:,} steps at rate {rate}"
    known["Degrees of freedom"] = f"{_df(model.edf)} used, {_df(model.df_residual)} left"
    return known


def notes(model: ModelDocument, diagnostics: Diagnostics | None) -> list[Note]:
    return [*model.warnings, *(diagnostics.findings if diagnostics else ())]


def metrics(model: ModelDocument, diagnostics: Diagnostics | None) -> dict[str, str]:
    """The figures that exist, the most telling first."""
    classified = diagnostics.classification if diagnostics else None
    values = {**vars(model.metrics), "auc": classified.auc if classified else None}
    return {
        heading: share(value) if name in ("accuracy", "share_below") else number(value)
        for name, (heading, _) in _METRICS.items()
        if (value := values[name]) is not None
    }


def metric_hints(model: ModelDocument) -> dict[str, str]:
    """How to read each of `metrics`."""
    return {name: hint.format(y=shortened(model.response, 30)) for name, hint in _METRICS.values()}


def estimates(model: ModelDocument, diagnostics: Diagnostics | None) -> Iterator[Table]:
    if model.coefficients:
        yield _coefficients(model)
    if model.smooths:
        yield _smooths(model, diagnostics.smooths if diagnostics else [])
    if model.random_effects:
        rows = [[each.name, f"{each.levels:,}", number(each.sd)] for each in model.random_effects]
        note = "How much the groups' own intercepts or slopes differ from the population's."
        yield Table("Random effects", ["Term", "Groups", "Std. deviation"], rows, [note])
    if model.instruments:
        yield _instruments(model.instruments)


def checks(diagnostics: Diagnostics | None) -> list[Table]:
    makers = (_drift, _tests, _collinearity, _influence, _confusion)
    return [table for make in makers if diagnostics and (table := make(diagnostics)).rows]


def _coefficients(model: ModelDocument) -> Table:
    statistic = glossary.statistic(model)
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
    notes = [
        f"An estimate is the change in {'' if scale == model.response else 'the '}{scale} for one "
        "unit more of its term, with the others held fixed."
    ]
    if references := [f"{name}[{level}]" for name, level in model.reference_levels.items()]:
        notes.append(f"Categories are measured against {', '.join(references)}.")
    if model.path:
        notes.append("A shrunken coefficient has no standard error or p-value.")
    width = 2 if all(each.std_error is None for each in model.coefficients) else len(header)
    return Table("Coefficients", header[:width], [row[:width] for row in rows], notes)


def _smooths(model: ModelDocument, checked: list[SmoothChecks]) -> Table:
    tested = {each.name: each for each in checked}
    rows = []
    for smooth in model.smooths:
        row = [smooth.name, glossary.basis(smooth.basis)[0], str(smooth.k), _df(smooth.edf)]
        if found := tested.get(smooth.name):
            tests = (found.no_effect, found.linearity)
            row += [*(p_value(test.p_value) for test in tests), share(found.concurvity)]
        rows.append(row + [ABSENT] * (7 - len(row)))
    header = ["Term", "Basis", "k", "edf", "p, no effect", "p, linear", "Concurvity"]
    notes = ["edf is 1 for a straight line, and grows as a curve bends."]
    if not tested:
        return Table("Smooths", header[:4], [row[:4] for row in rows], notes, text_columns=2)
    notes.append(
        "A small p speaks against no effect, or against a straight line. "
        "Concurvity is the share of a smooth that the other terms could stand in for."
    )
    return Table("Smooths", header, rows, notes, text_columns=2)


def _instruments(found: InstrumentsDocument) -> Table:
    def row(name: str, test: Test) -> list[str]:
        return [name, number(test.statistic, 3), p_value(test.p_value)]

    rows = []
    for stage in found.first_stage:
        rows.append(row(f"First-stage F, {stage.name}", stage.f))
        rows.append([f"Effective F, {stage.name}", number(stage.effective_f, 3), ABSENT])
    rows.append(row("Endogeneity (Wu–Hausman)", found.endogeneity))
    if found.overidentification.statistic is not None:
        rows.append(row("Over-identification", found.overidentification))
    notes = ["Instruments are weak where the effective F is below 10."]
    if found.anderson_rubin is not None:
        parts = [f"{_end(low, '−∞')} to {_end(high, '∞')}" for low, high in found.anderson_rubin]
        notes.append(
            f"The Anderson–Rubin 95% set for {found.first_stage[0].name}, which holds even then, "
            f"is {' and '.join(parts) or 'empty'}."
        )
    return Table("Instruments", ["Test", "Statistic", "p"], rows, notes)


def _end(value: Figure, open_end: str) -> str:
    return open_end if value is None else number(value)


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
    notes = ["A small p says that the test sees what it looks for. Findings say when that matters."]
    notes += [f"Not run: {', '.join(names)}. {reason}" for reason, names in left_out.items()]
    return Table("Tests", ["Test", "Looks for", "Statistic", "p"], rows, notes, text_columns=2)


def _drift(diagnostics: Diagnostics) -> Table:
    found = diagnostics.drift
    shifts = [*found.columns.items(), ("(Predictions)", found.predictions)] if found else []
    rows = [
        [name, share(each.distance), p_value(each.p_value), share(each.missing), share(each.unseen)]
        for name, each in shifts
    ]
    note = "Distance is the largest change in the share of rows in any range, or set of levels."
    header = ["Column", "Distance", "p", "Missing", "New levels"]
    return Table("Drift", header, rows, [(found and found.reason) or note])


def _collinearity(diagnostics: Diagnostics) -> Table:
    left = diagnostics.share_left
    header = ["Term", "VIF", "Left after the smooths"][: 3 if left else 2]
    rows = [
        [name, number(vif, 3), share(left.get(name))][: len(header)]
        for name, vif in diagnostics.vif.items()
    ]
    condition = diagnostics.condition_number
    notes = ["A VIF above 10 says that the other terms nearly predict this one."]
    notes += [] if condition is None else [f"Condition number {number(condition, 3)}."]
    return Table("Collinearity", header, rows, notes)


def _influence(diagnostics: Diagnostics) -> Table:
    rows = [
        [str(each.row), number(each.leverage, 3), number(each.cooks_distance, 3)]
        for each in diagnostics.influence.rows[:5]
    ]
    header = ["Row", "Leverage", "Cook's distance"]
    note = "Rows are counted from 0. Check the values of any row whose distance is near 1 or above."
    return Table("Most influential rows", header, rows, [note])


def _confusion(diagnostics: Diagnostics) -> Table:
    found = diagnostics.classification
    labels, counts = (found.labels, found.confusion) if found else ([], [])
    rows = [[label, *(f"{n:,}" for n in row)] for label, row in zip(labels, counts, strict=True)]
    note = "Each line is a true class, and each column the label that the model gave."
    return Table("Confusion matrix", ["Class", *labels], rows, [note])


def _df(value: float) -> str:
    return f"{value:,.1f}".removesuffix(".0")
