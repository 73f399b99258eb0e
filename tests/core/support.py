"""Data, and a table in parts, for the tests of the core."""

import os
from pathlib import Path

import numpy as np
import pytest

import plm

METHODS = pytest.mark.parametrize("method", ["select", "reml"])
BOSTON = Path(__file__).parents[2] / "examples" / "boston.csv"
needs_reference_data = pytest.mark.skipif(
    "PLM_REFERENCE_DATA" not in os.environ, reason="PLM_REFERENCE_DATA is not set"
)


def base(n=200, seed=0):
    """y = 2x + sin 6z + noise of standard deviation 0.5."""
    rng = np.random.default_rng(seed)
    x, z = rng.random((2, n))
    return {"y": 2 * x + np.sin(6 * z) + rng.normal(0, 0.5, n), "x": x, "z": z}


def rich(n=600, seed=0):
    """Columns for every family and option."""
    rng = np.random.default_rng([seed, 1])
    table = base(n, seed) | {"u": rng.random(n), "a": rng.normal(size=n)}
    signal = table["x"] + np.sin(6 * table["z"]) - 0.5
    latent = signal + rng.logistic(size=n)
    return table | {
        "kind": rng.choice(["p", "q", "r"], n),
        "firm": rng.integers(40, size=n),
        "w": rng.uniform(0.5, 2, n),
        "t": rng.permutation(n).astype(float),
        "event": (latent > 0).astype(int),
        "grade": np.digitize(latent, [-1, 1]),
        "count": rng.poisson(np.exp(signal)),
    }


def rows(table, chosen):
    return {name: np.asarray(values)[chosen] for name, values in table.items()}


def column(model, field="estimate"):
    return np.array([getattr(each, field) for each in model.coefficients], dtype=float)


def codes(notes):
    return [note.code for note in notes]


def refusal(call, *arguments, **options):
    with pytest.raises(plm.PlmError) as caught:
        call(*arguments, **options)
    return caught.value


def numbers_in(value):
    """Every number in a nest of lists, dictionaries and dataclasses, in order."""
    if isinstance(value, float | int):
        return [value]
    if hasattr(value, "__dict__"):
        value = vars(value)
    if isinstance(value, dict):
        value = list(value.values())
    return [n for item in value for n in numbers_in(item)] if isinstance(value, list) else []


class InParts(plm.Source):
    def __init__(self, table, size, positions=None):
        self.table, self.size, self.positions = table, size, positions

    @property
    def names(self):
        return list(self.table)

    def map(self, names, task):
        n = len(self.table[names[0]])
        positions = range(n) if self.positions is None else self.positions
        for start in range(0, n, self.size):
            span = slice(start, start + self.size)
            yield task(plm.Part({name: self.table[name][span] for name in names}, positions[span]))

    def sorted_by(self, name, names):
        order = np.argsort(self.table[name], kind="stable")
        return InParts(rows(self.table, order), self.size, order)
