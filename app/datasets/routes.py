import os
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.datasets import tasks
from app.datasets.schemas import UPLOAD, DatasetPage
from app.datasets.uploads import received
from app.errors import TooLarge
from app.http import examples
from app.http.bodies import Body, header
from app.http.dependencies import AppServices, Id, IdempotencyKey, Preconditions
from app.http.openapi import errors, form_body
from app.http.responses import json_response, link, not_modified, validators
from app.intake.payload import JSON
from app.models.schemas import PageOptions
from app.services import Services
from app.settings import MIB
from app.storage.datasets import Dataset
from app.tables import ReadOptions, UnsupportedFormat

router = APIRouter(tags=["Datasets"])

_BYTES_PER_TIME_LIMIT = 256 * MIB


@router.post(
    "/datasets",
    status_code=201,
    response_model=Dataset,
    responses=errors(404, 409),
    openapi_extra=form_body("CreateDataset", UPLOAD, {"data": examples.TABLE}),
)
async def create_dataset(request: Request, services: AppServices, key: IdempotencyKey) -> Response:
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
        dataset, is_replay = await Body(request).in_pool(tasks.from_json, key)
    else:
        try:
            dataset, is_replay = await _upload(request, key)
        except TooLarge as error:
            limit = services.settings.max_dataset_bytes
            raise TooLarge(
                error.code,
                f"The upload is past the limit of {limit:,} bytes. Send Parquet, or name files "
                "under an allowed prefix in `source`.",
            ) from None
    headers = {"Location": link(request, f"/datasets/{dataset.id}"), **validators(dataset.id)}
    if is_replay:
        headers["Idempotent-Replayed"] = "true"
    return json_response(dataset, 201, headers)


async def _upload(request: Request, key: str | None) -> tasks.Outcome:
    services, query = Services.of(request), request.scope["query_string"]
    UPLOAD.read(query)[ReadOptions]  # A mistyped option is refused before the upload, not after.
    # Its bytes do not count against the queue: it would shut out all other work while it lasted.
    with services.pool.place():
        async with received(request) as upload:
            stretches = max(1, os.fstat(upload.file.fileno()).st_size / _BYTES_PER_TIME_LIMIT)
            return await services.pool.run(
                tasks.from_upload,
                upload,
                query,
                key,
                time_limit=stretches * services.settings.time_limit_seconds,
                abandoned=request.is_disconnected,
            )


@router.get("/datasets")
def list_datasets(services: AppServices, page: Annotated[PageOptions, Query()]) -> DatasetPage:
    """List datasets, newest first."""
    found = services.stores.datasets.page(page.cursor, page.limit + 1)
    return DatasetPage(found[: page.limit], page.next([item.id for item in found]))


@router.get("/datasets/{dataset_id}", response_model=Dataset, responses={304: {}})
def get_dataset(request: Request, services: AppServices, dataset_id: Id) -> Response:
    """Read a dataset's size and columns."""
    found = services.stores.datasets.get(dataset_id)
    return not_modified(request, found.id) or json_response(found, headers=validators(found.id))


@router.delete("/datasets/{dataset_id}", status_code=204, responses=errors(409, 412, 507))
def delete_dataset(services: AppServices, dataset_id: Id, only: Preconditions) -> None:
    """Delete a dataset.

    Models fitted to it stay, and so do the files of a `source`. One that an unfinished job needs
    cannot be deleted.
    """
    only.check(services.stores.datasets.get(dataset_id).id)
    services.stores.datasets.delete(dataset_id)
