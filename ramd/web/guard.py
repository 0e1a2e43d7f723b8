"""Who may use the live view.

Any page that the user has open can send requests to loopback, and its author can point a name of
their own at 127.0.0.1. So Origin must be this server, and Host must be a name that is truly ours.
"""

import hmac
import ipaddress
import socket
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

API = "/api/"  # All else is the page's own files, which hold nothing of this robot's.
HEADERS = [
    # No other page may frame this one and steer the user's clicks, or embed the camera's picture.
    (b"content-security-policy", b"default-src 'self'; frame-ancestors 'none'; base-uri 'none'"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, hosts: Iterable[str]) -> None:
        self._app, self._token = app, token
        own = socket.gethostname().lower()
        self._names = {"localhost", *hosts, *((own, f"{own}.local") if token else ())}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        app = self._app
        if scope["type"] != "lifespan" and (refusal := self._refusal(HTTPConnection(scope))):
            app = refusal if scope["type"] == "http" else WebSocketClose()
        await app(scope, receive, send_with_headers)

    def _refusal(self, visit: HTTPConnection) -> PlainTextResponse | None:
        host, origin = visit.headers.get("host", "").lower(), visit.headers.get("origin")
        if not self._is_ours(host):
            advice = "ramd does not go by this name. Use its address, or add the name to web.hosts."
            return PlainTextResponse(advice, 403)
        if not visit.scope["path"].startswith(API):
            return None
        is_foreign = visit.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if is_foreign or origin not in (None, f"http://{host}", f"https://{host}"):
            return PlainTextResponse("Only ramd's own page may do this.", 403)
        # A browser cannot put a header on a WebSocket or a download.
        bearer = visit.headers.get("authorization", "").removeprefix("Bearer ")
        offered = bearer or visit.query_params.get("token", "")
        if self._token and not hmac.compare_digest(offered.encode(), self._token.encode()):
            return PlainTextResponse("This needs web.token.", 401, {"WWW-Authenticate": "Bearer"})
        return None

    def _is_ours(self, host: str) -> bool:
        """An address cannot be pointed elsewhere. Any port will do, as through a tunnel."""
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            if name in self._names:
                return True
            return ipaddress.ip_address(name).is_loopback or self._token is not None
        return False
