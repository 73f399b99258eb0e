"""A pass spread over Dask workers. Each reads its own partitions, and sends back summaries."""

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
from app.streaming.parquet import Partition
from app.streaming.source import Mapper, Reader
from plm.errors import LimitError, PlmError

_TIMEOUT_SECONDS = 10
"""Seconds to wait for the scheduler, and for a first worker."""
_TASKS_PER_THREAD = 3
_PARTITIONS_PER_TASK = 4


@contextmanager
def connected(address: str) -> Iterator[Mapper]:
    with _cluster_errors():
        client: Any = Client(address, timeout=_TIMEOUT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    with client:
        yield partial(_map_on_workers, client)


def _map_on_workers(
    client: Any, reader: Reader, partitions: Sequence[Partition]
) -> Iterator[list[Any]]:
    """Results in the order of the partitions, so that sums are those of a fit on one machine.

    Only a few tasks are ahead of the one awaited, so results cannot pile up anywhere.
    """
    # Pickled once for the pass. Dask would do it for each task.
    packed = cloudpickle.dumps(reader)
    with _cluster_errors():
        client.wait_for_workers(1, _TIMEOUT_SECONDS)
        threads = max(1, sum(client.nthreads().values()))
        shares = _shares(partitions, threads)
        futures = (client.submit(_read, VERSION, packed, share, pure=False) for share in shares)
        ahead = deque(islice(futures, _TASKS_PER_THREAD * threads))
        while ahead:
            outcome = _awaited(client, ahead.popleft())
            if isinstance(outcome, PlmError):
                raise outcome
            ahead.extend(islice(futures, 1))
            yield outcome


def _shares(partitions: Sequence[Partition], threads: int) -> Iterator[Sequence[Partition]]:
    """Several partitions to a task spare the scheduler. Fewer at the end let all end together."""
    start = 0
    while left := len(partitions) - start:
        size = max(1, min(_PARTITIONS_PER_TASK, left // (_TASKS_PER_THREAD * threads)))
        yield partitions[start : (start := start + size)]


def _awaited(client: Any, future: Any) -> Any:
    """Dask gives a lost worker's tasks to the others, but would wait for ever for none."""
    while True:
        try:
            return future.result(_TIMEOUT_SECONDS)
        except TimeoutError:
            client.wait_for_workers(1, _TIMEOUT_SECONDS)


@np.errstate(all="ignore")
def _read(version: str, packed: bytes, share: Sequence[Partition]) -> list[Any] | PlmError:
    if version != VERSION:
        return Unavailable(
            "dask_unavailable", f"A Dask worker has release {VERSION}, and the service {version}."
        )
    try:
        reader = cloudpickle.loads(packed)
        return [result for partition in share for result in reader(partition)]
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
