"""Settling, from a whole column, how its numbers or dates are written."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from app.tables.options import ReadOptions
from app.tables.spellings import WAYS, Spelling, Subject, spell
from app.tables.table import ReadAs
from plm.columns import Need
from plm.errors import DataError, quoted

POINT = frozenset(".")
_ADVICE = {
    "number": "Set `decimal` to `.` or `,`",
    "date": "Set `date_order` to `dmy`, `mdy` or `ymd`",
}
OPTION = {"number": "decimal", "date": "date_order"}
_SAMPLE = 1_000


@dataclass(frozen=True)
class Notation:
    """A column's subject and the way in which it is written, such as dates, day first."""

    subject: Subject
    way: str

    def respell(self, name: str, label: str) -> str:
        """The plain or ISO form. Other text stays, so that the core can name the cell."""
        spelling = spell(label)
        if spelling is None or spelling.subject != self.subject:
            return label
        if self.way not in spelling.readings:
            raise DataError(
                "mixed_notation",
                f"Column {quoted(name)}: {quoted(label)} is not written like the other cells. "
                "Write them all in one way.",
            )
        return spelling.readings[self.way]


class _Witness(NamedTuple):
    """The first cell of its form."""

    row: int
    label: str
    spelling: Spelling

    def __str__(self) -> str:
        return f"{quoted(self.label)} in row {self.row}"


class Survey:
    """What the cells seen so far say about a column. Its size does not grow with the rows."""

    def __init__(
        self,
        name: str,
        options: ReadOptions,
        marks: frozenset[str] = POINT,
        shows_thousands: Callable[[], bool] = bool,
    ) -> None:
        self.name, self.options, self.missing = name, options, options.missing_texts
        self.marks = frozenset(options.decimal) if options.decimal else marks
        self.settled: Notation | None = None
        self._shows_thousands = shows_thousands
        self._counts: Counter[Subject | None] = Counter()
        self._witnesses: dict[object, _Witness] = {}

    def observe(self, labels: Sequence[str], counts: Sequence[int], rows: Sequence[int]) -> None:
        """Take in distinct cells, with how often each occurs and the row where it first does."""
        if not might_need_respelling(labels):
            pairs = zip(labels, counts, strict=True)
            self._counts[None] += sum(n for label, n in pairs if self._is_word(label))
            return
        for label, count, row in zip(labels, counts, rows, strict=True):
            if label.strip() not in self.missing and (spelling := spell(label)):
                self._counts[spelling.subject] += count
                readings = spelling.readings
                values = list(readings.values())
                form = (*readings, *map(values.index, values), "," in label, *spelling[2:])
                if form not in self._witnesses:
                    self._witnesses[form] = _Witness(row, label, spelling)
            elif self._is_word(label):
                self._counts[None] += count

    def _is_word(self, label: str) -> bool:
        """A sign such as `?` or `: c` stands for a gap, and says nothing of the column."""
        return label.strip() not in self.missing and any(
            map(str.isalnum, label.rsplit(" ", 1)[0][:100])
        )

    def settle(self, need: Need) -> Notation | None:
        """The one notation that fits, or `None` for a column of words."""
        subject = self._subject(need)
        if subject is None:
            return None
        witnesses = [each for each in self._witnesses.values() if each.spelling.subject == subject]
        self._check_units(witnesses)
        ways = self._possible_ways(subject, witnesses)
        doubtful = [each for each in witnesses if len(_readings(each, ways)) > 1]
        if not doubtful:
            notation = Notation(subject, ways[0])
            self.settled = notation if len(ways) < len(WAYS[subject]) else None
            return notation
        # That the rest of the file has a decimal mark does not yet make the other sign a separator.
        for mark in self.marks if subject == "number" else ():
            if all(mark in each.label for each in doubtful) or self._shows_thousands():
                self.settled = Notation(subject, mark)
                return self.settled
        raise DataError(
            f"ambiguous_{subject}",
            f"Column {quoted(self.name)}: {doubtful[0]} could be "
            f"{' or '.join(_readings(doubtful[0], ways))}, and no other cell settles it. "
            f"{_ADVICE[subject]}.",
        )

    def _subject(self, need: Need) -> Subject | None:
        if need in ("number", "date", "time"):
            return need
        if all(each.spelling.is_flagged for each in self._witnesses.values()):
            return None
        for subject, count in self._counts.items():
            if 2 * count > self._counts.total():
                return subject
        return None

    def _possible_ways(self, subject: Subject, witnesses: list[_Witness]) -> list[str]:
        option = OPTION.get(subject)
        chosen = getattr(self.options, option) if option else None
        ways = [chosen] if chosen else list(WAYS[subject])
        decisive = None
        for witness in witnesses:
            left = [way for way in ways if way in witness.spelling.readings]
            if not left:
                other = f"`{option}={chosen}`" if chosen else decisive
                raise DataError(
                    "mixed_notation",
                    f"Column {quoted(self.name)}: {witness} does not agree with {other}. "
                    f"Write every {subject} in the column in one way.",
                )
            if left != ways:
                ways, decisive = left, witness
        return ways

    def _check_units(self, witnesses: list[_Witness]) -> None:
        units = {each.spelling.unit: each for each in reversed(witnesses)}
        if "%" not in units:
            units.pop("", None)
        if len(units) > 1:
            one, other = sorted(units.values())[:2]
            raise DataError(
                "mixed_notation",
                f"Column {quoted(self.name)}: {one} and {other} are in different units. "
                "Write every number in the column in one unit.",
            )


def report(read_as: ReadAs, surveys: Sequence[Survey]) -> None:
    """Note the decimal marks and date orders that were settled."""
    for subject, option in OPTION.items() if surveys else ():
        settled = ((each.name, each.settled) for each in surveys)
        ways = {name: found.way for name, found in settled if found and found.subject == subject}
        if distinct := set(ways.values()):
            setattr(read_as, option, ways if len(distinct) > 1 else distinct.pop())


def might_need_respelling(labels: Sequence[str]) -> bool:
    """Whether there is a number, date or time among the labels, or in a sample of very many."""
    return any(map(spell, labels[:: len(labels) // _SAMPLE + 1]))


def _readings(witness: _Witness, ways: list[str]) -> list[str]:
    return list(dict.fromkeys(witness.spelling.readings[way] for way in ways))


def proven_marks(rows: Iterable[Sequence[object]], grouped: bool = False) -> frozenset[str]:
    """The decimal marks that a file's first cells leave in no doubt, or those beside thousands."""
    cells = islice((cell for row in rows for cell in row if isinstance(cell, str)), _SAMPLE)
    return frozenset(
        way
        for spelling in (spell(cell) for cell in cells if not grouped or {".", ","} <= set(cell))
        if spelling and spelling.subject == "number" and len(spelling.readings) == 1
        for way in spelling.readings
    )
