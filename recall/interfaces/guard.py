"""Decides which requests are refused and how: it lets in only the owner and their agents.

A token travels in the `Authorization` header and never in a cookie, because a browser sends a cookie to every port
of a host, including those that other users of the machine listen on.
"""

import os
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from indexer import errors
from indexer.errors import UsageError

MAX_BODY_BYTES = 4 * 1024 * 1024
ASSETS = "/static"
MCP = "/mcp"

_TOKEN = re.compile(r"[\w.~+/=-]{16,}", re.ASCII)
# Any port, so that a tunnel may forward another one. Only these names cannot be pointed here by a stranger's DNS.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?", re.ASCII | re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    # What is forgotten must not live on in a browser's cache.
    "Cache-Control": "no-store",
}

Kind = Literal[
    "usage", "unauthorized", "not_allowed", "not_found", "ambiguous_id", "conflict", "too_large", "busy", "store"
]  # fmt: skip


@dataclass(frozen=True)
class Problem:
    """An error. The message is one line: the cause, then the remedy."""

    type: Kind
    message: str


STATUSES: dict[Kind, int] = {
    "usage": 400,
    "unauthorized": 401,
    "not_allowed": 403,
    "not_found": 404,
    "ambiguous_id": 409,
    "conflict": 409,
    "too_large": 413,
    "store": 500,
    "busy": 503,
}
# The first that fits is taken.
_KINDS: dict[type[Exception], Kind] = {
    errors.UsageError: "usage",
    errors.NotAllowedError: "not_allowed",
    errors.NotFoundError: "not_found",
    errors.AmbiguousIdError: "ambiguous_id",
    errors.BusyError: "busy",
    errors.StoreError: "store",
    OSError: "store",
}


def kind_of(error: Exception) -> Kind:
    """Return the kind of a library error. Those of no special class say that the store's state is in the way."""
    return next((kind for cause, kind in _KINDS.items() if isinstance(error, cause)), "conflict")


@dataclass(frozen=True)
class Tokens:
    owner: str
    agent: str

    @classmethod
    def for_this_run(cls) -> "Tokens":
        """Return new tokens, or those that the environment sets."""
        tokens = cls(_token("RECALL_TOKEN"), _token("RECALL_AGENT_TOKEN"))
        if tokens.owner == tokens.agent:
            raise UsageError("RECALL_TOKEN and RECALL_AGENT_TOKEN are the same; give the agent a token of its own")
        return tokens


class Guard:
    """Checks a request's host, origin, token and size, and sets `request.state.is_owner`."""

    def __init__(self, app: ASGIApp, tokens: Tokens, refuse: Callable[[Request, Problem], Response]) -> None:
        self._app, self._tokens, self._refuse = app, tokens, refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope, receive)
        try:
            body = (
                self._check_sender(request) or self._check_token(request) or _check_mcp(request) or await _read(request)
            )
        except ClientDisconnect:
            return None
        if isinstance(body, Problem):
            return await self._refuse(request, body)(scope, receive, send_with_headers)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, receive_again, send_with_headers)

    def _check_sender(self, request: Request) -> Problem | None:
        host = request.headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return Problem("not_allowed", "the request names another host; address it to 127.0.0.1 or localhost")
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return Problem("not_allowed", "the request comes from another site; use Recall's own page")
        return None

    def _check_token(self, request: Request) -> Problem | None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        is_owner, is_agent = (
            scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), token.encode())
            for token in (self._tokens.owner, self._tokens.agent)
        )
        request.state.is_owner = is_owner
        if is_owner or is_agent or request.scope["path"].startswith(f"{ASSETS}/"):
            return None
        return Problem("unauthorized", "the token is missing or wrong; send `Authorization: Bearer TOKEN`")


def _check_mcp(request: Request) -> Problem | None:
    """MCP would ignore `?namespace=`, and put one user's memories into the store of all."""
    if request.scope["path"] == MCP and "namespace" in request.query_params:
        return Problem("usage", "MCP takes no namespace; start `recall serve --namespace NAME`, or use /api")
    return None


async def _read(request: Request) -> bytes | Problem:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_BODY_BYTES:
            return Problem("too_large", f"the request is over {MAX_BODY_BYTES >> 20} MiB; send it in parts")
    return bytes(body)


def _token(variable: str) -> str:
    token = os.environ.get(variable) or secrets.token_urlsafe(32)
    if not _TOKEN.fullmatch(token):
        raise UsageError(f"{variable} is too easy to guess, or cannot be sent; use 16 or more letters and digits")
    return token
