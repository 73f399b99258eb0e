"""The collaborators that routes work with."""

from dataclasses import dataclass
from typing import Self

from starlette.requests import Request

from app.metrics import Metrics
from app.pool import Pool
from app.settings import Settings
from app.storage import Stores
from app.storage.name_cache import NameCache


@dataclass(frozen=True)
class Services:
    settings: Settings
    stores: Stores
    recent: NameCache
    pool: Pool
    metrics: Metrics

    @classmethod
    def open(cls, settings: Settings) -> Self:
        stores = Stores(settings)
        return cls(settings, stores, NameCache(stores.models), Pool(settings), Metrics())

    @staticmethod
    def of(request: Request) -> "Services":
        services: Services = request.app.state.services
        return services

    def close(self) -> None:
        self.pool.close()
        self.stores.database.close()
