"""The protocol's JSON documents. Clients add members of their own, which are ignored."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt


@dataclass(frozen=True)
class TensorParameters:
    binary_data_size: NonNegativeInt | None = None
    binary_data: bool | None = None


@dataclass(frozen=True)
class Tensor:
    """One column, of shape [rows] or [rows, 1]. A binary tensor has no `data`."""

    name: str
    shape: Annotated[list[NonNegativeInt], Field(max_length=8)]
    datatype: str
    data: list[Any] | None = None
    parameters: TensorParameters | None = None


@dataclass(frozen=True)
class WantedOutput:
    name: str
    parameters: TensorParameters | None = None


@dataclass(frozen=True)
class InferenceRequest:
    """`parameters` may hold `interval`, `level`, `terms` and `original_scale`, as in `/predict`."""

    # Wording an error for each of a long list's items would hold up the server for seconds.
    inputs: Annotated[list[Tensor], Field(fail_fast=True)]
    outputs: Annotated[list[WantedOutput], Field(fail_fast=True)] | None = None
    id: str | None = None
    parameters: dict[str, Any] | None = None


@dataclass(frozen=True)
class InferenceResponse:
    model_name: str
    id: str
    parameters: dict[str, str]
    outputs: list[Tensor]
    model_version: str = "1"


@dataclass(frozen=True)
class TensorMetadata:
    name: str
    datatype: str
    shape: list[int] = field(default_factory=lambda: [-1])


@dataclass(frozen=True)
class ModelMetadata:
    name: str
    platform: str
    versions: list[str]
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


@dataclass(frozen=True)
class ServerMetadata:
    name: str
    version: str
    extensions: list[str]


@dataclass(frozen=True)
class Live:
    live: bool


@dataclass(frozen=True)
class Ready:
    ready: bool


@dataclass(frozen=True)
class ModelReady(Ready):
    name: str
