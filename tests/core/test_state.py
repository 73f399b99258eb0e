"""A model as plain data."""

import copy
import gzip
import json
import random
from dataclasses import asdict, fields
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import plm
from plm.storage.schema import Stored
from tests.core.support import base, refusal, rich

STORED = Path(__file__).with_name("stored")
TABLE = rich(300)
FITS = [
    ("y ~ x * kind + s(z) + s(u, by=kind)", {"weights": "w"}),
    ("log(w) ~ s(z, u) + s(a, period=2)", {"method": "reml", "cov": "hc1"}),
    ("y ~ x + a", {"penalty": "lasso"}),
    ("count ~ x + s(z) + offset(u)", {"family": "poisson"}),
    ("grade ~ x + s(z)", {"family": "ordinal"}),
    ("kind ~ x + s(z)", {"family": "multinomial"}),
    ("kind ~ x", {"family": "lda"}),
]


def as_json(model):
    return json.dumps(model.to_state(), default=np.ndarray.tolist, allow_nan=False)


@pytest.mark.parametrize(("formula", "options"), FITS)
def test_a_model_comes_back_bit_for_bit(formula, options):
    model = plm.fit(TABLE, formula, **options)
    again = plm.Model.from_state(json.loads(as_json(model)))
    assert again.document == model.document
    assert_array_equal(again.predict(TABLE).predictions, model.predict(TABLE).predictions)


@pytest.mark.parametrize("method", ["select", "reml"])
def test_size_does_not_grow_with_the_rows(method):
    state = as_json(plm.fit(base(100_000), "y ~ x + s(z)", method=method))
    assert len(state) < 500_000


@pytest.mark.parametrize("path", sorted(STORED.glob("format-*.json")))
def test_models_of_every_released_format_open(path):
    for stored in json.loads(path.read_text()):
        found = plm.Model.from_state(stored["state"]).predict(stored["rows"], terms=True)
        for name, values in stored["terms"].items():
            assert found.terms[name] == pytest.approx(values, rel=1e-9)


RELEASED = json.loads(gzip.decompress((STORED / "figures-1.json.gz").read_bytes()))


@pytest.mark.parametrize("stored", RELEASED["models"], ids=lambda each: each["state"]["formula"])
def test_a_stored_model_gives_the_figures_that_its_release_gave(stored):
    opened = plm.Model.from_state(stored["state"])
    for model in (opened, plm.Model.from_state(opened.to_state())):
        document = json.loads(json.dumps(asdict(model.document)))
        assert_holds(document, stored["state"]["document"])
        for interval, ends in stored["intervals"].items():
            found = model.predict(RELEASED["rows"], interval or None)
            assert_holds(json.loads(json.dumps(asdict(found), default=np.ndarray.tolist)), ends)
        for smooth, curve in zip(model.smooths, stored["curves"], strict=True):
            assert_holds(asdict(model.curve(smooth.name, level=0.8)), curve)


def assert_holds(found, expected):
    """Later releases may add fields. Simultaneous bands are drawn in single precision."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            if key.startswith("simultaneous") and value[0] is not None:
                assert found[key] == pytest.approx(value, abs=1e-5)
            else:
                assert_holds(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == expected or found == pytest.approx(expected, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("stored", [s for s in Stored.__subclasses__() if hasattr(s, "builds")])
def test_the_schema_leaves_no_field_of_a_class_unstored(stored):
    names = {field.alias or name for name, field in stored.model_fields.items()}
    assert names == {field.name for field in fields(stored.builds)}


def test_a_later_format_is_named():
    state = plm.fit(TABLE, "y ~ x").to_state() | {"format": 99}
    assert refusal(plm.Model.from_state, state).code == "unknown_format"


def damage(state, rng):
    parent = state["fitted"]
    while True:
        key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (isinstance(parent[key], dict | list) and parent[key]) or rng.random() < 0.1:
            parent[key] = rng.choice([None, -1, 0, 7, 1e300, "x", [], {}, [0], 10**30])
            return state
        parent = parent[key]


@pytest.mark.parametrize(("formula", "options"), FITS[:2] + FITS[4:5])
def test_a_damaged_model_is_refused_or_still_predicts(formula, options):
    rng, refused = random.Random(0), 0
    state = json.loads(as_json(plm.fit(TABLE, formula, k=3, grid_size=2, **options)))
    for _ in range(100):
        try:
            model = plm.Model.from_state(damage(copy.deepcopy(state), rng))
            assert len(model.predict(TABLE, terms=True).predictions) == 300
        except plm.PlmError:
            refused += 1
    assert refused > 60
