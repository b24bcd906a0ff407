"""What is left to the user: private memories, and the standing of approved rules."""

from collections.abc import Iterable
from dataclasses import replace

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.errors import NotAllowedError
from indexer.memory import is_shareable
from recall.memories.details import require_shareable
from recall.memories.fields import checked
from recall.memories.resolve import Located, candidates, copies
from recall.memories.rules import is_approved
from recall.results import Saved
from recall.stores.workspace import OpenStore, Workspace


def check_replaceable(workspace: Workspace, ids: Iterable[str], key: str | None = None) -> None:
    """Refuse unless an agent may change or hide these memories, and the present value of `key`."""
    # The key is checked in the form in which it will be stored.
    key = key and workspace.store.redactor.text(checked({"key": key}).get("key") or "")

    def check(open_stores: list[OpenStore]) -> None:
        targets = [found for name in ids for found in copies(open_stores, name)]
        if key:
            home = open_stores[0]
            targets += [Located(home, each) for each in lookup.listing(home.catalog, Filter(key=key, own=True))]
        for found in targets:
            require_shareable(found.stored.memory)
            if is_approved(found.open_store.store, replace(found.stored.memory, status="active")):
                raise NotAllowedError(
                    f"{found.stored.memory.id} is an approved rule, which only the user can replace or archive; "
                    "tell them what should change"
                )

    workspace.read(workspace.layouts("all"), [], check)


def without_private(workspace: Workspace, saved: Saved) -> Saved:
    """Return what an agent may learn from its write: of a private memory that it has repeated, only the id."""
    if not is_shareable(saved):
        return Saved(
            id=saved.id, text=saved.text, status=saved.status, sensitivity=saved.sensitivity, repeat=saved.repeat,
            created=saved.created, masked=saved.masked, warnings=saved.warnings,
        )  # fmt: skip

    def shown(open_stores: list[OpenStore]) -> Saved:
        def is_visible(name: str) -> bool:
            return all(is_shareable(found.stored.memory) for found in candidates(open_stores, name))

        return replace(saved, similar=[each for each in saved.similar if is_visible(each.id)])

    return workspace.read(workspace.layouts("all"), [], shown) if saved.similar else saved
