from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Annotated, Any

import orjson
from anyio.to_thread import run_sync
from fastapi import APIRouter, Query, Request, Response
from fastapi.routing import APIRoute

from app.errors import NotFound
from app.http import examples
from app.http.access import has_full_key
from app.http.bodies import Body
from app.http.dependencies import AppServices, IdempotencyKey, ModelName, Preconditions
from app.http.openapi import errors, form_body, json_body
from app.http.responses import json_response, link, not_modified, validators
from app.jobs.intake import PrefersJob, accept
from app.jobs.schemas import Job
from app.models import table, tasks, transfer
from app.models.derived import derived, derived_tag
from app.models.schemas import ImportOptions, Links, ListOptions, Model, ModelPage
from app.replies import merged, to_json
from app.services import Services
from app.storage.models import Entry, NewModel, check_same_request
from plm.storage.export import Export

router = APIRouter(tags=["Models"])

_EXAMPLE = {"formula": examples.FORMULA, "alias": examples.ALIAS, "data": examples.TABLE}


@router.post(
    "/fit",
    status_code=201,
    response_model=Model,
    responses={202: {"model": Job}, **errors(404, 409)},
    openapi_extra=form_body("Fit", tasks.FIT, _EXAMPLE),
)
async def fit(
    request: Request, services: AppServices, key: IdempotencyKey, as_job: PrefersJob
) -> Response:
    """Fit a model, and store it.

    A 201 means that the model is on disk. The rows are not kept.
    """
    earlier = await run_sync(services.stores.models.with_key, key) if key else None
    if as_job:
        job = await run_sync(services.stores.jobs.with_key, key) if key else None
        if job or not earlier:
            return await accept(request, "fit", tasks.check, key)
    if earlier:
        return await _replay(request, earlier, await Body(request).in_pool(tasks.identify))
    new = await Body(request).in_pool(tasks.fit)
    entry = await _store(services, new, key)
    if entry.id != new.id:
        return await _replay(request, entry, new.fingerprint)
    services.metrics.count_fit(new)
    return _created(request, new.id, new.document)


@router.get("/models", response_model=ModelPage)
def list_models(services: AppServices, query: Annotated[ListOptions, Query()]) -> Response:
    """List models, newest first."""
    rows = services.stores.models.page(query.filter(), query.cursor, query.limit + 1)
    items = [orjson.Fragment(listing) for _, listing in rows[: query.limit]]
    return json_response({"items": items, "next": query.next([model_id for model_id, _ in rows])})


class _TableOrAlias(APIRoute):
    """`table` may also be an alias, and with no query the path is then that model's."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        side_by_side = super().get_route_handler()

        async def handle(request: Request) -> Response:
            if not request.scope["query_string"]:
                with suppress(NotFound):
                    return await get_model(request, Services.of(request), "table")
            return await side_by_side(request)

        return handle


router.add_api_route(
    "/models/table",
    table.get_table,
    response_class=Response,
    responses=table.RESPONSES,
    route_class_override=_TableOrAlias,
)


@router.get("/models/{model_id}", response_model=Model, responses={304: {}, **errors(409)})
async def get_model(request: Request, services: AppServices, model_id: ModelName) -> Response:
    """Read a model's document."""
    stored = await services.recent.get(model_id)
    return not_modified(request, stored.id) or json_response(
        _with_links(request, stored.id, stored.document), headers=validators(stored.id)
    )


@router.get("/models/{model_id}/export", response_model=Export, responses={304: {}, **errors(409)})
async def export_model(request: Request, model_id: ModelName) -> Response:
    """Export a model as plain JSON.

    With absorbed or random effects this needs a full key, since it holds each group's own effect.
    """
    return await derived(request, model_id, transfer.export_model, has_full_key(request))


@router.post(
    "/models/import",
    status_code=201,
    response_model=Model,
    openapi_extra=json_body(Export, examples.EXPORT),
)
async def import_model(
    request: Request, services: AppServices, options: Annotated[ImportOptions, Query()]
) -> Response:
    """Import an exported model.

    It gets a new id, keeps its tags, and predicts the same values.
    """
    new = await Body(request).in_pool(transfer.import_model, options)
    await _store(services, new)
    return _created(request, new.id, new.document)


@router.delete("/models/{model_id}", status_code=204, responses=errors(409, 412, 507))
async def delete_model(services: AppServices, model_id: ModelName, only: Preconditions) -> None:
    """Delete a model.

    A model under an alias cannot be deleted.
    """
    found = await run_sync(services.stores.models.find, model_id)
    only.check(found.id, derived_tag(found.id))
    await run_sync(services.stores.models.delete, found.id)
    services.recent.forget()


async def _store(services: Services, new: NewModel, key: str | None = None) -> Entry:
    entry = await run_sync(services.stores.models.add, new, key)
    if new.alias:
        services.recent.forget()
    return entry


async def _replay(request: Request, earlier: Entry, fingerprint: str | None) -> Response:
    check_same_request(earlier.fingerprint, fingerprint)
    stored = await Services.of(request).recent.get(earlier.id)
    response = _created(request, stored.id, stored.document)
    response.headers["Idempotent-Replayed"] = "true"
    return response


def _created(request: Request, model_id: str, document: bytes) -> Response:
    headers = {"Location": link(request, f"/models/{model_id}"), **validators(model_id)}
    return json_response(_with_links(request, model_id, document), 201, headers)


def _with_links(request: Request, model_id: str, document: bytes) -> bytes:
    model = link(request, f"/models/{model_id}")
    links = Links(
        model=model,
        diagnostics=link(request, f"/diagnostics?model_id={model_id}"),
        summary=f"{model}/summary",
        plot=f"{model}/plot.png",
        report=f"{model}/report",
        export=f"{model}/export",
    )
    return merged(document, to_json({"links": links}))
