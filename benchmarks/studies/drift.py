"""How often drift raises a finding: on rows from the training population, and on shifted ones."""

import numpy as np
import pandas as pd

import plm
from benchmarks import reference
from benchmarks.page import Section

FITS, DRAWS = 10, 20
TRAINING_ROWS, NEW_ROWS = (100, 1_000, 50_000), (1, 10, 100, 1_000, 10_000)
_CODES = {"drift", "prediction_drift", "new_levels", "missing_values"}


def is_flagged(model, rows):
    return any(note.code in _CODES for note in plm.diagnose(model, rows).findings)


def mixed(rng, n, width):
    """Normal, skewed, tied, rare and gappy numbers, and categories with few and many levels."""
    makers = [
        lambda: rng.normal(size=n),
        lambda: rng.lognormal(0, 2, n),
        lambda: rng.poisson(2, n).astype(float),
        lambda: np.array(list("abcd"))[rng.integers(0, 4, n)],
        lambda: (rng.random(n) < 0.1).astype(float),
        lambda: np.where(rng.random(n) < 0.01, np.nan, rng.random(n)),
    ]
    table = {f"x{index}": makers[index % len(makers)]() for index in range(width)}
    table["town"] = np.char.add("t", np.minimum(rng.zipf(1.8, n), 60).astype(str))
    table["z"] = rng.random(n)
    table["y"] = table["x0"] + np.sin(6 * table["z"]) + rng.normal(size=n)
    return pd.DataFrame(table)


def false_findings(draw, formula, n, options, fits=FITS):
    """For each size of `NEW_ROWS`, the share of fresh samples with a finding."""
    rng, found = np.random.default_rng(n), []
    for _ in range(fits):
        try:
            model = plm.fit(draw(rng, n), formula, **options)
        except plm.PlmError:
            continue  # A small sample may make a column constant.
        for _ in range(DRAWS):
            rows = draw(rng, max(NEW_ROWS))[list(model.needs)]
            found.append([is_flagged(model, rows.head(m)) for m in NEW_ROWS])
    return found


def real_tables(n):
    """Each table stands for a population, and rows are drawn from it with replacement."""
    found = []
    for name, entry in reference.catalog().items():
        case, stated = reference.case(name), entry["model"]
        options = {"family": stated["family"], "levels": stated.get("levels")}

        def draw(rng, count, table=case.table):
            return table.sample(count, replace=True, random_state=rng)

        found += false_findings(draw, case.formula(*(f"s({z})" for z in case.z)), n, options, 1)
    return found


def power(shift):
    rng = np.random.default_rng(1)
    model = plm.fit(mixed(rng, 1_000, 6), "y ~ x0 + x1 + x2 + x3 + x4 + x5 + town + s(z)")
    samples = (mixed(rng, max(NEW_ROWS), 6).drop(columns="y") for _ in range(2 * DRAWS))
    moved = (rows.assign(x0=rows.x0 + shift) for rows in samples)
    return [[is_flagged(model, rows.head(m)) for m in NEW_ROWS] for rows in moved]


def run() -> list[Section]:
    cases = {}
    for n in TRAINING_ROWS:
        for width in (2, 12 if n < 1_000 else 48):
            formula = f"y ~ {' + '.join(f'x{index}' for index in range(width))} + town + s(z)"
            cases[f"{width + 2} columns, {n:,} training rows"] = false_findings(
                lambda rng, count, width=width: mixed(rng, count, width), formula, n, {}
            )
        cases[f"Real tables, {n:,} training rows"] = real_tables(n)
    for shift in (0.1, 0.5, 1):
        cases[f"One of 8 columns moved by {shift} sd"] = power(shift)
    rows = [
        [name, len(found), *(f"{share:.1%}" for share in np.mean(found, axis=0))]
        for name, found in cases.items()
    ]
    method = (
        "The share of calls with a finding of drift, by the number of new rows. In all but the "
        "last three lines the new rows come from the training population, so a finding is false."
    )
    return [Section("Drift", method, ["Case", "Samples", *(f"{m:,}" for m in NEW_ROWS)], rows)]
