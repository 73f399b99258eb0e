"""Stored models: a row in the catalog, a file, and a bounded cache of the files in use."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter

import sqlalchemy as sa
from cachetools import LRUCache

from app.errors import Conflict, NotFound, ReadOnly, StorageFull, Unavailable
from app.storage.aliases import point
from app.storage.archive import Archive, unpack
from app.storage.database import Database
from app.storage.files import Files
from app.storage.schema import ALIAS, ID, aliases, check_cursor, first_id_at, models, tags
from plm.errors import SpecError, StateError, listed, quoted


@dataclass(frozen=True, kw_only=True)
class NewModel:
    """A model ready to store. `listing` is its entry in the list of models, as JSON."""

    id: str
    content: bytes
    sha256: str
    document: bytes
    listing: str
    family: str
    method: str
    response: str
    rows: int
    tags: tuple[str, ...]
    alias: str | None
    fingerprint: str | None


@dataclass(frozen=True)
class Entry:
    """What the catalog knows of a model. `fingerprint` identifies the request that made it."""

    id: str
    sha256: str
    fingerprint: str | None


def check_same_request(earlier_fingerprint: str | None, fingerprint: str | None) -> None:
    if fingerprint != earlier_fingerprint:
        raise SpecError(
            "idempotency_key_reused",
            "This `Idempotency-Key` was used with other data or options. Use a new key.",
        )


@dataclass(frozen=True)
class StoredModel(Archive):
    id: str
    size: int


@dataclass(frozen=True, kw_only=True)
class Filter:
    tags: tuple[str, ...] = ()
    family: str | None = None
    method: str | None = None
    response: str | None = None
    created_after: datetime | None = None
    created_before: datetime | None = None


_OVERSIZED_MODELS = 2
"""Models larger than the whole cache that are kept beside it: one in use, and its successor."""

_ENTRIES = sa.select(models.c.id, models.c.sha256, models.c.fingerprint)
_BY_ID = _ENTRIES.where(models.c.id == sa.bindparam("name"))
_BY_ALIAS = _ENTRIES.join(aliases).where(aliases.c.name == sa.bindparam("name"))
_BY_KEY = _ENTRIES.where(models.c.idempotency_key == sa.bindparam("name"))


class ModelStore:
    def __init__(self, database: Database, files: Files, cache_bytes: int) -> None:
        self._database = database
        self._files = files
        self._cache: LRUCache[str, StoredModel] = LRUCache(cache_bytes, attrgetter("size"))
        self._oversized: LRUCache[str, StoredModel] = LRUCache(_OVERSIZED_MODELS)
        self._cache_lock = threading.Lock()

    def add(
        self,
        new: NewModel,
        idempotency_key: str | None = None,
        together_with: Callable[[sa.Connection], None] | None = None,
    ) -> Entry:
        """Write the file, then commit its row. If the key is taken, give the model that has it."""
        row = {
            "id": new.id,
            "sha256": new.sha256,
            "family": new.family,
            "method": new.method,
            "response": _indexable(new.response),
            "idempotency_key": idempotency_key,
            "fingerprint": new.fingerprint,
            "listing": new.listing,
        }
        try:
            self._files.put(_file_name(new.id), new.content)
            with self._database.insertion() as connection:
                connection.execute(models.insert(), row)
                if together_with:
                    together_with(connection)
                if new.tags:
                    connection.execute(
                        tags.insert(), [{"tag": tag, "model_id": new.id} for tag in new.tags]
                    )
                if new.alias:
                    point(connection, new.alias, new.id)
        except (StorageFull, ReadOnly, Conflict):
            # After other failures the file stays: a lost connection may have committed the row.
            self._files.delete(_file_name(new.id))
            raise
        except sa.exc.IntegrityError:
            earlier = self.with_key(idempotency_key) if idempotency_key else None
            if earlier is None:
                raise
            if earlier.id != new.id:
                self._files.delete(_file_name(new.id))
            return earlier
        return Entry(new.id, new.sha256, new.fingerprint)

    def with_key(self, idempotency_key: str) -> Entry | None:
        return self._entry(_BY_KEY, idempotency_key)

    def find(self, name: str) -> Entry:
        """The model that an id or an alias names."""
        query = _BY_ID if ID.fullmatch(name) else _BY_ALIAS if ALIAS.fullmatch(name) else None
        entry = None if query is None else self._entry(query, name)
        if entry is None:
            raise NotFound(
                "model_not_found",
                f"There is no model or alias {quoted(name)}. `GET /models` lists the models.",
            )
        return entry

    def load(self, name: str) -> StoredModel:
        entry = self.find(name)
        return self.cached(entry.id) or self._read(entry)

    def cached(self, model_id: str) -> StoredModel | None:
        with self._cache_lock:
            return self._cache.get(model_id) or self._oversized.get(model_id)

    def page(self, wanted: Filter, before: str | None, limit: int) -> list[tuple[str, str]]:
        """Ids and listings, newest first, each page read straight from an index."""
        query, order = sa.select(models.c.id, models.c.listing), models.c.id
        for tag in wanted.tags:
            tagged = tags.alias()
            query = query.join(tagged, tagged.c.model_id == models.c.id).where(tagged.c.tag == tag)
            order = tagged.c.model_id
        for name in ("family", "method", "response"):
            if (value := getattr(wanted, name)) is not None:
                query = query.where(models.c[name] == _indexable(value))
        if wanted.created_after:
            query = query.where(order > first_id_at(wanted.created_after) + "f" * 12)
        if wanted.created_before:
            query = query.where(order < first_id_at(wanted.created_before))
        if before is not None:
            check_cursor(before)
            query = query.where(order < before)
        with self._database.transaction() as connection:
            rows = connection.execute(query.order_by(order.desc()).limit(limit))
            return [(row.id, row.listing) for row in rows]

    def delete(self, name: str) -> None:
        model_id = self.find(name).id
        users = sa.select(aliases.c.name).where(aliases.c.model_id == model_id)
        if (names := self._database.delete_unless_used(models, model_id, users)) is not None:
            raise Conflict(
                "model_in_use",
                f"Model {model_id} is under the alias {listed(names)}. Move or delete the alias "
                "first.",
            )
        with self._cache_lock:
            self._cache.pop(model_id, None)
            self._oversized.pop(model_id, None)
        # The model is gone once its row is. A file left behind is logged, and is never read.
        with suppress(Unavailable):
            self._files.delete(_file_name(model_id))

    def _entry(self, query: sa.Executable, name: str) -> Entry | None:
        with self._database.transaction() as connection:
            row = connection.execute(query, {"name": name}).first()
        return None if row is None else Entry(*row)

    def _read(self, entry: Entry) -> StoredModel:
        try:
            content = self._files.get(_file_name(entry.id))
            archive = unpack(content, entry.sha256)
        except FileNotFoundError:
            # Rule out a model deleted a moment ago, and a store that is gone as a whole.
            self.find(entry.id)
            self._files.check()
            raise _unreadable(entry, "model_damaged", "Its file is missing.") from None
        except StateError as error:
            raise _unreadable(entry, error.code, error.message) from None
        # A model in use takes two to three times its file's size.
        stored = StoredModel(**vars(archive), id=entry.id, size=3 * len(content))
        cache = self._cache if stored.size <= self._cache.maxsize else self._oversized
        with self._cache_lock:
            cache[entry.id] = stored
        return stored


def _file_name(model_id: str) -> str:
    return f"models/{model_id}.joblib"


def _indexable(text: str) -> str:
    """PostgreSQL takes no NUL in text, and no long value in an index."""
    return text[:400].replace("\0", "\ufffd")


def _unreadable(entry: Entry, code: str, cause: str) -> Conflict:
    return Conflict(
        code,
        f"Model {entry.id} cannot be read. {cause} Restore it from a backup, or delete it and "
        "fit again.",
    )
