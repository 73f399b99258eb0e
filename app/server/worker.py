"""One of `plm serve`'s worker processes."""

import multiprocessing
import os
import signal
import threading
from multiprocessing.process import BaseProcess

from fastapi import FastAPI

from app.main import from_environment


def application() -> FastAPI:
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_stop_after, args=[parent], daemon=True).start()
    return from_environment()


def _stop_after(parent: BaseProcess) -> None:
    """A worker would otherwise keep the port after `kill -9` of its parent."""
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
