"""Who may call what, and under which path prefix. Both are settled before a body is read."""

import re
from functools import lru_cache
from hashlib import sha256
from hmac import compare_digest
from urllib.parse import urlsplit

from pydantic import SecretStr
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from app.errors import Forbidden, Unauthenticated, datasets_need_a_full_key
from app.http.key_prompt import key_prompt
from app.settings import PATH_PREFIX, Settings, is_loopback

HEALTH = {"/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"}
# A browser cannot send a key with a page, and these hold no secret.
_DOCS = re.compile(r"/|/docs|/openapi\.json|(/docs/static|/page)/[\w.-]+")
_READING_POSTS = re.compile(
    r"/predict|/diagnostics|/models/[^/]+/(curve|effects|test)|/v2/models/.+/infer"
)
_SAFE_METHODS = ("GET", "HEAD")
_PREFIX = re.compile(PATH_PREFIX)

Headers = dict[bytes, bytes]


class Access:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._root_path = settings.root_path.rstrip("/")
        self._full_keys = _digests(settings.api_keys)
        self._read_keys = _digests(settings.read_keys)
        self._has_keys = settings.has_keys
        self._is_local = not settings.has_keys and settings.auth != "gateway"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = scope["plm.headers"]
            path = self._mount(scope, headers)
            scope["plm.full_key"] = not self._has_keys
            if path in HEALTH:
                pass
            elif self._has_keys:
                if prompt := key_prompt(path, headers):
                    await prompt(scope, receive, send)
                    return
                scope["plm.full_key"] = self._check_key(scope["method"], path, headers)
            elif self._is_local:
                _check_browser(scope["method"], headers)
        await self._app(scope, receive, send)

    def _mount(self, scope: Scope, headers: Headers) -> str:
        """Put the gateway's prefix in the scope, and return the path that the router will see."""
        path: str = scope["path"]
        root = self._root_path
        if root:
            # Some gateways strip the prefix, and some pass it on.
            if path == root or path.startswith(root + "/"):
                path = path[len(root) :] or "/"
        elif forwarded := headers.get(b"x-forwarded-prefix"):
            prefix = forwarded.decode("latin-1")
            root = prefix.rstrip("/") if _PREFIX.fullmatch(prefix) else ""
        scope["root_path"], scope["path"] = root, root + path
        return path

    def _check_key(self, method: str, path: str, headers: Headers) -> bool:
        """Refuse a caller who may not use the route, and say whether the key is a full one."""
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        # Digests have one length, so the comparison gives away neither a key nor its size.
        digest = sha256(token.strip() if scheme.lower() == b"bearer" else b"").digest()
        is_full = sum(compare_digest(digest, key) for key in self._full_keys)
        is_read = sum(compare_digest(digest, key) for key in self._read_keys)
        if is_full or (method in _SAFE_METHODS and _DOCS.fullmatch(path)):
            return bool(is_full)
        if not is_read:
            raise Unauthenticated(
                "unauthenticated", "Send a valid key in the header `Authorization: Bearer KEY`."
            )
        if not (method in _SAFE_METHODS or (method == "POST" and _READING_POSTS.fullmatch(path))):
            raise Forbidden("read_only_key", "This key may only read and predict. Use a full key.")
        if path.startswith("/datasets"):
            raise datasets_need_a_full_key()
        return False


def has_full_key(request: Request) -> bool:
    """Whether the caller may see rows of data. Where no keys are set, every caller may."""
    return bool(request.scope["plm.full_key"])


def _digests(keys: tuple[SecretStr, ...]) -> list[bytes]:
    return [sha256(key.get_secret_value().encode()).digest() for key in keys]


def _check_browser(method: str, headers: Headers) -> None:
    """With no keys, any web page open on this machine could otherwise call the service."""
    host = headers.get(b"host", b"localhost")
    if not _names_this_machine(host):
        raise Forbidden(
            "foreign_host",
            "Without keys the service answers only to localhost. To reach it by another name, "
            "set PLM_API_KEYS, or PLM_AUTH=gateway if a gateway authenticates callers.",
        )
    if method in _SAFE_METHODS:
        return
    origin, site = headers.get(b"origin"), headers.get(b"sec-fetch-site")
    if site not in (None, b"same-origin", b"none") or (
        origin is not None and origin.partition(b"://")[2] != host
    ):
        raise Forbidden(
            "cross_site_request", "Without keys the service takes no writes from other web sites."
        )


@lru_cache(maxsize=16)
def _names_this_machine(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit("//" + host.decode("latin-1")).hostname or "")
    except ValueError:
        return False
