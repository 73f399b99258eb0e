import re

import orjson
from anyio.to_thread import run_sync
from starlette.requests import Request
from starlette.responses import Response

from app.http import examples
from app.http.bodies import Body, header, query_options
from app.http.responses import json_response, link, not_modified, validators
from app.http.routing import Routes
from app.intake import Form
from app.jobs.intake import PREFER, accept, prefers_job
from app.jobs.schemas import Job
from app.models import tasks, transfer
from app.models.derived import derived
from app.models.schemas import Export, Links, ListOptions, Model, ModelPage, PageOptions
from app.replies import merged, to_json
from app.services import Services
from app.storage.models import Entry, NewModel, check_same_request
from plm.errors import SpecError

routes = Routes("Models")

_LIST = Form(ListOptions, PageOptions)
_IDEMPOTENCY_KEY = re.compile(r"[ -~]{1,255}")


@routes(
    "POST",
    "/fit",
    body=tasks.FIT,
    example={"formula": examples.FORMULA, "alias": examples.ALIAS, "data": examples.TABLE},
    headers={
        "Idempotency-Key": "A repeat of the request with this key gives the same model or job.",
        **PREFER,
    },
    replies={201: Model, 202: Job},
    errors=[404, 409],
)
async def fit(request: Request) -> Response:
    """Fit a model, and store it.

    A 201 means that the model is on disk. The rows are not kept.
    """
    services, key = Services.of(request), _idempotency_key(request)
    earlier = await run_sync(services.stores.models.with_key, key) if key else None
    if prefers_job(request):
        job = await run_sync(services.stores.jobs.with_key, key) if key else None
        if job or not earlier:
            return await accept(request, "fit", tasks.check, key)
    if earlier:
        return await _replay(request, earlier, await Body(request).in_pool(tasks.fingerprint))
    new = await Body(request).in_pool(tasks.fit)
    entry = await _store(services, new, key)
    if entry.id != new.id:
        return await _replay(request, entry, new.fingerprint)
    services.metrics.count_fit(new)
    return _created(request, new.id, new.document)


@routes("GET", "/models", query=_LIST, replies={200: ModelPage})
async def list_models(request: Request) -> Response:
    """List models, newest first."""
    choices = query_options(request, _LIST)
    wanted, page = choices[ListOptions].filter(), choices[PageOptions]
    store = Services.of(request).stores.models
    rows = await run_sync(store.page, wanted, page.cursor, page.limit + 1)
    items = [orjson.Fragment(listing) for _, listing in rows[: page.limit]]
    return json_response({"items": items, "next": page.next([model_id for model_id, _ in rows])})


@routes("GET", "/models/{model_id}", replies={200: Model, 304: None}, errors=[409])
async def get_model(request: Request) -> Response:
    """Read a model's document."""
    stored = await Services.of(request).recent.get(request.path_params["model_id"])
    return not_modified(request, stored.id) or json_response(
        _with_links(request, stored.id, stored.document), headers=validators(stored.id)
    )


@routes("GET", "/models/{model_id}/export", replies={200: Export, 304: None}, errors=[409])
async def export_model(request: Request) -> Response:
    """Export a model as plain JSON."""
    return await derived(request, transfer.export_model)


@routes(
    "POST",
    "/models/import",
    query=transfer.IMPORT,
    body=Export,
    example=examples.EXPORT,
    replies={201: Model},
)
async def import_model(request: Request) -> Response:
    """Import an exported model.

    It gets a new id, keeps its tags, and predicts the same values.
    """
    new = await Body(request).in_pool(transfer.import_model)
    await _store(Services.of(request), new)
    return _created(request, new.id, new.document)


@routes("DELETE", "/models/{model_id}", replies={204: None}, errors=[409, 507])
async def delete_model(request: Request) -> Response:
    """Delete a model.

    A model under an alias cannot be deleted.
    """
    services = Services.of(request)
    await run_sync(services.stores.models.delete, request.path_params["model_id"])
    services.recent.forget()
    return Response(status_code=204)


def _idempotency_key(request: Request) -> str | None:
    key = header(request, b"idempotency-key")
    if key and not _IDEMPOTENCY_KEY.fullmatch(key):
        raise SpecError(
            "invalid_idempotency_key", "`Idempotency-Key` must be at most 255 ASCII characters."
        )
    return key or None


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
