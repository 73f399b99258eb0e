"""What a study returns, and how it lands on the performance page."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "performance.md"


@dataclass(frozen=True)
class Section:
    """One table of figures, with the method that produced it."""

    title: str
    method: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        table = "\n".join("| " + " | ".join(map(_cell, line)) + " |" for line in lines)
        return f"## {self.title}\n\n{self.method}\n\n{table}\n"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    if isinstance(value, int):
        return f"{value:,}"
    return "–" if value is None else str(value)


def publish(study: str, sections: Sequence[Section]) -> str:
    """Replace the study's part of the page, and leave the other studies' figures as they are."""
    opening, closing = f"<!-- {study} -->", f"<!-- /{study} -->"
    part = "\n".join([opening, *(section.markdown() for section in sections), closing])
    page = PAGE.read_text(encoding="utf-8")
    page, found = re.subn(f"{opening}.*{closing}", lambda _: part, page, flags=re.DOTALL)
    PAGE.write_text(page if found else f"{page}\n{part}\n", encoding="utf-8")
    return part
