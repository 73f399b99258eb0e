"""Running every experiment, and writing its tables and figures."""

import csv
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import Progress

from app.paper import boston, figures
from app.paper.estimators import Estimators
from app.paper.simulation import CURVES, SIZES, simulate
from app.reports.contents import Table
from app.reports.text import table_lines
from plm.arrays import Floats


def reproduce(folder: Path, estimators: Estimators, draws: int, seed: int) -> str:
    """Write the files, and give the tables as text."""
    with Progress(console=Console(stderr=True)) as progress:
        task = progress.add_task("Simulating", total=draws)
        errors = simulate(estimators, draws, seed, lambda: progress.advance(task))
    names, housing = list(estimators), boston.load()
    tables = {
        "simulation_by_size": _by_size(errors, names),
        "simulation_by_curve": _by_curve(errors, names),
        "boston_correlations": _correlations(housing),
        "boston_ten_fold": _ten_fold(housing, estimators),
    }
    for name, table in tables.items():
        # Excel needs the byte-order mark to show the curves' names.
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file).writerows([table.header, *table.rows])
    (folder / "simulation_box_plots.png").write_bytes(figures.box_plots(errors, names))
    (folder / "boston_scatter_matrix.png").write_bytes(figures.scatter_matrix(housing))
    return "\n\n".join("\n".join(table_lines(table)) for table in tables.values())


def _by_size(errors: Floats, names: list[str]) -> Table:
    rows = [
        [curve, str(n), *_cells(errors[:, row, column].mean(axis=0))]
        for row, curve in enumerate(CURVES)
        for column, n in enumerate(SIZES)
    ]
    return Table(f"Mean MAE of {len(errors)} draws", ["g", "n", *names], rows, [])


def _by_curve(errors: Floats, names: list[str]) -> Table:
    means = errors.mean(axis=(0, 2))
    spreads = errors.std(axis=0, ddof=1).mean(axis=1)
    rows = [
        [curve, *_cells(mean), *_cells(spread)]
        for curve, mean, spread in zip(CURVES, means, spreads, strict=True)
    ]
    header = ["g", *names, *(f"SD {name}" for name in names)]
    return Table("Mean MAE and its standard deviation, averaged over n", header, rows, [])


def _correlations(housing: dict[str, Floats]) -> Table:
    matrix = np.corrcoef(list(housing.values()))
    rows = [[name, *_cells(row, digits=3)] for name, row in zip(housing, matrix, strict=True)]
    return Table("Boston: correlations", ["Column", *housing], rows, [])


def _ten_fold(housing: dict[str, Floats], estimators: Estimators) -> Table:
    rows = [
        [folds, *_cells(boston.ten_fold_mae(housing, estimators, shuffle))]
        for folds, shuffle in (("In order", False), ("Shuffled", True))
    ]
    note = "The article reports 0.086 for RBF and 0.087 for B-spline."
    return Table(
        "Boston: 10-fold MAE, columns scaled to [0, 1]", ["Folds", *estimators], rows, [note]
    )


def _cells(values: Iterable[float], digits: int = 4) -> list[str]:
    return [f"{value:.{digits}f}" for value in values]
