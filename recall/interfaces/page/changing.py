"""The changes that the page makes to memories. Unlike the API's, they can be undone, and can reach the global store."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from fastapi import APIRouter

from indexer.errors import NotFoundError
from recall.api import Recall, global_store
from recall.interfaces.http.endpoints import CallersMemory, as_json, body_of, in_thread
from recall.interfaces.page.screen import OWNER_ONLY
from recall.memories.transaction import undo_steps
from recall.operations import parameters

router = APIRouter(prefix="/api/page", dependencies=OWNER_ONLY)


@lru_cache(maxsize=16)
def _steps_of(click: str) -> list[Callable[[], None]]:
    """Return the functions that take back what one click has changed. The page's script names its clicks."""
    return []


def _offer(operation: Callable[..., object]) -> None:
    arguments: Any = body_of(operation.__name__, parameters(operation).values())

    def change(memory: CallersMemory, body: arguments, click: str, scope: str = "project") -> object:
        store = Recall(global_store(), background="process") if scope == "global" else memory
        recording = undo_steps.set(_steps_of(click))
        try:
            return operation(store, **body.given())
        finally:
            undo_steps.reset(recording)
            store.catch_up()

    router.add_api_route(f"/{operation.__name__}", in_thread(change, as_json), methods=["POST"])


def _undo(memory: CallersMemory, click: str) -> None:
    if not (steps := _steps_of(click)):
        raise NotFoundError("this can no longer be undone; change the memory by hand")
    while steps:
        steps.pop()()


for _operation in (Recall.add, Recall.edit, Recall.review):
    _offer(_operation)
router.add_api_route("/undo", in_thread(_undo, as_json), methods=["POST"])
