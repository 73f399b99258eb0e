"""Several models side by side."""

from hashlib import sha256
from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import Query, Request, Response
from pydantic import Field

from app.http.dependencies import AppServices, QueryOptions
from app.http.examples import ALIAS
from app.http.openapi import errors, formats
from app.models.derived import derived_tag, unless_cached
from app.replies import Reply
from app.storage import Stores
from plm import reports
from plm.spec.declared import Items, as_list
from plm.spec.questions import TableOptions

_MEDIA_TYPES = {
    "text": "text/plain",
    "markdown": "text/markdown",
    "latex": "text/x-tex",
    "csv": "text/csv",
}


class TableQuery(QueryOptions, TableOptions):
    id: str | Items[str] = Field(description="Each model's id, or an alias.", examples=[[ALIAS]])


RESPONSES = {**formats(*_MEDIA_TYPES.values()), 304: {}, **errors(404, 409)}


async def get_table(
    request: Request, services: AppServices, query: Annotated[TableQuery, Query()]
) -> Response:
    """Read models side by side, as papers print them.

    A column is headed by its `label`, its alias or its number.
    """
    names = as_list(query.id)
    query.headings([*names])
    ids = [(await run_sync(services.stores.models.find, name)).id for name in names]
    tag = derived_tag(sha256(" ".join(ids).encode()).hexdigest()[:28])
    aliases = [None if name in ids else name for name in names]
    return await unless_cached(request, tag, _table, ids, aliases, query)


def _table(stores: Stores, ids: list[str], aliases: list[str | None], query: TableQuery) -> Reply:
    documents = [stores.models.load(each).model.document for each in ids]
    text = reports.table(documents, aliases, query)
    return Reply(text.encode(), _MEDIA_TYPES[query.format])
