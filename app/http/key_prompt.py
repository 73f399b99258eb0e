"""A browser cannot send a key when it follows a link, so it is led to the page, which can."""

import re
from html import escape
from urllib.parse import quote

from starlette.responses import HTMLResponse, Response

_FOR_PEOPLE = re.compile(r"/models/([^/]+)/(report|summary|plot\.png|plot\.svg)")
_HEADERS = {"WWW-Authenticate": "Bearer", "Content-Security-Policy": "default-src 'none'"}
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="refresh" content="0; url={address}">
<title>A key is needed</title>
<p>This service needs a key. <a href="{address}">Give it, and read the report</a>.</p>
</html>
"""


def key_prompt(path: str, headers: dict[bytes, bytes]) -> Response | None:
    """The 401 for a person who opens a model's report, or `None` for any other caller."""
    is_browser = headers.get(b"accept", b"").startswith(b"text/html,")
    if not is_browser or b"authorization" in headers or not (match := _FOR_PEOPLE.fullmatch(path)):
        return None
    address = "../../#model=" + quote(match[1], safe="")
    return HTMLResponse(_PAGE.format(address=escape(address)), 401, _HEADERS)
