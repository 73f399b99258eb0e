"""The public data sets in the folder that PLM_REFERENCE_DATA names, and folds of them."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd


def folder() -> Path:
    if "PLM_REFERENCE_DATA" not in os.environ:
        raise SystemExit("Set PLM_REFERENCE_DATA to the folder with catalog.json.")
    return Path(os.environ["PLM_REFERENCE_DATA"])


def catalog() -> dict:
    return json.loads((folder() / "catalog.json").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Case:
    name: str
    table: pd.DataFrame
    """Complete rows, with categories as text."""
    y: str
    x: list[str]
    z: list[str]

    def formula(self, *smooths: str) -> str:
        return f"{self.y} ~ {' + '.join([*self.x, *smooths])}"

    def folds(
        self, count: int, most_rows: int | None = None, seed: int = 0
    ) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
        """Training and test rows. A test row whose category the training rows lack is left out."""
        rows = self.table.iloc[np.random.default_rng(seed).permutation(len(self.table))[:most_rows]]
        pairs = []
        for number in range(count):
            held = np.arange(len(rows)) % count == number
            train, test = rows[~held], rows[held]
            for name in rows.select_dtypes(exclude="number"):
                test = test[test[name].isin(train[name])]
            pairs.append((train, test))
        return pairs


def case(name: str, x: list[str] | None = None, z: list[str] | None = None) -> Case:
    """The catalog's model for a data set, unless other terms are given."""
    entry = catalog()[name]
    model = entry["model"]
    label = f"{name}, s({z[0]})" if z else name
    y, x, z = model["response"], model["linear"] if x is None else x, z or model["smooth"]
    table = pd.read_csv(folder() / entry["file"])[[y, *x, *z]].dropna()
    for column in set(entry["categorical"]) & set(x):
        table[column] = "level " + table[column].astype(str)
    return Case(label, table, y, x, z)


def one_smooth_cases() -> list[Case]:
    models = {name: entry["model"] for name, entry in catalog().items()}
    names = [
        name
        for name, model in models.items()
        if model["family"] == "gaussian" and len(model["smooth"]) == 1
    ]
    boston = ["rm", "lstat", "ptratio"]
    return [*map(case, names), case("boston", boston, ["dis"]), case("boston", boston, ["crim"])]
