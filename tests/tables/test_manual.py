"""docs/tables.md says what the readers do."""

import json
import re

import pytest

from app.tables import limits
from plm import limits as model
from plm.columns import MISSING
from tests.servers import ROOT
from tests.service.support import output_of
from tests.tables.reading import read

PAGE = (ROOT / "docs" / "tables.md").read_text("utf-8")
SECTIONS = dict(section.split("\n", 1) for section in PAGE.split("\n## ")[1:])
SPELLINGS = [
    (cell, value)
    for cells, value in re.findall(r"\| (`.*`) \| (.*) \|", SECTIONS["Cells"])
    for cell in re.findall("`(.*?)`", cells)
]


def test_the_commands_run(service, program, tmp_path):
    strict = f'curl() {{ {program("curl")} -sS --noproxy "*" --fail-with-body "$@"; }}\n'
    script = "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL))
    script = strict + script.replace("localhost:8000", f"localhost:{service.port}")
    printed = output_of("bash", "-euo", "pipefail", "-c", script, cwd=tmp_path, encoding="utf-8")
    assert '"n":5,' in printed
    shown = json.loads(re.search(r"```json\n(.*?)```", PAGE, re.DOTALL)[1])
    assert json.dumps(shown, separators=(",", ":")) in printed
    assert float(re.search(r'"007",([\d.]+)', printed)[1]) == pytest.approx(1000)
    assert '"008",,' in printed


@pytest.mark.parametrize(("cell", "value"), SPELLINGS)
def test_each_spelling(cell, value):
    (found,) = read(json.dumps({"a": [cell]}), "a")["a"]
    assert str(found).removesuffix(".000") == value


def test_the_missing_values_are_all_listed():
    listed = re.findall("`(.*?)`", SECTIONS["Missing values"].split("\n\n")[0])
    assert {"", *listed} == MISSING


def test_the_limits_are_the_real_ones():
    page = (ROOT / "docs" / "operations.md").read_text("utf-8")
    rows = page.split("### Tables, models and options")[1].split("###")[0].splitlines()
    for words, real in {
        "Columns of a table": [limits.COLUMNS],
        "Rows times used columns": [limits.CELLS],
        "Cells in the rectangle": [limits.SHEET_CELLS],
        "Characters in a used cell": [model.CELL_LENGTH],
        "A formula": [model.FORMULA_LENGTH, model.TERMS, model.FORMULA_NESTING, model.DEGREE],
        "Levels of a category": [model.LEVELS, model.CLASSES],
        "Linear columns": [model.PARAMETERS],
        "Curves in a model": [model.CURVES, model.CENTERS],
        "Absorbed and random": [model.GROUPINGS, model.GROUPS],
        "With random effects": [model.CROSSED_LEVELS],
        "Endogenous columns": [model.ENDOGENOUS, model.INSTRUMENTS],
        "Columns in `cluster`": [model.NEIGHBOURS],
    }.items():
        (row,) = (row for row in rows if row.startswith(f"| {words}"))
        assert {f"{each:,}" for each in real} <= {*re.findall(r"\d+(?:,\d+)*", row)}, words
