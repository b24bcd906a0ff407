"""`recall serve`: listens on loopback, and lets only the owner and their agents through to the page, the API and MCP.

A token travels in the `Authorization` header and never in a cookie, because a browser sends a cookie to every port
of a host, including those that other users of the machine listen on.
"""

import errno
import os
import re
import secrets
import socket
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, Response
from fastapi.staticfiles import StaticFiles
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from indexer.errors import RecallError, UsageError
from recall.api import Recall, redact_message
from recall.interfaces import http
from recall.interfaces.http import PROBLEMS, Problem, as_json, describe
from recall.interfaces.mcp import create as mcp_server
from recall.interfaces.page import routes
from recall.interfaces.page.rendering import render

USUAL_PORT, _LAST_PORT = 7325, 65535
_LOOPBACK = "127.0.0.1"
_SECONDS_TO_FINISH = 5
_SECONDS_TO_OPEN = 60
MAX_BODY_BYTES = 4 * 1024 * 1024
_ASSETS = "/static"
_MCP = "/mcp"

_TOKEN = re.compile(r"[\w.~+/=-]{16,}", re.ASCII)
# Any port, so that a tunnel may forward another one. Only these names cannot be pointed here by a stranger's DNS.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?", re.ASCII | re.IGNORECASE)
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


def _token(variable: str) -> str:
    token = os.environ.get(variable) or secrets.token_urlsafe(32)
    if not _TOKEN.fullmatch(token):
        raise UsageError(f"{variable} is too easy to guess, or cannot be sent; use 16 or more letters and digits")
    return token


def create(memory: Recall, tokens: Tokens) -> FastAPI:
    mcp = mcp_server(memory).streamable_http_app(
        streamable_http_path=_MCP,
        stateless_http=True,
        json_response=True,
        # The guard has made those checks.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    app = FastAPI(
        title="Recall",
        version=version("recall-index"),
        description=http.__doc__ or "",
        # It starts loading the model, for the page too.
        lifespan=lambda _: mcp.router.lifespan_context(mcp),  # type: ignore[arg-type]
        openapi_url="/api/openapi.json",
        # Both would load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.memory, app.state.tokens, app.state.has_many_namespaces = memory, tokens, False
    app.include_router(http.router)
    app.include_router(routes.router, include_in_schema=False)
    app.router.routes += mcp.routes
    app.mount(_ASSETS, StaticFiles(packages=[("recall.interfaces.page", "static")]))
    app.add_middleware(_Guard, tokens=tokens)
    for error in (RecallError, OSError, RequestValidationError, HTTPException):
        app.add_exception_handler(error, _fail)
    describe(app)
    return app


class _Guard:
    """Checks a request's host, origin, token and size, and sets `request.state.is_owner`."""

    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app, self._tokens = app, tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope, receive)
        try:
            body = _check(request, self._tokens) or await _read(request)
        except ClientDisconnect:
            return None
        if isinstance(body, Problem):
            return await _refuse(request, body)(scope, receive, send_with_headers)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, receive_again, send_with_headers)


def _check(request: Request, tokens: Tokens) -> Problem | None:
    host, path = request.headers.get("host", ""), request.scope["path"]
    if not _OWN_HOST.fullmatch(host):
        return Problem("not_allowed", "the request names another host; address it to 127.0.0.1 or localhost")
    if request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return Problem("not_allowed", "the request comes from another site; use Recall's own page")
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    request.state.is_owner, is_agent = (
        scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), token.encode())
        for token in (tokens.owner, tokens.agent)
    )
    if not (request.state.is_owner or is_agent or path.startswith(f"{_ASSETS}/")):
        return Problem("unauthorized", "the token is missing or wrong; send `Authorization: Bearer TOKEN`")
    if path == _MCP and "namespace" in request.query_params:  # It would put one user's memories into the store of all.
        return Problem("usage", "MCP takes no namespace; start `recall serve --namespace NAME`, or use /api")
    return None


async def _read(request: Request) -> bytes | Problem:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_BODY_BYTES:
            return Problem("too_large", f"the request is over {MAX_BODY_BYTES >> 20} MiB; send it in parts")
    return bytes(body)


def _refuse(request: Request, problem: Problem) -> Response:
    status, _ = PROBLEMS[problem.type]
    if request.scope["path"].startswith(("/api/", _MCP)):
        response = as_json(problem, status)
    else:
        # A browser's first request has no token. The locked page's script sends it again with one.
        page = "locked.html" if problem.type == "unauthorized" else "problem.html"
        response = HTMLResponse(render(page, problem=problem), status)
    if problem.type == "unauthorized":
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _fail(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        problem = Problem("not_found" if error.status_code == 404 else "usage", f"{error.detail}; check the request")
        response = _refuse(request, problem)
        response.status_code = error.status_code
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, RequestValidationError):
        # The values are not repeated, as they may be long or secret.
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:3])
        problem = Problem("usage", f"{', '.join(faults)}; /api/openapi.json describes the request")
    else:
        problem = Problem(next(kind for kind, (_, causes) in PROBLEMS.items() if isinstance(error, causes)), str(error))
    return _refuse(request, Problem(problem.type, redact_message(problem.message, request.app.state.memory)))


def serve(memory: Recall, port: int | None, announce: Callable[[str, Tokens], None]) -> None:
    """Serve until the process is interrupted. `announce` gets the address once connections are accepted."""
    if port and not 0 < port <= _LAST_PORT:
        raise UsageError(f"there is no port {port}; give a number from 0 to {_LAST_PORT}")
    tokens = Tokens.for_this_run()
    memory.name  # noqa: B018 - a missing or unusable store is an error now, and not on every page
    config = configure(memory, tokens)
    with _listen(port) as listener:
        announce(f"http://{_LOOPBACK}:{listener.getsockname()[1]}", tokens)
        uvicorn.Server(config).run([listener])


def configure(memory: Recall, tokens: Tokens) -> uvicorn.Config:
    return uvicorn.Config(
        create(memory, tokens),
        ws="none",
        proxy_headers=False,
        h11_max_incomplete_event_size=MAX_BODY_BYTES,  # A long query in an address.
        # An address holds a query, which may hold a secret.
        access_log=False,
        log_level="warning",
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )


def open_in_browser(link: str) -> None:
    """Open a link by way of a private file, because other users of the machine can read a command's arguments."""
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return  # A text browser would take over the terminal.
    folder = tempfile.TemporaryDirectory(prefix="recall-")
    page = Path(folder.name, "open.html")
    page.write_text(render("opening.html", link=link), "utf-8")
    for task in (
        threading.Thread(target=webbrowser.open, args=[page.as_uri()]),
        threading.Timer(_SECONDS_TO_OPEN, folder.cleanup),
    ):
        task.daemon = True
        task.start()


def _listen(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((_LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:  # Probably by another project's page.
            return _listen(0)
        cause = os.strerror(error.errno or 0)
        raise RecallError(f"port {port} cannot be used ({cause}); choose another, or give --port 0") from None
    # Connections inherit it. Without it, an answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
