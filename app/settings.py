"""Settings, read from `PLM_*` variables."""

from functools import cached_property
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal

from joblib import cpu_count
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr
from pydantic_core import PydanticUseDefault
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MIB = 2**20
PATH_PREFIX = r"(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*/?"


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _unless_link(port: object) -> object:
    """Kubernetes sets PLM_PORT=tcp://… in each pod of a namespace that has a Service `plm`."""
    if isinstance(port, str) and port.startswith(("tcp://", "udp://", "sctp://")):
        raise PydanticUseDefault
    return port


Keys = Annotated[tuple[SecretStr, ...], NoDecode, BeforeValidator(_split)]
Prefix = Annotated[
    str, Field(pattern=r"^(s3://|file:///)[^/]"), AfterValidator(lambda url: url.rstrip("/"))
]


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PLM_", env_ignore_empty=True, hide_input_in_errors=True
    )

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535), BeforeValidator(_unless_link)] = 8000
    workers: int = Field(1, ge=1)
    root_path: str = Field("", pattern=f"^{PATH_PREFIX}$")

    data_dir: Path = Path("data")
    database_url: SecretStr | None = None
    storage_url: str | None = None

    api_keys: Keys = ()
    read_keys: Keys = ()
    auth: Literal["gateway", "local"] | None = None

    max_connections: int = Field(10_000, ge=1)
    header_timeout_seconds: float = Field(10, gt=0)
    max_body_bytes: int = Field(256 * MIB, ge=1)
    body_timeout_seconds: float = Field(60, gt=0)
    time_limit_seconds: float = Field(300, gt=0)
    pool_size: int | None = Field(None, ge=1)
    pool_idle_seconds: float = Field(600, gt=0)
    pool_spare: bool = True
    queue_size: int = Field(32, ge=0)
    queue_bytes: int = Field(1024 * MIB, ge=1)
    cache_bytes: int = Field(256 * MIB, ge=1)

    max_dataset_bytes: int = Field(64 * 1024 * MIB, ge=1)
    dataset_prefixes: Annotated[tuple[Prefix, ...], NoDecode, BeforeValidator(_split)] = ()
    chunk_bytes: int = Field(32 * MIB, ge=1024)
    dask_scheduler: str | None = Field(None, pattern=r"^(tcp|tls)://.+:\d+$")

    job_slots: int = Field(2, ge=0)
    max_jobs: int = Field(1000, ge=1)
    job_time_limit_seconds: float = Field(86_400, gt=0)
    job_lease_seconds: float = Field(20, ge=2)
    job_retention_seconds: float = Field(7 * 86_400, gt=0)

    access_log: bool = True
    tracing: bool = False

    @property
    def has_keys(self) -> bool:
        return bool(self.api_keys or self.read_keys)

    @property
    def is_exposed(self) -> bool:
        """Whether other machines could call the service, with nothing to check who they are."""
        return not (is_loopback(self.host) or self.has_keys or self.auth)

    @cached_property
    def cpus(self) -> int:
        """One worker's share of the container's CPU quota."""
        return max(1, int(cpu_count()) // self.workers)

    @property
    def processes(self) -> int:
        return self.pool_size or min(self.cpus, 8)

    @property
    def storage_timeout_seconds(self) -> float:
        """A silent store must be reported as such, before the work is blamed for its time."""
        return min(10, self.time_limit_seconds / 3)
