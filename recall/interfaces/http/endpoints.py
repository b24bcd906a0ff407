"""Makes endpoints of functions that return the library's results, and completes their OpenAPI description."""

import json
from collections.abc import Callable
from typing import Any, TypeVar, get_type_hints

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.responses import Response

from indexer.errors import UsageError
from recall.interfaces.http.calls import in_thread
from recall.interfaces.http.problems import STATUSES, Problem
from recall.interfaces.http.schemas import Schema, schema_of
from recall.results import to_json

F = TypeVar("F", bound=Callable[..., object])


async def _refuse_unknown_parameters(request: Request) -> None:
    """A misspelt `namespace` or filter would otherwise be dropped in silence, and reach the wrong memories."""
    known = [each.alias for each in get_flat_params(request.scope["route"].dependant)]
    if unknown := [name for name in request.query_params if name not in known]:
        raise UsageError(f"there is no parameter {unknown[0]!r}; choose from {', '.join(known)}")


router = APIRouter(prefix="/api", dependencies=[Depends(_refuse_unknown_parameters)])
_records: dict[str, Schema] = {}


def endpoint(method: str, path: str, **described: Any) -> Callable[[F], F]:
    def register(work: F) -> F:
        responses: dict[int | str, Schema] = {
            200: _response("The result.", get_type_hints(work)["return"]),
            "default": _response(", ".join(f"{status}: {kind}" for kind, status in STATUSES.items()), Problem),
        }
        router.add_api_route(
            path,
            in_thread(work, as_json),
            methods=[method],
            operation_id=work.__name__.rstrip("_"),
            responses=responses,
            openapi_extra=described or None,
        )
        return work

    return register


def as_json(result: object, status: int = 200) -> Response:
    text = json.dumps(to_json(result), ensure_ascii=False)
    return Response(text.encode("utf-8", "replace"), status, media_type="application/json")


def describe(app: FastAPI) -> None:
    """Add the results' schemas and the token to the app's description, when that is first asked for."""
    generate = app.openapi

    def openapi() -> Schema:
        description = generate()
        description["components"]["schemas"].update(_records)
        description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return description | {"security": [{"token": []}]}

    app.openapi = openapi  # type: ignore[method-assign]


def _response(description: str, kind: Any) -> Schema:
    return {"description": description, "content": {"application/json": {"schema": schema_of(kind, _records)}}}
