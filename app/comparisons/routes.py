from starlette.requests import Request
from starlette.responses import Response

from app.comparisons import tasks
from app.http import examples
from app.http.bodies import Body
from app.http.responses import json_response
from app.http.routing import Routes
from app.jobs.intake import PREFER, accept, prefers_job
from app.jobs.schemas import Job
from plm.results import Comparison

routes = Routes("Comparisons")


@routes(
    "POST",
    "/compare",
    body=tasks.COMPARE,
    example={"formula": examples.FORMULA, "folds": 5, "data": examples.TABLE},
    headers=PREFER,
    replies={200: Comparison, 202: Job},
    errors=[404, 409],
)
async def compare(request: Request) -> Response:
    """Score candidate models on the same folds.

    All scaling and searching is redone inside each fold. Nothing is stored.
    """
    if prefers_job(request):
        return await accept(request, "compare", tasks.check)
    return json_response(await Body(request).in_pool(tasks.compare))
