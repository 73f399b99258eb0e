"""Files on disk or in an object store. A file is there whole, or not at all."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from obstore import exceptions
from obstore.store import LocalStore, ObjectStore, from_url

from app.errors import Unavailable, storage_full
from app.logs import log
from app.settings import MIB, Settings
from app.storage.disk import prepare_data_folder, private_folder

_PART_BYTES, _MOST_PARTS = 5 * MIB, 10_000
"""S3's limits. Parts are as small as they allow, because each must be sent within the timeout."""


def store_url(settings: Settings) -> str:
    return settings.storage_url or (settings.data_dir.resolve() / "files").as_uri()


def open_store(url: str, timeout: float) -> ObjectStore:
    """A store that gives up after `timeout` seconds of silence, or half as many of errors."""
    if url.startswith("file:"):
        return LocalStore.from_url(url)
    # Any `client_options` at all would override those in the environment, AWS_ALLOW_HTTP too.
    os.environ.setdefault("AWS_READ_TIMEOUT", f"{timeout * 1000:.0f}ms")
    retries: Any = {"max_retries": 2, "retry_timeout": timedelta(seconds=timeout / 2)}
    return from_url(url, retry_config=retries)


def local_path(url: str) -> Path | None:
    return Path(url2pathname(urlsplit(url).path)) if url.startswith("file:") else None


@contextmanager
def storage_errors() -> Iterator[None]:
    """Turn a store's failures into the service's errors. A missing file is not a failure."""
    try:
        yield
    except FileNotFoundError:
        raise
    except (exceptions.BaseError, OSError) as error:
        log("error", "storage failed", cause=str(error).partition("\n")[0])
        # obstore gives the operating system's error as text only.
        if any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT)):
            raise storage_full() from None
        raise _unavailable() from None


def _unavailable() -> Unavailable:
    return Unavailable("storage_unavailable", "The file store does not answer. Try again shortly.")


class Files:
    def __init__(self, settings: Settings) -> None:
        url = store_url(settings)
        if settings.storage_url is None:
            prepare_data_folder(settings.data_dir)
        if folder := local_path(url):
            private_folder(folder)
        self.store = open_store(url, settings.storage_timeout_seconds)

    def put(self, name: str, content: bytes | Path) -> None:
        """Once this returns, the file survives a power cut."""
        size = content.stat().st_size if isinstance(content, Path) else len(content)
        part = max(_PART_BYTES, size // _MOST_PARTS + 1)
        try:
            with storage_errors():
                self.store.put(name, content, chunk_size=part, max_concurrency=4)
                self.sync(name)
        except FileNotFoundError:  # The bucket is missing.
            raise _unavailable() from None

    def sync(self, name: str) -> None:
        """Flush a file on disk, and the folders that lead to it, which obstore does not do."""
        if isinstance(self.store, LocalStore) and self.store.prefix:
            for path in (Path(name), *Path(name).parents):
                descriptor = os.open(self.store.prefix / path, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)

    def get(self, name: str) -> bytes:
        with storage_errors():
            return self.store.get(name).bytes().to_bytes()

    def names(self, folder: str) -> list[str]:
        with storage_errors():
            return [item["path"] for item in self.store.list(folder).collect()]

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError), storage_errors():
            self.store.delete(name)

    def check(self) -> None:
        # Listing an empty folder, unlike asking for a missing file, fails if the bucket is gone.
        with storage_errors():
            self.store.list_with_delimiter("ready")
