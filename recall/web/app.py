"""Puts the page, the API and MCP behind one guard."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, Response
from fastapi.staticfiles import StaticFiles
from mcp.server.transport_security import TransportSecuritySettings
from starlette.exceptions import HTTPException

from indexer.errors import RecallError
from recall.api import Recall, redact_message
from recall.server import serving
from recall.web import pages
from recall.web.api import routes
from recall.web.api.endpoints import as_json, describe
from recall.web.guard import ASSETS, MCP, Guard, Tokens
from recall.web.problems import STATUSES, Problem, kind_of
from recall.web.templating import render


def create(memory: Recall, tokens: Tokens) -> FastAPI:
    mcp = serving.create(memory).streamable_http_app(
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
        description=routes.__doc__ or "",
        lifespan=lifespan,
        openapi_url="/api/openapi.json",
        # Both would load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.memory, app.state.tokens, app.state.has_many_namespaces = memory, tokens, False
    app.include_router(routes.router)
    for router in pages.ROUTERS:
        app.include_router(router, include_in_schema=False)
    app.router.routes += mcp.routes
    app.mount(ASSETS, StaticFiles(packages=[("recall.web", "static")]))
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
