"""What the service adds to the core's options and documents."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

from pydantic import Field

from app.http.dependencies import QueryOptions
from app.http.examples import ALIAS
from app.storage.aliases import check_alias
from app.storage.models import Filter
from app.tables import ReadAs
from plm import limits
from plm.errors import SpecError, quoted
from plm.results import Metrics, ModelDocument, Note
from plm.spec.declared import Declared, Items, option
from plm.storage.export import Provenance

MOST_TAGS = 20
_TAG_LENGTH = 100
_CONTROL = re.compile(r"[\x00-\x1f]")


def as_tuple(names: str | tuple[str, ...] | None) -> tuple[str, ...]:
    """An option that takes one name or a list, without repeats."""
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names or ()))


def checked_tags(given: str | tuple[str, ...] | None) -> tuple[str, ...]:
    tags = as_tuple(given)
    if len(tags) > MOST_TAGS:
        raise SpecError("invalid_option", f"Give at most {MOST_TAGS} tags, not {len(tags):,}.")
    for tag in tags:
        if not 0 < len(tag) <= _TAG_LENGTH or _CONTROL.search(tag):
            raise SpecError(
                "invalid_option",
                f"A tag is one line of 1 to {_TAG_LENGTH} characters, not {quoted(tag)}.",
            )
    return tags


class StoreOptions(Declared):
    """How a new model is filed."""

    tags: str | Items[str] | None = option("Labels that the list of models can filter by.")
    alias: str | None = option("An alias to point at the new model, as it is stored.")

    def model_post_init(self, context: object) -> None:
        checked_tags(self.tags)
        if self.alias is not None:
            check_alias(self.alias)


class ImportOptions(QueryOptions, StoreOptions):
    pass


class ModelChoice(Declared):
    model_id: str = Field(description="A model's id, or an alias.", examples=[ALIAS])


class PageOptions(QueryOptions):
    limit: int = option("The most items on a page.", 50, ge=1, le=1000)
    cursor: str | None = option("The `next` of the page before.")

    def next(self, names: list[str]) -> str | None:
        """The cursor that follows a page, given up to `limit + 1` names from its start."""
        return names[self.limit - 1] if len(names) > self.limit else None


class ListOptions(PageOptions):
    tag: str | Items[str] | None = option("Only models that have every one of these tags.")
    family: str | None = option("Only models of this family.")
    method: str | None = option("Only models fitted by this method.")
    response: str | None = option("Only models whose formula has this left side.")
    created_after: str | None = option("An ISO 8601 date or time, in UTC unless it has an offset.")
    created_before: str | None = option("Likewise.")

    def filter(self) -> Filter:
        return Filter(
            tags=checked_tags(self.tag),
            family=self.family,
            method=self.method,
            response=self.response,
            created_after=_moment("created_after", self.created_after),
            created_before=_moment("created_before", self.created_before),
        )


def _moment(name: str, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise SpecError(
            "invalid_option",
            f"`{name}` must be an ISO 8601 date or time such as 2025-03-01T12:00Z, not "
            f"{quoted(text)}. In a query string, write + as %2B.",
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


class CurveOptions(Declared):
    smooth: str | None = option("The smooth's name, such as `s(hour)`, if there are several.")
    at: Items[float | str | Items[float | str]] | None = option(
        "Values of z, or lists of coordinates for a joint smooth. By default the model's grid.",
        min_length=1,
        max_length=limits.CURVE_POINTS,
    )
    level: float = option("The coverage of the bands.", 0.95, gt=0, lt=1)


@dataclass(frozen=True)
class Record:
    id: str
    created_at: datetime
    tags: tuple[str, ...]
    provenance: Provenance


@dataclass(frozen=True)
class Links:
    """Paths, with the gateway's prefix."""

    model: str
    diagnostics: str
    summary: str
    plot: str
    report: str
    export: str


@dataclass(frozen=True, kw_only=True)
class Model(ModelDocument, Record):
    """Everything that a fit reports. A model never changes."""

    links: Links
    findings: list[Note] = field(default_factory=list)
    read_as: ReadAs | None = None


@dataclass(frozen=True)
class Listing(Record):
    """A model in brief."""

    formula: str
    method: str
    family: str
    n: int
    metrics: Metrics


@dataclass(frozen=True)
class ModelPage:
    """Newest first. `next` is the `cursor` of the following page, and null on the last."""

    items: list[Listing]
    next: str | None
