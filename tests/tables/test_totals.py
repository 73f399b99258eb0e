"""Totals are told by their numbers, and units and footnotes by their place."""

import numpy as np
import pytest

from plm.data.totals import find_totals
from plm.spec.options import CellOptions
from tests.tables.reading import read, refusal, saved, workbook

DRAWS = {
    "counts": lambda chance, n: chance.poisson(30, n),
    "small": lambda chance, n: chance.integers(0, 6, n),
    "amounts": lambda chance, n: chance.lognormal(4, 1.5, n).round(2),
    "changes": lambda chance, n: chance.normal(0, 1, n).round(2),
    "sorted": lambda chance, n: np.sort(chance.lognormal(4, 1.5, n).round()),
    "doses": lambda chance, n: np.resize([10, 20, 30], n),
    "rare": lambda chance, n: chance.random(n) < 2 / n,
    "heaped": lambda chance, n: 50 * chance.integers(1, 9, n) + 0.37 * (np.arange(n) == 0),
    "doubling": lambda chance, n: 2.0 ** np.arange(n),
    "panel": lambda chance, n: chance.integers(1, 999, n).repeat(2)[:n],
}
ROWS = [[f"site {i}", 100 + i * i * 7 % 83, round(3 + np.sin(i), 2)] for i in range(12)]
HEADER, RATES = ["site", "people", "rate"], {"rate": [row[2] for row in ROWS]}
SHEETS = {
    "csv": lambda rows: "".join(",".join(map(str, [*row, "", "", ""][:3])) + "\n" for row in rows),
    "xlsx": lambda rows: saved(workbook(data=rows)),
}


def test_no_clean_table_loses_a_row():
    chance, asked = np.random.default_rng(0), 0
    for _ in range(1_000):
        n, kinds = chance.choice([3, 5, 8, 12, 30, 48]), chance.choice(list(DRAWS), 2)
        found = find_totals({kind: 1.0 * DRAWS[kind](chance, n) for kind in kinds}, CellOptions())
        assert not found.is_sure
        asked += bool(found.rows)
    assert asked <= 3


@pytest.mark.parametrize("is_above", [False, True])
@pytest.mark.parametrize("levels", [{12}, {1}, {1, 12}, {1, 3, 12}])
def test_totals_of_rounded_numbers_at_any_depth(levels, is_above):
    chance = np.random.default_rng(1)
    groups = [chance.uniform(10, 90, (size, 2)) for size in chance.integers(1, 9, 12)]
    rows, is_total = [], []
    for count, group in enumerate(groups, 1):
        spans = [span for span in sorted(levels) if not count % span]
        rows += [*group, *(np.vstack(groups[count - span : count]).sum(axis=0) for span in spans)]
        is_total += [False] * len(group) + [True] * len(spans)
    order = slice(None, None, -1 if is_above else 1)
    found = find_totals(dict(zip("ab", np.round(rows, 1)[order].T, strict=True)), CellOptions())
    assert found.is_sure
    assert found.rows == np.flatnonzero(is_total[order]).tolist()


def test_subtotals_of_only_some_groups_and_rows_below_a_total():
    rows = np.random.default_rng(2).uniform(10, 90, (40, 2)).round(2)
    some = np.insert(rows, [15, 30], [rows[5:15].sum(axis=0), rows[22:30].sum(axis=0)], axis=0)
    foot = np.vstack([rows, rows.sum(axis=0), rows.min(axis=0), rows.max(axis=0)])
    for table, expected in ((some, [15, 31]), (foot, [40, 41, 42])):
        assert find_totals(dict(zip("ab", table.T, strict=True)), CellOptions()).rows == expected


@pytest.mark.parametrize("file_of", SHEETS.values(), ids=SHEETS)
class TestSheets:
    def test_a_total_shows_in_a_column_that_is_not_used(self, file_of):
        content = file_of([HEADER, *ROWS, ["Country", sum(row[1] for row in ROWS), 3.07]])
        assert "Row 12, 'Country'" in refusal(content, "rate").message
        assert read(content, "rate", skip_rows="totals") == RATES

    def test_a_row_that_is_only_called_total_is_data(self, file_of):
        assert len(read(file_of([HEADER, *ROWS, ["Total", 120, 3.5]]), "rate")["rate"]) == 13

    def test_a_word_under_numbers_is_in_doubt(self, file_of):
        rows = [[index, *row[1:]] for index, row in enumerate(ROWS)]
        assert "'Median'" in refusal(file_of([HEADER, *rows, ["Median", 120, 3.5]]), "rate").message

    @pytest.mark.parametrize(
        "units", [["", "(n)", "[%]"], ["name", "persons", "%"], ["", "-", "m/s"]]
    )
    def test_a_row_of_units(self, file_of, units):
        assert read(file_of([HEADER, units, *ROWS]), "rate", every_row=True) == RATES

    def test_a_first_row_with_a_mistake_is_not_units(self, file_of):
        assert (
            refusal(file_of([HEADER, ["site x", "NA", "oops"], *ROWS]), "rate").code
            == "invalid_cell"
        )

    @pytest.mark.parametrize(
        "notes",
        [
            [["Source: the national census"], ["* Provisional"]],
            [["1)", "Estimated from a sample"], ["2)", "At the end of the year"]],
            [[], ["Notes"], ["Source:", "the national census"]],
            [["", "", "Rates are per thousand"]],
        ],
    )
    def test_footnotes(self, file_of, notes):
        assert read(file_of([HEADER, *ROWS, *notes]), "rate", every_row=True) == RATES

    def test_a_last_row_with_only_a_label_is_still_a_row(self, file_of):
        found = read(file_of([HEADER, *ROWS, ["Isle of Man"]]), "rate", every_row=True)
        assert found == {"rate": [*RATES["rate"], None]}
