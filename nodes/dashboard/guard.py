"""Decides who gets in, before any route is looked at.

1. Without tokens, being on this machine is the credential. So the Host must be a loopback name,
   or a site could point its own name here, and a request that a proxy passed on is refused.
2. With tokens, any Host will do: a browser keeps the token for one origin, and sends it only when
   our own script asks. There are no cookies.
3. Either way, a request that another site's page makes is refused by its Origin.
"""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nodes.dashboard.tokens import FULL_FILE, Access, Tokens
from nodes.endpoints import is_local

CHALLENGE = {"WWW-Authenticate": "Bearer"}

_ON_EVERY_ANSWER = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}


def refuse(status: int, reason: str) -> Response:
    return JSONResponse({"error": reason}, status, CHALLENGE if status == 401 else None)


class Guard:
    def __init__(self, app: ASGIApp, tokens: Tokens | None) -> None:
        self._app, self._tokens = app, tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-cache" if scope["path"].startswith("/static/") else "no-store"
                MutableHeaders(scope=message).update({**_ON_EVERY_ANSWER, "Cache-Control": caching})
            await send(message)

        headers = Headers(scope=scope)
        scope["access"] = self._access(headers)
        await (self._refusal(scope, headers) or self._app)(scope, receive, send_guarded)

    def _access(self, headers: Headers) -> Access | None:
        if not self._tokens:
            return "full"
        scheme, _, token = headers.get("authorization", "").partition(" ")
        return self._tokens.access(token.strip().encode()) if scheme.lower() == "bearer" else None

    def _refusal(self, scope: Scope, headers: Headers) -> Response | None:
        host, path = headers.get("host", "").lower(), scope["path"]
        forwarded = "forwarded" in headers or "x-forwarded-for" in headers
        if not self._tokens and (forwarded or not is_local(re.sub(r"(:\d+)?$", ":0", host, count=1))):
            return refuse(
                403, "This dashboard answers only at localhost. Behind a proxy, set security.token = true."
            )
        if "origin" in headers and headers["origin"].lower() not in (f"http://{host}", f"https://{host}"):
            return refuse(403, "The Origin differs from the Host. A proxy must pass on the Host header.")
        if not scope["access"] and path not in ("/", "/healthz") and not path.startswith("/static/"):
            return refuse(401, f"This needs a token, such as the one in the state folder's {FULL_FILE}.")
        if scope["access"] != "full" and scope["method"] not in ("GET", "HEAD"):
            return refuse(403, f"This token can only look. To change things, use the one in {FULL_FILE}.")
        return None
