"""A pass spread over Dask workers. Each reads its own pieces, and sends back their summaries."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

import cloudpickle
import numpy as np
from distributed import Client, KilledWorker
from distributed.client import FutureCancelledError

from app import VERSION
from app.errors import Unavailable
from app.logs import log
from app.streaming.parquet import Piece
from app.streaming.source import Reader, Spread
from plm.errors import LimitError, PlmError

_PATIENCE = 10
"""Seconds to wait for the scheduler, and for a first worker."""
_TASKS_PER_THREAD = 3
_PIECES_PER_TASK = 4


@contextmanager
def connected(address: str) -> Iterator[Spread]:
    with _cluster_errors():
        client: Any = Client(address, timeout=_PATIENCE, set_as_default=False)  # type: ignore[no-untyped-call]
    with client:
        yield partial(_spread, client)


def _spread(client: Any, reader: Reader, pieces: Sequence[Piece]) -> Iterator[list[Any]]:
    """Results in the order of the pieces, so that sums are those of a fit on one machine.

    Only a few tasks are ahead of the one awaited, so results cannot pile up anywhere.
    """
    # Pickled once for the pass. Dask would do it for each task.
    packed = cloudpickle.dumps(reader)
    with _cluster_errors():
        client.wait_for_workers(1, _PATIENCE)
        threads = max(1, sum(client.nthreads().values()))
        shares = _shares(pieces, threads)
        futures = (client.submit(_read, VERSION, packed, share, pure=False) for share in shares)
        ahead = deque(islice(futures, _TASKS_PER_THREAD * threads))
        while ahead:
            outcome = _awaited(client, ahead.popleft())
            if isinstance(outcome, PlmError):
                raise outcome
            ahead.extend(islice(futures, 1))
            yield outcome


def _shares(pieces: Sequence[Piece], threads: int) -> Iterator[Sequence[Piece]]:
    """Several pieces to a task spare the scheduler. Fewer at the end let all finish together."""
    start = 0
    while left := len(pieces) - start:
        size = max(1, min(_PIECES_PER_TASK, left // (_TASKS_PER_THREAD * threads)))
        yield pieces[start : (start := start + size)]


def _awaited(client: Any, future: Any) -> Any:
    """Dask gives a lost worker's tasks to the others, but would wait for ever for none."""
    while True:
        try:
            return future.result(_PATIENCE)
        except TimeoutError:
            client.wait_for_workers(1, _PATIENCE)


@np.errstate(all="ignore")
def _read(version: str, packed: bytes, share: Sequence[Piece]) -> list[Any] | PlmError:
    if version != VERSION:
        return Unavailable(
            "dask_unavailable", f"A Dask worker has release {VERSION}, and the service {version}."
        )
    try:
        reader = cloudpickle.loads(packed)
        return [result for piece in share for result in reader(piece)]
    except PlmError as error:
        # Raised, it would put the caller's cells in the worker's log.
        return error.with_traceback(None)


@contextmanager
def _cluster_errors() -> Iterator[None]:
    try:
        yield
    except KilledWorker:
        raise LimitError(
            "out_of_memory",
            "A chunk of the dataset kills the Dask workers that read it, perhaps for lack of "
            "memory. Give them more, or lower PLM_CHUNK_BYTES.",
        ) from None
    except (OSError, FutureCancelledError) as error:
        log("error", "dask failed", cause=type(error).__name__)
        raise Unavailable(
            "dask_unavailable",
            "The Dask scheduler does not answer, or has no workers. Try again shortly.",
        ) from None
