"""NIST's certified regressions, and public data sets with published results."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import plm
from tests.core.support import METHODS, column, needs_reference_data, numbers_in

pytestmark = needs_reference_data
FOLDER = Path(os.environ.get("PLM_REFERENCE_DATA", ""))


def entries(path):
    return json.loads((FOLDER / path).read_text()) if (FOLDER / path).exists() else {}


NIST, CATALOG = entries("nist/certified.json"), entries("catalog.json")


@pytest.mark.parametrize("name", NIST)
def test_nist_digits(name):
    entry = NIST[name]
    powers = [f"I(x^{power})" for power in range(2, (entry["degree"] or 1) + 1)]
    formula = f"y ~ {' + '.join(entry['columns'] + powers)}{'' if entry['intercept'] else ' - 1'}"
    model = plm.fit(pd.read_csv(FOLDER / entry["file"]), formula, cov="classical")
    errors = np.abs(column(model) / np.array(entry["coefficients"], dtype=float) - 1)
    assert errors.max() < (1e-7 if name == "Filip" else 1e-9)
    deviations = np.array(entry["coefficient_sd"], dtype=float)
    assert column(model, "std_error") == pytest.approx(deviations, rel=1e-6, abs=1e-9)
    assert model.metrics.r2 == pytest.approx(float(entry["r_squared"]), rel=1e-9)


def fitted(entry, method):
    stated, table = entry["model"], pd.read_csv(FOLDER / entry["file"])
    terms = [f"C({x})" if x in entry["categorical"] else x for x in stated["linear"]]
    terms += [f"s({z})" for z in stated["smooth"]]
    options = {"family": stated["family"], "levels": stated.get("levels"), "method": method}
    formula = f"{stated['response']} ~ {' + '.join(terms)}"
    return table, *plm.fit_and_diagnose(table, formula, **options)


@METHODS
@pytest.mark.parametrize("name", ["wage1", "hprice1981"])
def test_coefficients_are_within_one_standard_error_of_the_published(name, method):
    ours = {each.name: each for each in fitted(CATALOG[name], method)[1].coefficients}
    for term, published in CATALOG[name]["published"][0]["coefficients"].items():
        assert abs(ours[term].estimate - published) < ours[term].std_error


@METHODS
@pytest.mark.parametrize("name", [name for name in CATALOG if name != "california"])
def test_each_model_of_the_catalog(name, method):
    entry = CATALOG[name]
    table, model, report = fitted(entry, method)
    assert model.document.n == entry["complete_rows_for_model"]
    assert len(model.predict(table).predictions) == entry["rows"]
    assert np.isfinite(numbers_in([model.document, report])).all()
