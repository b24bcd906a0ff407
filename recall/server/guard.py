"""What is left to the user: private memories, and the standing of approved rules."""

from collections.abc import Iterable

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.errors import RecallError
from recall.context.items import is_approved_rule, is_shareable
from recall.memories.resolve import Located, copies
from recall.workspace.stores import OpenStore, Workspace


def check_visible(found: Located) -> None:
    if not is_shareable(found.stored.memory):
        raise RecallError(f"{found.stored.memory.id} is private; only the user can read or change it")


def check_replaceable(workspace: Workspace, ids: Iterable[str], key: str | None = None) -> None:
    """Refuses unless an agent may hide these memories, and the present value of `key`."""

    def check(open_stores: list[OpenStore]) -> None:
        targets = [found for name in ids for found in copies(open_stores, name)]
        if key:
            home = open_stores[0]
            targets += [Located(home, each) for each in lookup.listing(home.catalog, Filter(key=key, own=True))]
        for found in targets:
            check_visible(found)
            if is_approved_rule(found.open_store.store, found.stored.memory):
                raise RecallError(
                    f"{found.stored.memory.id} is an approved rule, which only the user can replace or archive; "
                    "tell them what should change"
                )

    workspace.read(workspace.layouts("all"), [], check)
