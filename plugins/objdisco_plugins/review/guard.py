"""Keeps other web sites out. Any page that the user has open can send requests to a port on their own machine."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since an SSH tunnel may change it. Another name is a site that has pointed its DNS at this machine.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class OwnPagesOnly:
    """Middleware that refuses every request which does not come from the app's own pages or from a local program."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        app = self._app
        if scope["type"] == "http" and not _is_own(scope):
            app = PlainTextResponse("objdisco answers only its own pages, at 127.0.0.1 or localhost.", 403)
        await app(scope, receive, send_with_headers)


def _is_own(scope: Scope) -> bool:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    if not _OWN_HOST.fullmatch(host) or headers.get("origin", f"http://{host}") != f"http://{host}":
        return False
    follows_link = (scope["method"], scope["path"], headers.get("sec-fetch-dest")) == ("GET", "/", "document")
    if headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not follows_link:
        return False
    # No form on another site can send JSON, even in a browser that sends none of the headers above.
    return scope["method"] in ("GET", "HEAD") or headers.get("content-type", "").startswith("application/json")
