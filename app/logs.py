"""One JSON object a line on standard error. Nothing that a caller sent goes into a log."""

import logging
import sys
import traceback
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class Crash(Exception):
    """A bug in a pool process. Its one argument is that process's `trace`."""


def log(level: str, event: str, **fields: object) -> None:
    """Write a line directly: `logging` would take a sixth of a one-row prediction's time."""
    line = {
        "time": datetime.now(UTC),
        "level": level,
        "event": event,
        "request_id": request_id.get(),
        **fields,
    }
    # A log on a full disk must not fail the request.
    with suppress(OSError):
        sys.stderr.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE).decode())


def trace(error: BaseException) -> list[str]:
    """Where an exception came from, and its type. Its message may quote data, and is left out."""
    if isinstance(error, Crash):
        return list(error.args[0])
    frames = traceback.extract_tb(error.__traceback__)
    return [*(f"{at.filename}:{at.lineno} in {at.name}" for at in frames), type(error).__name__]


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        details = {"trace": trace(error)} if error else {}
        log(record.levelname.lower(), record.getMessage(), logger=record.name, **details)


def capture_library_logs() -> None:
    logging.basicConfig(handlers=[_LibraryHandler()], level=logging.WARNING, force=True)
    logging.getLogger("uvicorn.error").setLevel(logging.INFO)
    # These two quote the body that they could not parse, and the text that they could not draw.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
    logging.getLogger("py.warnings").setLevel(logging.CRITICAL)
    logging.captureWarnings(True)
