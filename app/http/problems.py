"""Every error as an RFC 9457 problem document."""

from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.routing import Match
from starlette.types import Scope

from app import errors, logs
from app.replies import to_json
from app.tables import UnsupportedFormat
from plm.errors import PlmError, quoted

MEDIA_TYPE = "application/problem+json"
BUG = PlmError("internal_error", "The service failed. Its log has the cause, by `request_id`.")

_STATUSES: dict[type[PlmError], int] = {
    errors.Malformed: 400,
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.NotAcceptable: 406,
    errors.Stalled: 408,
    errors.Conflict: 409,
    errors.PreconditionFailed: 412,
    errors.TooLarge: 413,
    UnsupportedFormat: 415,
    PlmError: 422,
    errors.Unavailable: 503,
    errors.StorageFull: 507,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    503: {"Retry-After": "2"},
}


@dataclass(frozen=True)
class Problem:
    """An error. `code` is stable, and `detail` says what is wrong and what to do."""

    title: str
    status: int
    code: str
    detail: str
    request_id: str | None = field(metadata={"description": "Finds the request in the log."})


def title(status: int) -> str:
    """Python before 3.13 has older names for two statuses."""
    renamed = {413: "Content Too Large", 422: "Unprocessable Content"}
    return renamed.get(status, HTTPStatus(status).phrase)


def status_of(error: PlmError) -> int:
    return next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)


def described(error: PlmError, status: int | None = None) -> Problem:
    status = status or status_of(error)
    # Half of a surrogate pair can come from a file, and JSON cannot hold it.
    detail = error.message.encode(errors="backslashreplace").decode()
    return Problem(title(status), status, error.code, detail, logs.request_id.get())


def problem(scope: Scope, error: PlmError, status: int | None = None) -> Response:
    scope["plm.code"] = error.code
    body = vars(described(error, status))
    status = body["status"]
    if scope["path"].startswith(scope["root_path"] + "/v2"):
        body["error"] = body["detail"]  # Where clients of the Open Inference Protocol look.
    return Response(to_json(body), status, _HEADERS.get(status), MEDIA_TYPE)


async def _invalid_parameter(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own reply would repeat the input."""
    first = error.errors()[0]
    code = "missing_option" if first["type"] == "missing" else "invalid_option"
    return problem(request.scope, PlmError(code, f"`{first['loc'][-1]}`: {first['msg']}."))


async def _no_route(request: Request, error: HTTPException) -> Response:
    """The router's own refusals: no such path, or not by this method."""
    scope, status = request.scope, error.status_code
    route = f"{scope['method']} {quoted(scope['path'])}"
    code = HTTPStatus(status).name.lower()
    refusal = PlmError(code, f"There is no route {route}. `/docs` lists the routes.")
    response = problem(scope, refusal, status)
    if status == HTTPStatus.METHOD_NOT_ALLOWED:
        response.headers["Allow"] = ", ".join(_allowed_methods(scope))
    return response


def _allowed_methods(scope: Scope) -> list[str]:
    """Starlette names only the methods of the first route that has the path."""
    routes = scope["app"].routes
    methods = [
        method
        for method in ("GET", "POST", "PUT", "DELETE")
        if any(route.matches({**scope, "method": method})[0] is Match.FULL for route in routes)
    ]
    return [*methods, "HEAD"] if "GET" in methods else methods


HANDLERS: dict[Any, Any] = {RequestValidationError: _invalid_parameter, HTTPException: _no_route}
