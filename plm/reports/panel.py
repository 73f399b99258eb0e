"""Tables of absorbed effects, random effects and instruments. They name no single group."""

from collections.abc import Iterator

from plm.reports.formatting import ABSENT, number, p_value
from plm.results import Figure, InstrumentsDocument, ModelDocument, Test

Cells = tuple[str, list[str], list[list[str]], list[str]]
"""A table's title, header, rows and notes."""


def absorbed(model: ModelDocument) -> str:
    return ", ".join(f"{each.name} ({each.levels:,} levels)" for each in model.absorbed)


def tables(model: ModelDocument) -> Iterator[Cells]:
    if model.random_effects:
        rows = [[each.name, f"{each.levels:,}", number(each.sd)] for each in model.random_effects]
        note = "How much the groups' own intercepts or slopes differ from the population's."
        yield "Random effects", ["Term", "Groups", "Std. deviation"], rows, [note]
    if model.instruments:
        yield _instruments(model.instruments)


def _instruments(found: InstrumentsDocument) -> Cells:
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
    return "Instruments", ["Test", "Statistic", "p"], rows, notes


def _end(value: Figure, open_end: str) -> str:
    return open_end if value is None else number(value)
