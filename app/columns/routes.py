from fastapi import APIRouter, Request, Response

from app.columns import tasks
from app.http import examples
from app.http.bodies import Body
from app.http.openapi import form_body
from app.http.responses import json_response

router = APIRouter(tags=["Models"])


@router.post(
    "/columns",
    response_model=tasks.TableFacts,
    openapi_extra=form_body("Columns", tasks.COLUMNS, {"data": examples.TABLE}),
)
async def describe_columns(request: Request) -> Response:
    """See a table's columns as a fit would read them.

    Nothing is stored.
    """
    return json_response(await Body(request).in_pool(tasks.describe))
