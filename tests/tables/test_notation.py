"""Numbers and dates in local forms: settled from the whole column, or refused."""

import json

import pytest

from tests.tables.reading import arrow, parquet, read, refusal, saved, workbook

FORMATS = {
    "csv": lambda cells: "v,w\n" + "".join(f'"{cell}",x\n' for cell in cells),
    "json": lambda cells: json.dumps({"v": cells}),
    "xlsx": lambda cells: saved(workbook(data=[["v"], *([cell] for cell in cells)])),
    "parquet": lambda cells: parquet({"v": cells}),
    "arrow": lambda cells: arrow({"v": cells}),
}
pytestmark = pytest.mark.parametrize("file_of", FORMATS.values(), ids=FORMATS)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1,234", "2.5", "NA"], [1234, 2.5, None]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["−1.5", "(2.5)", "3.5-", "４.５"], [-1.5, -2.5, -3.5, 4.5]),
        (["$1,200.50", "-$3", "($4)"], [1200.5, -3, -4]),
        (["12,5 %", "7%"], [0.125, 0.07]),
        (["1,5E+03", "2,0e-1"], [1500, 0.2]),
        (["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
        (["1/2/24", "1/13/24"], ["2024-01-02", "2024-01-13"]),
        (["1.1.2024", "2.2.2024"], ["2024-01-01", "2024-02-02"]),
        (["2024/1/2", "2024年1月3日"], ["2024-01-02", "2024-01-03"]),
        (
            ["2 Jan 2024", "March 3rd, 2024", "04-Sep-99"],
            ["2024-01-02", "2024-03-03", "1999-09-04"],
        ),
        (["2024-01", "Feb 2024"], ["2024-01-01", "2024-02-01"]),
        (
            ["1/31/2024 12:05 AM", "2/1/2024 1:05 PM"],
            ["2024-01-31T00:05:00", "2024-02-01T13:05:00"],
        ),
        (
            ["2024-01-31 12:00 +01:00", "2024-01-31 13:00 UTC"],
            ["2024-01-31T11:00:00", "2024-01-31T13:00:00"],
        ),
        (["9:05 am", "12:30 PM"], ["09:05:00", "12:30:00"]),
        (["1,2", "none", "all"], ["1,2", "none", "all"]),
        (["18-24", "25-34"], ["18-24", "25-34"]),
        (["01", "02", "10"], ["01", "02", "10"]),
    ],
)
def test_the_column_settles_its_notation(file_of, cells, expected):
    assert read(file_of(cells), "v")["v"] == expected


@pytest.mark.parametrize(
    ("cells", "option", "choices"),
    [
        (["7", "1,234"], "decimal", {".": [7, 1234], ",": [7, 1.234]}),
        (
            ["01/01/2024", "01/02/2024"],
            "date_order",
            {"dmy": ["2024-01-01", "2024-02-01"], "mdy": ["2024-01-01", "2024-01-02"]},
        ),
        (
            ["20/01/20", "24/01/31"],
            "date_order",
            {"ymd": ["2020-01-20", "2024-01-31"], "dmy": ["2020-01-20", "2031-01-24"]},
        ),
    ],
)
def test_doubt_is_refused_until_an_option_settles_it(file_of, cells, option, choices):
    message = refusal(file_of(cells), "v").message
    assert f"'{cells[1]}' in row 1" in message
    assert f"`{option}`" in message
    for choice, expected in choices.items():
        assert read(file_of(cells), "v", **{option: choice})["v"] == expected


@pytest.mark.parametrize(
    "cells", [["1,5", "2.5"], ["13/01/2024", "01/13/2024"], ["$1", "€2"], ["5%", "0.07"]]
)
def test_cells_that_disagree_are_both_named(file_of, cells):
    error = refusal(file_of(cells), "v")
    assert error.code == "mixed_notation"
    assert all(cell in error.message for cell in cells)


def test_a_cell_that_contradicts_the_option_is_refused(file_of):
    assert "`decimal=.`" in refusal(file_of(["1,5", "2,5"]), "v", decimal=".").message


def test_a_category_keeps_its_text(file_of):
    cells = ["1,234", "01/02/2024", "007"]
    assert read(file_of(cells), "v", need="category")["v"] == cells
