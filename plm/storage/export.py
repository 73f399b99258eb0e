"""A model's JSON file: what `save` and the service's export write, and `load` and import read."""

from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from typing import Any, Literal

import numpy as np
import orjson
from pydantic import ConfigDict, with_config

from plm.errors import StateError
from plm.results import Diagnostics
from plm.spec.declared import validated

FORMAT: Literal[2] = 2


@dataclass(frozen=True)
class Provenance:
    """What it takes to repeat a fit, beside the model's `formula` and `options`."""

    data_sha256: str | None = field(
        metadata={
            "description": "Of the file as it was sent, or of JSON `data` without spaces. Null "
            "for a model that was fitted to a data frame in Python."
        }
    )
    seed: int
    software_version: str
    dataset_id: str | None = None
    imported_from: str | None = field(
        default=None, metadata={"description": "The model's id where it was exported."}
    )


@dataclass(frozen=True)
class LeftOut:
    row: int | None
    """Counted from 0 as in messages, or null for a title, units, a comment or a footnote."""
    reason: str


@dataclass
class ReadAs:
    """How a table was read. `decimal` and `date_order` are by column where the columns differ."""

    format: str
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    decimal: str | dict[str, str] | None = None
    date_order: str | dict[str, str] | None = None
    left_out: list[LeftOut] = field(default_factory=list)


@dataclass(frozen=True)
class Origin:
    """Where a model comes from. Only a service gives it an id."""

    id: str | None
    created_at: datetime
    tags: tuple[str, ...]
    provenance: Provenance
    read_as: ReadAs | None = field(default=None, kw_only=True)


@with_config(ConfigDict(allow_inf_nan=False))
@dataclass(frozen=True)
class Export(Origin):
    """A model as plain JSON, to be imported by this release or a later one."""

    format: Literal[1, 2]
    state: dict[str, Any]
    diagnostics: Diagnostics


def new_origin(seed: int, data_sha256: str | None = None, read_as: ReadAs | None = None) -> Origin:
    from importlib.metadata import version

    provenance = Provenance(data_sha256, seed, version("plm-service"))
    return Origin(None, datetime.now(UTC), (), provenance, read_as=read_as)


def write_export(origin: Origin, state: dict[str, Any], diagnostics: Diagnostics) -> bytes:
    return to_json(Export(**vars(origin), format=FORMAT, state=state, diagnostics=diagnostics))


def read_export(parsed: object) -> tuple[Origin, dict[str, Any], Diagnostics]:
    export = validated(Export, parsed, "invalid_export", "The exported model", StateError)
    origin = Origin(**{each.name: getattr(export, each.name) for each in fields(Origin)})
    return origin, export.state, export.diagnostics


def to_json(value: object) -> bytes:
    """Dataclasses and arrays included. NaN becomes null."""
    return orjson.dumps(value, _as_list, orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_UTC_Z)


def _as_list(array: np.ndarray | np.generic) -> Any:
    return array.tolist()
