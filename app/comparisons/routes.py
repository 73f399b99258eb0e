from starlette.requests import Request
from starlette.responses import Response

from app.comparisons import comparing
from app.http import examples
from app.http.bodies import Body
from app.http.responses import json_response
from app.http.routing import Routes
from plm.results import Comparison

routes = Routes("Comparisons")


@routes(
    "POST",
    "/compare",
    body=comparing.COMPARE,
    example={"formula": examples.FORMULA, "folds": 5, "data": examples.TABLE},
    replies={200: Comparison},
)
async def compare(request: Request) -> Response:
    """Score candidate models on the same folds.

    All scaling and searching is redone inside each fold. Nothing is stored.
    """
    return json_response(await Body(request).in_pool(comparing.compare))
