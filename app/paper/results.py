"""Running every experiment, and writing its tables and figures."""

import csv
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import Progress

from app.paper import boston, figures
from app.paper.estimators import ARTICLES_OWN, Estimators
from app.paper.simulation import CURVES, SIZES, Errors, simulate
from plm.arrays import Floats
from plm.reports.tables import Table
from plm.reports.text import table_lines

_LEAD = ["RBF's lead", "Its SE"]


def reproduce(folder: Path, estimators: Estimators, draws: int, extra_draws: int, seed: int) -> str:
    """Write the files, and give the tables as text."""
    counts = {
        name: draws if name in ARTICLES_OWN else min(draws, extra_draws) for name in estimators
    }
    with Progress(console=Console(stderr=True)) as progress:
        task = progress.add_task("Simulating", total=sum(counts.values()))
        errors = simulate(estimators, counts, seed, partial(progress.advance, task))
    housing = boston.load()
    tables = {
        "simulation_by_size": _by_size(errors),
        "simulation_by_curve": _by_curve(errors),
        "simulation_spread": _spread(errors),
        "boston_correlations": _correlations(housing),
        "boston_ten_fold": _ten_fold(housing, estimators),
    }
    for name, table in tables.items():
        # Excel needs the byte-order mark to show the curves' names.
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file).writerows([table.header, *table.rows])
    (folder / "simulation_box_plots.png").write_bytes(figures.box_plots(errors))
    (folder / "boston_scatter_matrix.png").write_bytes(figures.scatter_matrix(housing))
    return "\n\n".join("\n".join(table_lines(table)) for table in tables.values())


def _by_size(errors: Errors) -> Table:
    rows = [
        [curve, str(n), *_cells(each[:, row, column].mean() for each in errors.values())]
        for row, curve in enumerate(CURVES)
        for column, n in enumerate(SIZES)
    ]
    note = "Draws: " + ", ".join(f"{name} {len(each)}" for name, each in errors.items()) + "."
    return Table("Mean MAE", ["g", "n", *errors], rows, [note])


def _by_curve(errors: Errors) -> Table:
    rows = [
        [curve, *_compared({name: each[:, row].mean(axis=1) for name, each in errors.items()})]
        for row, curve in enumerate(CURVES)
    ]
    return Table("Mean MAE, averaged over n", ["g", *errors, *_LEAD], rows, [])


def _spread(errors: Errors) -> Table:
    spreads = np.array([each.std(axis=0, ddof=1).mean(axis=1) for each in errors.values()])
    rows = [[curve, *_cells(row)] for curve, row in zip(CURVES, spreads.T, strict=True)]
    return Table("Standard deviation of the MAE, averaged over n", ["g", *errors], rows, [])


def _correlations(housing: dict[str, Floats]) -> Table:
    matrix = np.corrcoef(list(housing.values()))
    rows = [[name, *_cells(row, digits=3)] for name, row in zip(housing, matrix, strict=True)]
    return Table("Boston: correlations", ["Column", *housing], rows, [])


def _ten_fold(housing: dict[str, Floats], estimators: Estimators) -> Table:
    rows = [
        [folds, *_compared(boston.fold_mae(housing, estimators, shuffle))]
        for folds, shuffle in (("In order", False), ("Shuffled", True))
    ]
    note = "The article reports 0.086 for RBF and 0.087 for B-spline."
    header = ["Folds", *estimators, *_LEAD]
    return Table("Boston: 10-fold MAE, columns scaled to [0, 1]", header, rows, [note])


def _compared(samples: dict[str, Floats]) -> list[str]:
    """Each mean, then the paired difference B-spline − RBF and its standard error."""
    lead = samples["B-spline"] - samples["RBF"]
    means = [each.mean() for each in samples.values()]
    return _cells([*means, lead.mean(), lead.std(ddof=1) / np.sqrt(len(lead))])


def _cells(values: Iterable[float], digits: int = 4) -> list[str]:
    return [f"{value:z.{digits}f}" for value in values]
