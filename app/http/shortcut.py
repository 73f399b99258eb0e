"""A way to the prediction routes that goes round FastAPI's routing and dependencies."""

from collections.abc import Sequence

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Receive, Scope, Send


class Shortcut:
    """Calls POST endpoints that take only the request and their path's parameters.

    FastAPI's own way costs about as much as a one-row prediction.
    """

    def __init__(self, app: ASGIApp, routes: Sequence[APIRoute]) -> None:
        self._app = app
        self._routes = routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for route in self._routes if scope.get("method") == "POST" else ():
            if match := route.path_regex.match(scope["path"][len(scope["root_path"]) :]):
                scope["route"] = route
                response = await route.endpoint(Request(scope, receive), **match.groupdict())
                await response(scope, receive, send)
                return
        await self._app(scope, receive, send)
