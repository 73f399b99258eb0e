from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

_FOLDER = Path(__file__).parent
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "frame-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'"
)
# The files of two releases must not meet in one browser.
_ASK_EACH_TIME = {"Cache-Control": "no-cache"}


async def _index(request: Request) -> Response:
    # The page's links are relative, so under a prefix its address must end in a slash.
    if not request.scope["raw_path"].endswith(b"/"):
        return RedirectResponse(request.scope["root_path"] + "/")
    headers = {"Content-Security-Policy": _POLICY, **_ASK_EACH_TIME}
    return FileResponse(_FOLDER / "index.html", headers=headers)


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_ASK_EACH_TIME)
        return response


routes = [Route("/", _index), Mount("/page", _Files(directory=_FOLDER / "static"))]
