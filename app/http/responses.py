"""Responses, the links in them, and their entity tags."""

import os
from collections.abc import Iterator
from typing import IO

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from app.http.bodies import header
from app.replies import Reply, to_json
from app.settings import MIB


def link(request: Request, path: str) -> str:
    """A path as the caller sees it. With no scheme or host, it is right behind any gateway."""
    return f"{request.scope['root_path']}{path}"


def respond(reply: Reply) -> Response:
    if isinstance(reply.content, bytes):
        return Response(reply.content, 200, reply.headers, reply.media_type)
    length = {"Content-Length": str(os.fstat(reply.content.fileno()).st_size)}
    headers = (reply.headers or {}) | length
    return StreamingResponse(_chunks(reply.content), 200, headers, reply.media_type)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(MIB):
            yield chunk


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
