"""Runs a request's work on the library, with the rights of its token and in the namespace that it names."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query, Request
from fastapi.responses import Response

from recall.api import Recall

T = TypeVar("T")

# Each thread keeps the store open and its caches warm, which Starlette's own would drop after ten idle seconds.
_THREADS = ThreadPoolExecutor(8, thread_name_prefix="recall-web")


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
