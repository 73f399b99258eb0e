"""What outlives a request: a catalog in a database, and files on disk or in an object store."""

from app.settings import Settings
from app.storage.aliases import AliasStore
from app.storage.database import Database
from app.storage.datasets import DatasetStore
from app.storage.files import Files
from app.storage.jobs import JobStore
from app.storage.models import ModelStore


class Stores:
    """Each process opens its own. All calls block, so the server makes them from threads."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.files = Files(settings)
        self.models = ModelStore(self.database, self.files, settings.cache_bytes)
        self.aliases = AliasStore(self.database)
        self.datasets = DatasetStore(self.database, self.files)
        self.jobs = JobStore(self.database, self.files, settings.job_retention_seconds)
