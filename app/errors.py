"""The service's branches of the core's tree of errors. `app.http.problems` gives each a status."""

from collections.abc import Iterator
from contextlib import contextmanager

from plm.errors import PlmError


class Malformed(PlmError):
    """The request cannot be parsed."""


class Unauthenticated(PlmError):
    """The request has no valid key."""


class Forbidden(PlmError):
    """The caller may not do this."""


class NotFound(PlmError):
    """Nothing is stored under that name."""


class NotAcceptable(PlmError):
    """The reply cannot be given in any format that the caller accepts."""


class Stalled(PlmError):
    """The caller stopped sending, or hung up."""


class Conflict(PlmError):
    """What is stored stands in the way."""


class PreconditionFailed(PlmError):
    """The resource is not in the state that the caller made a condition."""


class TooLarge(PlmError):
    """The body is past its limit."""


class Unavailable(PlmError):
    """The same request may succeed later."""


class ReadOnly(Unavailable):
    """The database refuses writes."""


class StorageFull(PlmError):
    """There is no room to write."""


def datasets_need_a_full_key() -> Forbidden:
    return Forbidden("read_only_key", "Datasets need a full key. Send the rows in `data` instead.")


def storage_full() -> StorageFull:
    return StorageFull(
        "storage_full",
        "The service's disk is full, and nothing was stored. Delete models or add space.",
    )


@contextmanager
def disk_errors() -> Iterator[None]:
    """Round the writing of a temporary file."""
    try:
        yield
    except OSError:
        raise storage_full() from None
