import os

from anyio.to_thread import run_sync
from starlette.requests import Request
from starlette.responses import Response

from app.datasets import making
from app.datasets.schemas import UPLOAD, DatasetPage
from app.datasets.uploads import received
from app.errors import TooLarge
from app.http import examples
from app.http.bodies import Body, header, query_options
from app.http.responses import json_response, link
from app.http.routing import Routes
from app.intake import Form
from app.intake.payload import JSON
from app.models.schemas import PageOptions
from app.services import Services
from app.settings import MIB
from app.storage.datasets import Dataset
from app.tables import ReadOptions, UnsupportedFormat

routes = Routes("Datasets")

_LIST = Form(PageOptions)
_BYTES_PER_TIME_LIMIT = 256 * MIB


@routes(
    "POST",
    "/datasets",
    body=UPLOAD,
    example={"data": examples.TABLE},
    replies={201: Dataset},
    errors=[404, 409],
)
async def create_dataset(request: Request) -> Response:
    """Store a table, or name Parquet files.

    Its `id` then stands for `data`, as `dataset_id`. A file is streamed, and may be far larger than
    the body of any other request.
    """
    media_type = header(request, b"content-type").partition(";")[0].strip().lower()
    if media_type in ("", "application/x-www-form-urlencoded"):
        raise UnsupportedFormat(
            "unsupported_media_type",
            "The request does not say what its body is. Send a file with `-F data=@table.csv`, or "
            "with `-X POST -T table.csv -H 'content-type: text/csv'`.",
        )
    if media_type == JSON:
        dataset = await Body(request).in_pool(making.from_json)
    else:
        try:
            dataset = await _upload(request)
        except TooLarge as error:
            limit = Services.of(request).settings.max_dataset_bytes
            raise TooLarge(
                error.code,
                f"The upload is past the limit of {limit:,} bytes. Send Parquet, or name files "
                "under an allowed prefix in `source`.",
            ) from None
    return json_response(dataset, 201, {"Location": link(request, f"/datasets/{dataset.id}")})


async def _upload(request: Request) -> Dataset:
    services, query = Services.of(request), request.scope["query_string"]
    UPLOAD.read(query)[ReadOptions]  # A mistyped option is refused before the upload, not after.
    # Its bytes do not count against the queue: it would shut out all other work while it lasted.
    with services.pool.place():
        async with received(request) as upload:
            stretches = max(1, os.fstat(upload.file.fileno()).st_size / _BYTES_PER_TIME_LIMIT)
            return await services.pool.run(
                making.from_upload,
                upload,
                query,
                time_limit=stretches * services.settings.time_limit_seconds,
                abandoned=request.is_disconnected,
            )


@routes("GET", "/datasets", query=_LIST, replies={200: DatasetPage})
async def list_datasets(request: Request) -> Response:
    """List datasets, newest first."""
    page = query_options(request, _LIST)[PageOptions]
    found = await run_sync(Services.of(request).stores.datasets.page, page.cursor, page.limit + 1)
    return json_response(DatasetPage(found[: page.limit], page.next([item.id for item in found])))


@routes("GET", "/datasets/{dataset_id}", replies={200: Dataset})
async def get_dataset(request: Request) -> Response:
    """Read a dataset's size and columns."""
    store = Services.of(request).stores.datasets
    return json_response(await run_sync(store.get, request.path_params["dataset_id"]))


@routes("DELETE", "/datasets/{dataset_id}", replies={204: None}, errors=[409, 507])
async def delete_dataset(request: Request) -> Response:
    """Delete a dataset.

    Models fitted to it stay, and so do the files of a `source`. One that an unfinished job needs
    cannot be deleted.
    """
    await run_sync(Services.of(request).stores.datasets.delete, request.path_params["dataset_id"])
    return Response(status_code=204)
