"""A table of models as text, Markdown, LaTeX or CSV. A caller's names stay text in each."""

import csv
import io
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from rich.cells import cell_len

from plm.reports import SPREADSHEET_FORMULA
from plm.reports.formatting import number, printable
from plm.reports.side_by_side import Cell, Rows, SideBySide
from plm.reports.text import aligned
from plm.results import Coefficient
from plm.spec.questions import TableOptions

_STARS = (0.1, 0.05, 0.01)

Lines = list[list[str]]


def typeset(table: SideBySide, options: TableOptions) -> str:
    if options.format == "csv":
        return _csv(table)
    kinds: dict[str, type[_Printed]] = {"text": _Text, "markdown": _Markdown, "latex": _Latex}
    return kinds[options.format](options.digits, options.stars).page(table)


@dataclass(frozen=True)
class _Printed(ABC):
    """Each estimate stands above its standard error."""

    digits: int
    has_stars: bool

    @abstractmethod
    def words(self, text: str) -> str: ...

    @abstractmethod
    def lines(self, sections: list[Lines], note: str) -> list[str]: ...

    def figure(self, text: str) -> str:
        return text

    def stars(self, count: int) -> str:
        return self.words("*" * count)

    def page(self, table: SideBySide) -> str:
        headings = [name or f"({place})" for place, name in enumerate(table.headings, 1)]
        head = [["", *map(self.words, headings)], *self._rows(table.responses)]
        rest = (list(self._rows(r)) for r in (table.coefficients, table.other_terms, table.facts))
        note = "Standard errors in parentheses."
        if self.has_stars:
            marks = (self.stars(n) + self.words(f" p < {p}") for n, p in enumerate(_STARS, 1))
            note += f" {', '.join(marks)}."
        return "\n".join(self.lines([head, *filter(None, rest)], note)) + "\n"

    def _rows(self, rows: Rows) -> Iterator[list[str]]:
        for name, cells in rows.items():
            yield [self.words(name), *map(self._cell, cells)]
            errors = [each.std_error if isinstance(each, Coefficient) else None for each in cells]
            if any(each is not None for each in errors):
                yield ["", *("" if each is None else f"({self._cell(each)})" for each in errors)]

    def _cell(self, cell: Cell) -> str:
        if isinstance(cell, Coefficient):
            count = 0 if cell.p_value is None else sum(cell.p_value < p for p in _STARS)
            return self._cell(float(cell.estimate)) + self.stars(count * self.has_stars)
        if cell is None or isinstance(cell, str):
            return self.words(cell or "")
        return self.figure(f"{cell:,}" if isinstance(cell, int) else number(cell, self.digits))


class _Text(_Printed):
    def words(self, text: str) -> str:
        return printable(text)

    def lines(self, sections: list[Lines], note: str) -> list[str]:
        rows = aligned([self._hung(row) for rows in sections for row in rows], 1)
        rule, remaining = "-" * max(map(cell_len, rows)), iter(rows)
        ruled = ([rule, *(next(remaining) for _ in section)] for section in sections)
        return [*(line for lines in ruled for line in lines), rule, note]

    def _hung(self, row: list[str]) -> list[str]:
        """Stars and brackets hang to the right, so that the last digits line up."""
        room = len(_STARS) if self.has_stars else 1
        hanging = (len(cell) - len(cell.rstrip("*)")) for cell in row[1:])
        return [row[0], *(c + " " * (room - n) for c, n in zip(row[1:], hanging, strict=True))]


class _Markdown(_Printed):
    def words(self, text: str) -> str:
        """With what would start markup, mathematics, a cell or an automatic link escaped."""
        return re.sub(r"[][\\`*_<>&|~$^{}@:!#]|(?i:(?<=www))\.", r"\\\g<0>", printable(text))

    def lines(self, sections: list[Lines], note: str) -> list[str]:
        header, *body = (row for rows in sections for row in rows)
        rows = [header, [":--", *[":-:"] * (len(header) - 1)], *body]
        return [*(f"| {' | '.join(row)} |" for row in rows), "", note]


_LATEX = str.maketrans(
    {each: "\\" + each for each in "{}$&#_%"}
    # After `\\`, a star or a square bracket would be its argument. The rest would make ligatures.
    | {each: f"{{{each}}}" for each in "*[]-!?'"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    | {'"': r"\texttt{\char34}", "²": "$^2$"}
)


class _Latex(_Printed):
    def words(self, text: str) -> str:
        return re.sub(r"(?<=\w){-}(?=\w)", "-", printable(text).translate(_LATEX))

    def figure(self, text: str) -> str:
        text = re.sub(r"e\+?(-?)0*(\d+)", r"\\times 10^{\1\2}", text)
        return f"${text.replace(',', '{,}')}$"

    def stars(self, count: int) -> str:
        return rf"\textsuperscript{{{'*' * count}}}" if count else ""

    def lines(self, sections: list[Lines], note: str) -> list[str]:
        width = len(sections[0][0])
        lines = [rf"\begin{{tabular}}{{l{'c' * (width - 1)}}}"]
        for place, rows in enumerate(sections):
            lines += [r"\midrule" if place else r"\toprule"]
            lines += [" & ".join(row) + r" \\" for row in rows]
        foot = rf"\multicolumn{{{width}}}{{l}}{{\footnotesize {note}}} \\"
        return [*lines, r"\bottomrule", foot, r"\end{tabular}"]


def _csv(table: SideBySide) -> str:
    """Each figure is a plain number: a spreadsheet would read `(0.5)` as −0.5."""
    headings = [name or f"Model {place}" for place, name in enumerate(table.headings, 1)]
    rows: list[list[Cell]] = [["term", "statistic", *headings]]
    for section in (table.responses, table.coefficients, table.other_terms, table.facts):
        for name, cells in section.items():
            if section is not table.coefficients:
                rows.append([name, None, *cells])
                continue
            for field in ("estimate", "std_error", "p_value"):
                rows.append([name, field, *(getattr(cell, field, None) for cell in cells)])
    sheet = io.StringIO()
    csv.writer(sheet, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_defused, row) for row in rows)
    return sheet.getvalue()


def _defused(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell
    return "'" * bool(re.match(SPREADSHEET_FORMULA, cell)) + printable(cell)
