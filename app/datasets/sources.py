"""Parquet files that a caller names. Only stores that the operator has listed are ever opened."""

import errno
import os
from collections.abc import Sequence
from itertools import islice
from typing import Any

from obstore.exceptions import BaseError

from app.errors import Forbidden, NotFound
from app.storage.files import storage_errors
from app.streaming.parquet import Location, store_at
from app.streaming.prefixes import check_allowed
from plm.errors import LimitError, SpecError, quoted

MOST_FILES = 10_000
_NO_SUCH_PATH = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP)


def find_files(source: str, prefixes: Sequence[str]) -> list[Location]:
    """The file at `source`, or the Parquet files in that folder, in the order of their names."""
    prefix = next((each for each in prefixes if f"{source}/".startswith(f"{each}/")), None)
    if prefix is None:
        raise Forbidden(
            "source_not_allowed",
            f"{quoted(source, 200)} is under no prefix in PLM_DATASET_PREFIXES. Upload the table, "
            "or ask the operator to allow its place.",
        )
    path = source[len(prefix) + 1 :].removesuffix("/")
    steps = path.split("/") if path else []
    if {"", ".", ".."} & set(steps) or not path.isprintable():
        raise SpecError(
            "invalid_option", "`source` must be a plain path, with no `.`, `..` or `//` in it."
        )
    check_allowed(prefix, path, prefixes)
    with storage_errors():
        try:
            found = _file(prefix, path) or _folder(prefix, path, prefixes)
        except (BaseError, OSError) as error:
            # obstore gives the operating system's error as text only.
            if "File system loop" in str(error):
                raise SpecError(
                    "invalid_option", "A symbolic link in `source` leads to a folder that holds it."
                ) from None
            if not any(os.strerror(code) in str(error) for code in _NO_SUCH_PATH):
                raise
            found = []
    if not found:
        raise NotFound(
            "source_not_found",
            f"There is no file, or folder of .parquet files, at {quoted(source)}.",
        )
    if len(found) > MOST_FILES:
        raise LimitError(
            "too_many_files", f"A dataset may have at most {MOST_FILES:,} files. Join some of them."
        )
    found.sort(key=lambda file: file["path"])
    return [Location(prefix, file["path"], file["size"], file["e_tag"]) for file in found]


def _file(prefix: str, path: str) -> list[Any]:
    try:
        return [store_at(prefix).head(path)] if path else []
    except FileNotFoundError:
        return []


def _folder(prefix: str, path: str, prefixes: Sequence[str]) -> list[Any]:
    """Spark and the like keep their unfinished work under names that start with `_` or `.`."""
    files = (
        file
        for page in store_at(prefix).list(path or None)
        for file in page
        if file["path"].endswith(".parquet")
        and not any(step.startswith(("_", ".")) for step in file["path"][len(path) :].split("/"))
    )
    found = []
    for file in islice(files, MOST_FILES + 1):
        check_allowed(prefix, file["path"], prefixes)
        found.append(file)
    return found
