"""What a task hands back to its route, and the choice of its format."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import IO, Self

from python_multipart.multipart import parse_options_header

from app.errors import NotAcceptable, disk_errors
from app.intake.payload import JSON
from app.settings import MIB
from plm.storage.export import to_json as to_json

IN_SERVER = 4 * MIB
"""The largest reply of a task that the server builds or holds itself."""


class NeedsPool(Exception):
    """Raised by a task that was tried in the server's own process, and proved too large."""


@dataclass(slots=True)
class Reply:
    """An encoded body, with the counts of rows that the metrics want."""

    content: bytes | IO[bytes]
    media_type: str = JSON
    headers: dict[str, str] | None = None
    rows: int = 0
    extrapolated: int = 0
    skipped: int = 0

    def spooled(self) -> Self:
        """With a large body in a file that has no name, so that the server never holds it."""
        if isinstance(self.content, bytes) and len(self.content) > IN_SERVER:
            with disk_errors():
                file = tempfile.TemporaryFile()  # noqa: SIM115
                file.write(self.content)
                file.flush()
            self.content = file
        return self


def merged(*objects: bytes) -> bytes:
    """One JSON object with the members of several, none empty, without parsing them."""
    return b"{%b}" % b",".join(encoded[1:-1] for encoded in objects)


@lru_cache(maxsize=64)
def negotiate(accept: str, offered: Sequence[str]) -> str:
    """The offer that `Accept` rates highest. A named type beats a wildcard, and then the first."""
    ratings = {}
    for item in (accept or "*/*").split(","):
        media_range, parameters = parse_options_header(item)
        try:
            ratings[media_range.decode("latin-1").lower()] = float(parameters.get(b"q", 1))
        except ValueError:
            continue

    def rating(offer: str) -> tuple[float, bool]:
        ranges = (offer, offer.partition("/")[0] + "/*", "*/*")
        return next((ratings[item] for item in ranges if item in ratings), 0), offer in ratings

    best = max(offered, key=rating)
    if not rating(best)[0] > 0:
        raise NotAcceptable("not_acceptable", f"`Accept` must allow one of {', '.join(offered)}.")
    return best
