"""The collaborators that routes work with."""

import math
from dataclasses import dataclass, field
from time import monotonic
from typing import Self

from starlette.requests import Request

from app.metrics import Metrics
from app.pool import Pool
from app.settings import Settings
from app.storage import Stores
from app.storage.name_cache import NameCache


@dataclass
class EngineStatus:
    """The job engine counts as failed from `deadline` on, which is a time of `monotonic`."""

    deadline: float = math.inf

    @property
    def has_failed(self) -> bool:
        return monotonic() >= self.deadline


@dataclass(frozen=True)
class Services:
    settings: Settings
    stores: Stores
    recent: NameCache
    pool: Pool
    metrics: Metrics
    engine_status: EngineStatus = field(default_factory=EngineStatus)

    @classmethod
    def open(cls, settings: Settings) -> Self:
        stores = Stores(settings)
        return cls(settings, stores, NameCache(stores.models), Pool(settings), Metrics())

    @staticmethod
    def of(request: Request) -> "Services":
        services: Services = request.app.state["services"]
        return services

    def close(self) -> None:
        self.pool.close()
        self.stores.database.close()
