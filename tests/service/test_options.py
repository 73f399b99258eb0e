"""One declaration makes an option work in Python, JSON, a form and a query."""

from typing import Literal

import numpy as np
import pandas as pd
import pytest

import plm
from app.intake import Form
from plm.spec.declared import Declared, Items, given, option
from tests.service.support import fit, refusal


class New(Declared):
    size: int = option("A scalar.", 3, ge=1)
    flag: bool = option("A flag.", False)
    side: Literal["left", "right"] | None = option("A literal.")
    shares: float | Items[float] | None = option("Numbers.")
    names: Items[str] | None = option("Names.", min_length=2)


def test_every_way_of_giving_options_agrees():
    values = {"size": 5, "flag": True, "side": "left", "shares": [1, 0.5], "names": ["a,b", "7"]}
    expected, form = New(**values), Form(New)
    assert given(expected) == values | {"shares": (1, 0.5), "names": ("a,b", "7")}
    query = b"size=5&flag=true&side=left&shares=1,0.5&names=a,b&names=7"
    assert form.read(query)[New] == form.read(b"", values=values)[New] == expected
    texts = [("shares", "[1, 0.5]"), ("names", '["a,b", "7"]'), ("flag", "1")]
    assert form.read(b"size=5", texts, {"side": "left"})[New] == expected
    arrays = {"size": np.int8(5), "shares": np.array([1, 0.5]), "names": pd.Index(["a,b", "7"])}
    assert New(**values | arrays) == expected
    assert form.read(b"names=a,b")[New] == form.read(b"names=[a, b]")[New] == New(names=["a", "b"])
    assert form.read(b"size=&names=")[New] == New(size=None) == New()


@pytest.mark.parametrize(
    ("values", "code", "words"),
    [
        ({"size": "5"}, "invalid_option", "`size` must be a whole number, not '5'"),
        ({"size": True}, "invalid_option", "a whole number"),
        ({"size": 0}, "invalid_option", "`size` must be at least 1, not '0'"),
        ({"side": "up"}, "invalid_option", "one of 'left', 'right'"),
        ({"shares": [float("nan")]}, "invalid_option", "each item a finite number"),
        ({"names": ["a"]}, "invalid_option", "at least 2 items"),
        ({"names": ["a", 1]}, "invalid_option", "each item text"),
        ({"sise": None}, "unknown_option", "Did you mean 'size'"),
    ],
)
def test_a_wrong_value_is_refused_by_name(values, code, words):
    with pytest.raises(plm.SpecError, match=words) as refusal:
        New(**values)
    assert refusal.value.code == code


def test_the_options_of_a_smooth_are_checked_in_place():
    with pytest.raises(plm.SpecError, match="`k` must be at least 1"):
        plm.specify(y="y", z=["a", {"name": "b", "k": 0}])


def test_a_query_that_fastapi_reads_follows_the_same_rules(client):
    newest = fit(client, tags=["q,1", "q2"])["id"]
    for query in ("tag=q,1&tag=q2&limit=&family=", 'tag=["q,1", "q2"]&limit=5'):
        assert [item["id"] for item in client.get(f"/models?{query}").json()["items"]] == [newest]
    export = client.get(f"/models/{newest}/export").json()
    assert client.post('/models/import?alias=&tags=["q3"]', json=export).json()["tags"][-1] == "q3"
    assert client.get(f"/models/{newest}/plot.svg?only=").status_code == 200
    for path, code in {
        "/models?limit=1&limit=2": "repeated_option",
        "/models?limit=many": "invalid_option",
        "/aliases?limit=0": "invalid_option",
        "/datasets?limt=1": "unknown_option",
        f"/models/{newest}/plot.png?only=all": "invalid_option",
        "/diagnostics": "missing_option",
        "/diagnostics?model_id=": "missing_option",
    }.items():
        refusal(client.get(path), 422, code)
