"""`recall serve`: puts the page, the API and MCP behind one guard, and listens on loopback."""

import errno
import os
import socket
import sys
import tempfile
import threading
import webbrowser
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, Response
from fastapi.staticfiles import StaticFiles
from mcp.server.transport_security import TransportSecuritySettings
from starlette.exceptions import HTTPException

from indexer.errors import RecallError, UsageError
from recall.api import Recall, redact_message
from recall.interfaces import http
from recall.interfaces.guard import ASSETS, MCP, STATUSES, Guard, Problem, Tokens, kind_of
from recall.interfaces.http import as_json, describe
from recall.interfaces.mcp import create as mcp_server
from recall.interfaces.page import routes
from recall.interfaces.page.rendering import render

USUAL_PORT, _LAST_PORT = 7325, 65535
_LOOPBACK = "127.0.0.1"
_SECONDS_TO_FINISH = 5
_SECONDS_TO_OPEN = 60


def create(memory: Recall, tokens: Tokens) -> FastAPI:
    mcp = mcp_server(memory).streamable_http_app(
        streamable_http_path=MCP,
        stateless_http=True,
        json_response=True,
        # The guard has made those checks.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with mcp.router.lifespan_context(mcp):  # It starts loading the model, for the page too.
            yield

    app = FastAPI(
        title="Recall",
        version=version("recall-index"),
        description=http.__doc__ or "",
        lifespan=lifespan,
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
    app.mount(ASSETS, StaticFiles(packages=[("recall.interfaces.page", "static")]))
    app.add_middleware(Guard, tokens=tokens, refuse=_refuse)
    for error in (RecallError, OSError, RequestValidationError, HTTPException):
        app.add_exception_handler(error, _fail)
    describe(app)
    return app


def _refuse(request: Request, problem: Problem) -> Response:
    status = STATUSES[problem.type]
    if request.scope["path"].startswith(("/api/", MCP)):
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
        problem = Problem(kind_of(error), str(error))
    return _refuse(request, Problem(problem.type, redact_message(problem.message, request.app.state.memory)))


def serve(memory: Recall, port: int | None, announce: Callable[[str, Tokens], None]) -> None:
    """Serve until the process is interrupted. `announce` gets the address once connections are accepted."""
    if port and not 0 < port <= _LAST_PORT:
        raise UsageError(f"there is no port {port}; give a number from 0 to {_LAST_PORT}")
    tokens = Tokens.for_this_run()
    memory.name  # noqa: B018 - a missing or unusable store is an error now, and not on every page
    config = uvicorn.Config(
        create(memory, tokens),
        ws="none",
        proxy_headers=False,
        # An address holds a query, which may hold a secret.
        access_log=False,
        log_level="warning",
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    with _listen(port) as listener:
        announce(f"http://{_LOOPBACK}:{listener.getsockname()[1]}", tokens)
        uvicorn.Server(config).run([listener])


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
