"""What each id and alias named a moment ago, so that a prediction need not wait for the catalog."""

import asyncio
from time import monotonic

from anyio import to_thread

from app.storage.models import ModelStore, StoredModel

_REFRESH_AFTER = 0.4
_TRUST_FOR = 0.8
"""Seconds. A change made by another worker is therefore followed within one."""
_MOST_NAMES = 10_000


class NameCache:
    """Lives on the event loop. A name in steady use is looked up again in the background."""

    def __init__(self, store: ModelStore) -> None:
        self._store = store
        self._known: dict[str, tuple[str, float]] = {}
        self._lookups: dict[str, asyncio.Task[StoredModel]] = {}

    async def get(self, name: str) -> StoredModel:
        if known := self._known.get(name):
            model_id, asked_at = known
            age = monotonic() - asked_at
            if age < _TRUST_FOR and (stored := self._store.cached(model_id)):
                if age > _REFRESH_AFTER:
                    self._lookup(name)
                return stored
        return await asyncio.shield(self._lookup(name))

    def forget(self) -> None:
        """Call after moving an alias or deleting a model: this worker then follows at once."""
        # New dicts, because lookups already under way will write to the old ones.
        self._known, self._lookups = {}, {}

    def _lookup(self, name: str) -> asyncio.Task[StoredModel]:
        if name in self._lookups:
            return self._lookups[name]
        if len(self._known) >= _MOST_NAMES:
            self.forget()
        known, lookups, asked_at = self._known, self._lookups, monotonic()

        def record(lookup: asyncio.Task[StoredModel]) -> None:
            del lookups[name]
            if lookup.cancelled() or lookup.exception():
                known.pop(name, None)
            else:
                known[name] = lookup.result().id, asked_at

        lookups[name] = asyncio.create_task(to_thread.run_sync(self._store.load, name))
        lookups[name].add_done_callback(record)
        return lookups[name]
