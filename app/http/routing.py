"""How a route is declared: a function of the request, and the contract that describes it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fastapi.routing import APIRoute
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from app.intake import Form

Endpoint = Callable[[Request], Awaitable[Response]]


@dataclass(frozen=True, kw_only=True)
class Contract:
    """What a route takes and gives. The endpoint's docstring is its summary and description."""

    query: Form | None = None
    body: Any = None
    """A `Form`, or the type of a JSON body."""
    example: Mapping[str, Any] = field(default_factory=dict)
    """Of the body or, where there is none, of the query."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """Request headers, with what each does."""
    replies: Mapping[int, Any]
    """For each status of success, the type of its JSON or `None`."""
    media_types: Sequence[str] = ()
    """The formats of a 200 other than JSON."""
    errors: Sequence[int] = ()
    """Statuses beyond those that follow from having a body, a query or a path parameter."""


class Operation(APIRoute):
    def __init__(self, method: str, path: str, endpoint: Endpoint, tag: str, contract: Contract):
        super().__init__(path, endpoint, methods=[method], tags=[tag], response_model=None)
        self.method, self.contract = method, contract
        # Endpoints read their own options, so FastAPI's solving of dependencies can be left out.
        # It would cost as much as a one-row prediction.
        self.app = self._answer

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self.endpoint(Request(scope, receive))
        await response(scope, receive, send)


class Routes(list[Operation]):
    """The routes of one resource: `@routes("GET", "/models", replies={200: Page})`."""

    def __init__(self, tag: str) -> None:
        self._tag = tag

    def __call__(
        self, method: str, path: str, also_at: str | None = None, **contract: Any
    ) -> Callable[[Endpoint], Endpoint]:
        """`also_at` is a second path for the same endpoint, which the description leaves out."""

        def register(endpoint: Endpoint) -> Endpoint:
            self.append(Operation(method, path, endpoint, self._tag, Contract(**contract)))
            if also_at:
                self.append(Operation(method, also_at, endpoint, self._tag, Contract(**contract)))
                self[-1].include_in_schema = False
            return endpoint

        return register
