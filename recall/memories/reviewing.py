"""Proposals and rules wait here until a person accepts or rejects them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.errors import RecallError, UsageError
from indexer.memory import Memory
from recall.memories.desk import Desk, change
from recall.memories.reading import presented
from recall.memories.resolve import Located, reference_to, resolve
from recall.memories.succession import RULE, is_rule, succeed
from recall.memories.writing import embed_from
from recall.workspace import Shelf, Workspace


def waiting(workspace: Workspace) -> list[Memory]:
    """Oldest first. Each id is qualified if it must be, so that it can be passed to `decide`."""

    def work(shelves: list[Shelf]) -> list[Memory]:
        (shelf,) = shelves
        proposals = lookup.listing(shelf.catalog, Filter(statuses=("proposed",)))
        rules = lookup.listing(shelf.catalog, Filter(categories=(RULE,)))
        found = [Located(shelf, each) for each in (*rules, *proposals) if _waits(shelf, each)][::-1]
        return [replace(memory, id=reference_to(each)) for each, memory in zip(found, presented(found), strict=True)]

    return workspace.read(workspace.layouts("project"), [], work)


def decide(
    workspace: Workspace, accept: Sequence[str], reject: Sequence[str], *, seen: Mapping[str, str], embed: bool
) -> None:
    """All or nothing. `seen` has the content hash of what the reviewer was shown, by id."""
    if both := set(accept) & set(reject):
        raise UsageError(f"{min(both)} cannot be both accepted and rejected; choose one")

    def plan(desk: Desk, names: Sequence[str]) -> int:
        for name in names:
            stored = resolve([desk.shelf], name).stored
            if seen.get(name, stored.memory.content_hash) != stored.memory.content_hash:
                raise RecallError(f"{name} has changed since it was shown; review it again")
            if not _waits(desk.shelf, stored):
                raise UsageError(f"{name} is {stored.memory.status}, and not waiting; `recall review` lists what is")
            if name in accept:
                _accept(desk, stored)
            else:
                desk.record("archive", stored)
        return int(desk.catalog.get("next", 1))

    store = workspace.store
    workspace.read(workspace.layouts("project"), [], lambda shelves: None)  # Sources may have changed too.
    start = change(workspace, store.layout, lambda desk: plan(desk, list(dict.fromkeys([*accept, *reject]))))
    if accept:
        embed_from(workspace, store, start, now=embed)


def _waits(shelf: Shelf, stored: Stored) -> bool:
    memory = stored.memory
    is_unapproved = is_rule(memory) and shelf.store.trust.rules.get(memory.id) != memory.content_hash
    return memory.status == "proposed" or (memory.status == "active" and is_unapproved)


def _accept(desk: Desk, stored: Stored) -> None:
    if stored.own:
        before = desk.written(stored)
        if (after := succeed(desk, replace(before, status="active"), latest=False)) != before:
            desk.put(desk.store.redactor.memory(after), stored)
    elif stored.memory.status == "proposed":
        desk.record("activate", stored)
    if is_rule(stored.memory):
        desk.approve(stored.memory)
