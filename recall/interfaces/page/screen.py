"""What every screen has: the owner's store, addresses that keep the namespace, and the frame around it."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Depends, Request
from fastapi.responses import HTMLResponse

from indexer.errors import AmbiguousIdError, NotAllowedError, NotFoundError, UsageError
from indexer.memory import Memory
from indexer.store.layout import Layout, global_layout
from recall.api import Recall, global_store
from recall.interfaces.http.endpoints import in_thread
from recall.interfaces.page.templating import render
from recall.results import Details, Hit

F = TypeVar("F", bound=Callable[..., str])
Shown = Memory | Hit

MOST_IN_MENU = 200


async def _require_owner(request: Request) -> None:
    if not request.state.is_owner:
        raise NotAllowedError("this is an agent's token; open the link that `recall serve` printed")


OWNER_ONLY = [Depends(_require_owner)]


def screen(router: APIRouter, path: str) -> Callable[[F], F]:
    def register(work: F) -> F:
        router.add_api_route(path, in_thread(work, HTMLResponse), dependencies=OWNER_ONLY)
        return work

    return register


class Addresses:
    def __init__(self, request: Request, store: Recall) -> None:
        self._store = store
        self.path, self._query = request.url.path, dict(request.query_params)
        self.namespace = self._query.get("namespace")

    def to(self, path: str, **query: object) -> str:
        given = {name: value for name, value in {"namespace": self.namespace, **query}.items() if value}
        return f"{path}?{urlencode(given, safe='/')}" if given else path

    def here(self, **changes: object) -> str:
        return self.to(self.path, **(self._query | changes))

    def memory(self, memory: Shown | str, path: str = "/memory", **query: object) -> str:
        return self.to(path, id=self.reference(memory), **query)

    def passage(self, hit: Hit, query: str) -> str:
        return self.memory(hit, q=query, line=hit.line, lines=hit.text.count("\n") + 1)

    def call(self, method: str, path: str, name: Shown | str = "", **body: object) -> dict[str, Any]:
        """Return a request to the API for the page's script to make. `name` takes the place of {} in the path."""
        path = path.format(quote(self.reference(name), safe=""))
        return {"method": method, "url": self.to(f"/api/{path}"), "body": body or None}

    def change(self, operation: str, scope: str = "", **body: object) -> dict[str, Any]:
        """Return a request that can be undone."""
        return {"method": "POST", "url": self.to(f"/api/page/{operation}", scope=scope), "body": body}

    def edit(self, memory: Memory, **changes: object) -> dict[str, Any]:
        """Return a change that is refused if the memory's text is no longer the one that is shown."""
        return self.change("edit", id=self.reference(memory), based_on=memory.content_hash, **changes)

    def is_own_file(self, path: str) -> bool:
        """Return whether Recall made this file, whose name then says nothing."""
        return Path(path).resolve().parent in self._own_folders

    @cached_property
    def _own_folders(self) -> set[Path]:
        layouts = Layout.at(self._store.path), global_layout()
        return {folder for layout in layouts for folder in (layout.memories, layout.private)}

    @staticmethod
    def reference(memory: Shown | str) -> str:
        """Return a name that means one memory. An id that is not made from its path may be in another file too."""
        if isinstance(memory, str):
            return memory
        return memory.id if memory.id in memory.path or memory.path in memory.id else f"{memory.path}#{memory.id}"


def look_up(memory: Recall, name: str) -> Details | None:
    """Return a memory that may have gone since it was named."""
    with suppress(NotFoundError, AmbiguousIdError, UsageError):
        return memory.get(name)
    return None


def waiting(store: Recall) -> list[tuple[str, Memory]]:
    """Return what awaits review, with its scope. The global store's rules hold here too, but not in a namespace."""
    found = [("project", each) for each in store.review()]
    if Layout.at(store.path).owner or store.path == global_store() or not global_layout().exists():
        return found
    with Recall(global_store(), model="none") as everywhere:
        return found + [("global", each) for each in everywhere.review()]


def _menu_of_namespaces(request: Request) -> list[str] | None:
    """Return the names, or None if there are too many for a menu. Listing those is slow, so it is not done again."""
    state = request.app.state
    names: list[str] = [] if state.has_many_namespaces else state.memory.namespaces()
    state.has_many_namespaces |= len(names) > MOST_IN_MENU
    return None if state.has_many_namespaces else names


def show(request: Request, store: Recall, template: str, **values: object) -> str:
    # The script keeps only a part of the page while the user types, and the frame's figures are not worth a wait.
    is_whole = "recall-part" not in request.headers
    return render(
        template,
        url=Addresses(request, store),
        project=request.app.state.memory.name,
        namespaces=_menu_of_namespaces(request) if is_whole else [],
        waiting=len(waiting(store)) if is_whole else 0,
        **values,
    )
