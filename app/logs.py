"""One JSON object a line on standard error. Nothing that a caller sent goes into a log."""

import atexit
import fcntl
import logging
import os
import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import cache

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

BACKLOG_LINES = 20_000
_STDERR = 2
_BATCH_SECONDS = 0.02
_EXIT_SECONDS = 1


class Crash(Exception):
    """A bug in a pool process. Its one argument is that process's `trace`."""


def log(level: str, event: str, **fields: object) -> None:
    """Queue a line directly: `logging` would take a sixth of a one-row prediction's time."""
    _writer().add(_line(level, event, fields))


def _line(level: str, event: str, fields: dict[str, object]) -> bytes:
    line = {
        "time": datetime.now(UTC),
        "level": level,
        "event": event,
        "request_id": request_id.get(),
        **fields,
    }
    return orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)


class _Writer:
    """A thread that does the writing, because a pipe that nobody reads blocks its writer."""

    def __init__(self) -> None:
        self._backlog: deque[bytes] = deque()
        self._dropped = 0
        self._has_lines = threading.Event()
        self._is_closing = False
        self._thread = threading.Thread(target=self._run, name="log writer", daemon=True)
        self._thread.start()
        atexit.register(self._close)

    def add(self, line: bytes) -> None:
        if len(self._backlog) < BACKLOG_LINES:
            self._backlog.append(line)
        else:
            self._dropped += 1
        if not self._has_lines.is_set():
            self._has_lines.set()

    def _run(self) -> None:
        while self._backlog or not self._is_closing:
            self._has_lines.wait()
            self._has_lines.clear()
            lines = [self._backlog.popleft() for _ in range(len(self._backlog))]
            if dropped := self._dropped:
                self._dropped -= dropped
                lines.append(_line("warning", "log lines dropped", {"count": dropped}))
            _write(b"".join(lines))
            # Waking for each line would take the interpreter from the server thousands of times.
            time.sleep(_BATCH_SECONDS)

    def _close(self) -> None:
        self._is_closing = True
        self._has_lines.set()
        self._thread.join(_EXIT_SECONDS)


def _write(lines: bytes) -> None:
    """The lock keeps processes from splitting each other's lines. A full disk loses them."""
    with suppress(OSError):
        fcntl.lockf(_STDERR, fcntl.LOCK_EX)
    with suppress(OSError):
        while lines:
            lines = lines[os.write(_STDERR, lines) :]
    with suppress(OSError):
        fcntl.lockf(_STDERR, fcntl.LOCK_UN)


_writer = cache(_Writer)
os.register_at_fork(after_in_child=_writer.cache_clear)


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
