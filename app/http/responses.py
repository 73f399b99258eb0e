"""Responses, the links in them, and their entity tags."""

from starlette.requests import Request
from starlette.responses import Response

from app.http.bodies import header
from app.replies import Reply, to_json


def link(request: Request, path: str) -> str:
    """A path as the caller sees it. With no scheme or host, it is right behind any gateway."""
    return f"{request.scope['root_path']}{path}"


def respond(reply: Reply) -> Response:
    return Response(reply.content, 200, reply.headers, reply.media_type)


def json_response(
    value: object, status: int = 200, headers: dict[str, str] | None = None
) -> Response:
    content = value if isinstance(value, bytes) else to_json(value)
    return Response(content, status, headers, "application/json")


def entity_tags(text: str) -> list[str]:
    """The tags in `If-Match` or `If-None-Match`. A gateway that compresses makes ours weak."""
    items = text.split(",")
    return [item.strip().removeprefix("W/").strip('"') for item in items if item.strip()]


def validators(tag: str) -> dict[str, str]:
    # An alias can move and a model can be deleted, so a cache must ask each time.
    return {"ETag": f'"{tag}"', "Cache-Control": "no-cache"}


def not_modified(request: Request, tag: str) -> Response | None:
    if {tag, "*"}.isdisjoint(entity_tags(header(request, b"if-none-match"))):
        return None
    return Response(status_code=304, headers=validators(tag))
