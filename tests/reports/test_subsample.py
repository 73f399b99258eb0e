"""The rows that bins are made from."""

from collections import Counter

import numpy as np
import pytest

from plm.data.rows import Frame, Rows
from plm.data.subsample import subsample

N, SIZE = 30_000, 2_000


def columns(kind):
    chance = np.random.default_rng(0)
    a, b = chance.random(N), chance.integers(0, 3, N)
    return {
        "continuous": {"a": a, "b": b},
        "counting": {"a": np.arange(N) / N, "b": b},
        "few distinct": {"a": np.round(a, 1), "b": b},
        "many repeated": {"a": np.round(a**3, 3), "b": b},
        "one common row": {"a": a * (a > 0.3), "b": b * (a > 0.3)},
    }[kind]


def drawn(values, part_size):
    parts = list(Frame(values, range(N)).chunks(part_size))
    found = subsample(Rows(lambda task: map(task, parts), 7_000, N, dict), N, SIZE, ["a", "b"])
    assert (values["a"][found.places] == found.values["a"]).all()
    return found.values


@pytest.mark.parametrize(
    "kind", ["continuous", "counting", "few distinct", "many repeated", "one common row"]
)
def test_a_fair_sample_whatever_the_order_and_the_parts(kind):
    values = columns(kind)
    order = np.argsort(values["a"])
    whole = drawn(values, N)
    parts = drawn({key: own[order] for key, own in values.items()}, 1_111)
    assert Counter(zip(*whole.values(), strict=True)) == Counter(zip(*parts.values(), strict=True))
    assert len(whole["a"]) == SIZE
    for cut in np.linspace(0, 1, 21):
        assert np.mean(whole["a"] <= cut) == pytest.approx(np.mean(values["a"] <= cut), abs=0.04)
