"""Each operation calls the method of `Recall` that has its name, and returns what `--json` would print.

An agent's token has an agent's rights: it sees nothing private, and can neither approve, erase nor export.
A request's body may have 4 MiB. If the language model fails during a capture, the header `Recall-Degraded` says why.
"""

import asyncio
import inspect
import json
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, NamedTuple, TypeVar

from fastapi import APIRouter, Depends, FastAPI, Path, Query, Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.responses import Response
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from indexer import errors
from indexer.memory import Memory
from recall.api import Recall
from recall.arguments import Filters, Operation, Parameter, keyword, parameters, resolved, summary, taking
from recall.memories.exchange import ImportReport
from recall.results import STORAGE_FIELDS, Captured, LoggedRecall, Saved, to_json

T = TypeVar("T")

MOST_ITEMS = 1000
MOST_QUERY_CHARS = 8000
MOST_SKIPPED = 10**9

# Each type of problem, with its status and the errors that are of it. The first that fits an error is taken.
PROBLEMS: dict[str, tuple[int, tuple[type[Exception], ...]]] = {
    "usage": (400, (errors.UsageError,)),
    "unauthorized": (401, ()),
    "not_allowed": (403, (errors.NotAllowedError,)),
    "not_found": (404, (errors.NotFoundError,)),
    "ambiguous_id": (409, (errors.AmbiguousIdError,)),
    "too_large": (413, ()),
    "busy": (503, (errors.BusyError,)),
    "store": (500, (errors.StoreError, OSError)),
    "conflict": (409, (errors.RecallError,)),
}


class Problem(NamedTuple):
    """An error. The message is one line: the cause, then the remedy."""

    type: str
    message: str


Name = Annotated[str, Field(max_length=2000)]
Text = Annotated[str, Field(min_length=1, max_length=1_000_000)]
_Question = Annotated[str, Field(max_length=MOST_QUERY_CHARS)]

_BY_TYPE: dict[Any, Any] = {str: Name, list[str]: Annotated[list[Name], Field(max_length=MOST_ITEMS)]}
_BY_NAME: dict[str, Any] = {
    **dict.fromkeys(("text", "task", "log"), Text),
    **dict.fromkeys(("query", "question"), _Question),
    "conversation": Text | list[dict[str, Any]],
    "queries": Annotated[list[_Question], Field(max_length=20)],
    "previous": Annotated[list[Text], Field(max_length=20)],
    "limit": Annotated[int, Field(ge=1, le=MOST_ITEMS)],
    "offset": Annotated[int, Field(ge=0, le=MOST_SKIPPED)],
    "around": Annotated[int, Field(ge=0, le=100)],
    "budget": Annotated[int, Field(ge=1, le=100_000)],
}

# Each thread keeps the store open and its caches warm, which Starlette's own would drop after ten idle seconds.
_THREADS = ThreadPoolExecutor(8, thread_name_prefix="recall-web")


class Body(BaseModel):
    # A misspelt field would otherwise be dropped in silence.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    def given(self) -> dict[str, Any]:
        """Return the arguments, without the optional ones that are null."""
        fields = type(self).model_fields
        return {name: value for name, value in vars(self).items() if value is not None or fields[name].is_required()}


def _limited(parameter: Parameter) -> Any:
    """Return the type that a request may give for a parameter."""
    kind = _BY_NAME.get(parameter.name) or _BY_TYPE.get(parameter.type, parameter.type)
    return kind if parameter.is_required else kind | None


def body_of(name: str, parameters: Iterable[Parameter]) -> type[Body]:
    fields: dict[str, Any] = {}
    for each in parameters:
        default = ... if each.is_required else each.default
        fields[each.name] = _limited(each), Field(default, description=each.description or None)
    return create_model(name, __base__=Body, **fields)


async def _callers_memory(
    request: Request,
    namespace: Annotated[str | None, Query(description="Use only this namespace of the store.")] = None,
) -> Recall:
    memory: Recall = request.app.state.memory
    memory = memory if request.state.is_owner else memory.for_agent("http")
    return memory if namespace is None else memory.namespace(namespace)


CallersMemory = Annotated[Recall, Depends(_callers_memory)]


def in_thread(work: Callable[..., T], respond: Callable[[T], Response]) -> Callable[..., Awaitable[Response]]:
    """Return an endpoint with the parameters of `work`, one of which is `memory`."""

    def run(arguments: dict[str, Any]) -> Response:
        try:
            return respond(work(**arguments))
        finally:
            arguments["memory"].catch_up()

    async def endpoint(**arguments: Any) -> Response:
        return await asyncio.get_running_loop().run_in_executor(_THREADS, run, arguments)

    vars(endpoint)["__signature__"] = inspect.signature(work).replace(return_annotation=Response)
    endpoint.__name__, endpoint.__doc__ = work.__name__, work.__doc__
    return endpoint


async def _refuse_unknown_parameters(request: Request) -> None:
    """A misspelt `namespace` or filter would otherwise be dropped in silence, and reach the wrong memories."""
    known = [each.alias for each in get_flat_params(request.scope["route"].dependant)]
    if unknown := [name for name in request.query_params if name not in known]:
        raise errors.UsageError(f"there is no parameter {unknown[0]!r}; choose from {', '.join(known)}")


async def _content(request: Request) -> bytes:
    return await request.body()


router = APIRouter(prefix="/api", dependencies=[Depends(_refuse_unknown_parameters)])
_results: dict[str, Any] = {}
"""The type of each operation's result, by its id."""
_OF_THE_REQUEST = {Request: Request, bytes: Annotated[bytes, Depends(_content)]}
_FILE = {"requestBody": {"required": True, "content": {"text/plain": {"schema": {"type": "string"}}}}}


def route(address: str, operation: Operation, *, name: str = "", without: str = "", **defaults: Any) -> None:
    """Serve an operation at "METHOD /path". It is a method of `Recall`, or a function that takes one first.

    Its parameters, but those `without`, come from the path, and else from the query of a GET or DELETE and the body of
    any other. "POST /path?" takes them from the query too, and then one of the type `bytes` is the whole body.
    """
    method, path = address.split()
    name = name or operation.__name__.rstrip("_")
    named, in_body, extra = [keyword("memory", CallersMemory)], [], None
    for key, each in parameters(operation, without=without).items():
        if each.type in _OF_THE_REQUEST:
            named.append(keyword(key, _OF_THE_REQUEST[each.type]))
            extra = _FILE if each.type is bytes else extra
        elif f"{{{key}}}" in path.replace(":path", ""):
            named.append(keyword(key, Annotated[str, Path(max_length=2000, description=each.description)]))
        elif method in ("GET", "DELETE") or path.endswith("?"):
            named.append(keyword(key, _in_query(each), defaults.get(key, each.default)))
        else:
            in_body.append(each)
    if in_body:
        named.append(keyword("body", body_of(f"{name.title().replace('_', '')}Request", in_body)))

    def work(memory: Recall, body: Body | None = None, **given: Any) -> object:
        given = {key: value for key, value in given.items() if value is not None}
        return operation(memory, **given, **(body.given() if body else {}))

    work.__name__, work.__doc__ = name, summary(operation)
    result = resolved(inspect.signature(operation).return_annotation, operation)
    _results[name] = list[Memory] if result is Captured else result
    endpoint = in_thread(taking(work, named), as_json)
    router.add_api_route(path.rstrip("?"), endpoint, methods=[method], operation_id=name, openapi_extra=extra)


def _in_query(parameter: Parameter) -> Any:
    if parameter.type == dict[str, Any]:
        return Annotated[Name | None, Query(description=f"{parameter.description} As JSON."), AfterValidator(_parsed)]
    # An address is too short for a list's limit to matter.
    kind = list[Name] | None if parameter.type == list[str] else _limited(parameter)
    return Annotated[kind, Query(description=parameter.description)]


def _parsed(text: str) -> Any:
    return TypeAdapter(dict[str, Any]).validate_json(text)


def as_json(result: object, status: int = 200) -> Response:
    text = json.dumps(to_json(result), ensure_ascii=False)
    cause = isinstance(result, Captured) and result.degraded  # A list has no place for it.
    headers = {"Recall-Degraded": json.dumps(cause)} if cause else None
    return Response(text.encode("utf-8", "replace"), status, headers, "application/json")


def describe(app: FastAPI) -> None:
    """Add the results' schemas and the token to the app's description, when that is first asked for."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        description = generate()
        kinds = [(name, "serialization", TypeAdapter(kind)) for name, kind in (_results | {"": Problem}).items()]
        schemas, records = TypeAdapter.json_schemas(
            kinds,  # type: ignore[arg-type]
            ref_template="#/components/schemas/{model}",
            schema_generator=_ResultSchemas,
        )

        def response(text: str, name: str) -> dict[str, Any]:
            return {"description": text, "content": {"application/json": {"schema": schemas[name, "serialization"]}}}

        failure = response(", ".join(f"{status}: {kind}" for kind, (status, _) in PROBLEMS.items()), "")
        for operation in (each for methods in description["paths"].values() for each in methods.values()):
            operation["responses"] = {"200": response("The result.", operation["operationId"]), "default": failure}
        components = description["components"]
        components["schemas"] = {n: each for n, each in components["schemas"].items() if "ValidationError" not in n}
        components["schemas"] |= records["$defs"]
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return description | {"security": [{"token": []}]}

    app.openapi = openapi  # type: ignore[method-assign]


class _ResultSchemas(GenerateJsonSchema):
    """Follows `to_json` where that differs from pydantic's own JSON."""

    def field_is_required(self, field: Any, total: bool) -> bool:
        return True

    def named_tuple_schema(self, schema: core_schema.NamedTupleSchema) -> JsonSchemaValue:
        properties = {field["name"]: self.generate_inner(field["schema"]) for field in schema["fields"]}
        return {"type": "object", "properties": properties, "required": list(properties)}

    def dataclass_schema(self, schema: core_schema.DataclassSchema) -> JsonSchemaValue:
        record = super().dataclass_schema(schema)
        if issubclass(schema["cls"], Memory):
            kept = {name: each for name, each in record["properties"].items() if name not in STORAGE_FIELDS}
            record["properties"] = kept | {"content_hash": {"type": "string"}}
            record["required"] = list(record["properties"])
        return record


# The operations. Those that HTTP takes in another form than the library have a function here.

_NewMemory: Any = body_of("NewMemory", parameters(Recall.add).values())


def add_many(memory: Recall, memories: Annotated[list[_NewMemory | Text], Field(max_length=MOST_ITEMS)]) -> list[Saved]:
    """Remember several in one transaction. If one is refused, none is kept."""
    return memory.add_many(each if isinstance(each, str) else each.given() for each in memories)


def import_(memory: Recall, content: bytes, dry_run: bool = False) -> ImportReport:
    """Copy in the memories of the file that is the request's body."""
    return memory.import_(content, dry_run=dry_run)


def recalls(memory: Recall, limit: int = 100, offset: int = 0) -> list[LoggedRecall]:
    """Return what agents were told, newest first."""
    return memory.recalls()[offset : offset + limit]


def agent_token(memory: Recall, request: Request) -> dict[str, str]:
    """Return the `token` to give to an agent."""
    if not request.state.is_owner:
        raise errors.NotAllowedError("an agent cannot read tokens; ask the user")
    return {"token": request.app.state.tokens.agent}


route("GET /search", Recall.search, without="half_life rerank project")
route("POST /context", Recall.context, without="log")
route("POST /ask", Recall.ask)
route("GET /memories", Recall.list, limit=100)
route("GET /memories/{id:path}", Recall.get, without="show_private")
route("GET /timeline", Recall.timeline)

route("POST /memories", Recall.add)
route("POST /batch", add_many)
route("PATCH /memories/{id:path}", Recall.edit)
route("DELETE /memories/{id:path}", Recall.forget, without=f"all since before {' '.join(Filters.__annotations__)}")
route("DELETE /memories", Recall.forget, name="forget_matching", without="id all")
route("POST /capture", Recall.capture)
route("POST /capture/failure", Recall.capture_failure)
route("POST /metric", Recall.metric)
route("GET /review", Recall.review, name="waiting", without="accept reject seen")
route("POST /review", Recall.review)
route("POST /consolidate?", Recall.consolidate, without="now")

route("GET /export", Recall.export)
route("POST /import?", import_)
route("POST /redact", Recall.redact)

route("GET /recalls", recalls)
route("PUT /recalls/{recall}/mark", Recall.mark)
route("GET /prompt-set", Recall.prompt_set)
route("GET /tuning", Recall.tuning, without="threshold keep_prompts")
route("PATCH /tuning", Recall.tuning, name="tune")

route("GET /namespaces", Recall.namespaces)
route("DELETE /namespaces/{name:path}", Recall.drop_namespace)
# Only the command and the library can name a new source.
route("POST /index", Recall.index, without="transcripts publish")
route("GET /sources", Recall.sources)
route("GET /status", Recall.status)
route("GET /doctor", Recall.doctor)
route("GET /agent-token", agent_token)
