"""The data folder: who may read it, and room that is set aside for when its disk is full."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from app.errors import storage_full
from app.settings import MIB

RESERVE_BYTES = 2 * MIB
_STEP_BYTES = MIB // 8
_OUR_NAMES = ("catalog.db", "files", "lost+found")


def make_private(path: Path) -> None:
    """Close what every user can read. What the operator has opened to a group alone stays so."""
    # A mounted volume may belong to another user, and then only what is in it can be closed.
    with suppress(OSError):
        mode = stat.S_IMODE(path.stat().st_mode)
        if mode & stat.S_IRWXO:
            path.chmod(mode & ~(stat.S_IRWXG | stat.S_IRWXO))


def private_folder(path: Path) -> None:
    path.mkdir(0o700, parents=True, exist_ok=True)
    make_private(path)


def prepare_data_folder(path: Path) -> None:
    """A folder that holds other things too, such as a home folder, keeps its own permissions."""
    path.mkdir(0o700, parents=True, exist_ok=True)
    if all(entry.name.startswith(_OUR_NAMES) for entry in path.iterdir()):
        make_private(path)


def private_database(path: Path) -> None:
    """SQLite gives the files that it adds the permissions of the database."""
    with suppress(OSError):
        path.touch(0o600, exist_ok=False)
    for suffix in ("", "-wal", "-shm"):
        make_private(Path(f"{path}{suffix}"))


class Reserve:
    """A file that only takes up room. SQLite needs some to open a database and to delete a row."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def refill(self) -> None:
        """Call before storing anything, so that nothing stored takes the room that was released."""
        try:
            if (missing := RESERVE_BYTES - self._size()) > 0:
                self._path.touch(0o600)
                with self._path.open("ab") as file:
                    file.write(os.urandom(missing))  # Some file systems store zeros in no room.
        except OSError:
            if self.is_disk_full():
                raise storage_full() from None

    def release(self) -> bool:
        """A little at a time, since whatever filled the disk may take it. False if none is left."""
        if size := self._size():
            os.truncate(self._path, max(0, size - _STEP_BYTES))
        return bool(size)

    def is_disk_full(self) -> bool:
        return shutil.disk_usage(self._path.parent).free < RESERVE_BYTES

    def _size(self) -> int:
        return self._path.stat().st_size if self._path.exists() else 0
