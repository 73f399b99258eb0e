from fastapi import APIRouter, Request, Response

from app.comparisons import tasks
from app.http import examples
from app.http.bodies import Body
from app.http.dependencies import IdempotencyKey
from app.http.openapi import errors, form_body
from app.http.responses import json_response
from app.jobs.intake import PrefersJob, accept
from app.jobs.schemas import Comparison, Job

router = APIRouter(tags=["Comparisons"])

_EXAMPLE = {"formula": examples.FORMULA, "folds": 5, "data": examples.TABLE}


@router.post(
    "/compare",
    response_model=Comparison,
    responses={202: {"model": Job}, **errors(404, 409)},
    openapi_extra=form_body("Compare", tasks.COMPARE, _EXAMPLE),
)
async def compare(request: Request, key: IdempotencyKey, as_job: PrefersJob) -> Response:
    """Score candidate models on the same folds.

    All scaling and searching is redone inside each fold. Nothing is stored.
    """
    if as_job:
        return await accept(request, "compare", tasks.check, key)
    return json_response(await Body(request).in_pool(tasks.compare))
