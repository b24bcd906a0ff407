"""Proposals and rules wait here until a person accepts or rejects them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.errors import RecallError, UsageError
from indexer.memory import Memory, has_hash
from recall.memories.details import presented
from recall.memories.resolve import Located, reference_to, resolve
from recall.memories.rules import RULE, is_rule
from recall.memories.succession import succeed
from recall.memories.transaction import Transaction, change
from recall.memories.writing import embed_from
from recall.stores.workspace import OpenStore, Workspace


def waiting(workspace: Workspace) -> list[Memory]:
    """Return what awaits review, oldest first, with ids that can be passed to `decide`."""

    def work(open_stores: list[OpenStore]) -> list[Memory]:
        (open_store,) = open_stores
        proposals = lookup.listing(open_store.catalog, Filter(statuses=("proposed",)))
        rules = lookup.listing(open_store.catalog, Filter(categories=(RULE,)))
        found = [Located(open_store, each) for each in (*rules, *proposals) if _waits(open_store, each)][::-1]
        return [replace(memory, id=reference_to(each)) for each, memory in zip(found, presented(found), strict=True)]

    return workspace.read(workspace.layouts("project"), [], work)


def decide(
    workspace: Workspace, accept: Sequence[str], reject: Sequence[str], *, seen: Mapping[str, str], embed: bool
) -> None:
    """Accept and reject, all or nothing. `seen` has the content hash of what the reviewer was shown, by id."""
    if both := set(accept) & set(reject):
        raise UsageError(f"{min(both)} cannot be both accepted and rejected; choose one")

    def plan(transaction: Transaction, names: Sequence[str]) -> int:
        for name in names:
            stored = resolve([transaction.open_store], name).stored
            transaction.rely_on(stored)
            if seen.get(name, stored.memory.content_hash) != stored.memory.content_hash:
                raise RecallError(f"{name} has changed since it was shown; review it again")
            if not _waits(transaction.open_store, stored):
                raise UsageError(f"{name} is {stored.memory.status}, and not waiting; `recall review` lists what is")
            if name in accept:
                _accept(transaction, stored)
            else:
                transaction.record("archive", stored)
        return transaction.first_chunk

    store = workspace.store
    workspace.read(workspace.layouts("project"), [], lambda open_stores: None)  # Sources may have changed too.
    start = change(
        workspace, store.layout, lambda transaction: plan(transaction, list(dict.fromkeys([*accept, *reject])))
    )
    if accept:
        embed_from(workspace, store, start, now=embed)


def _waits(open_store: OpenStore, stored: Stored) -> bool:
    memory = stored.memory
    is_unapproved = is_rule(memory) and not has_hash(memory, open_store.store.trust.rules.get(memory.id))
    return memory.status == "proposed" or (memory.status == "active" and is_unapproved)


def _accept(transaction: Transaction, stored: Stored) -> None:
    if stored.own:
        before = transaction.written(stored)
        if (after := succeed(transaction, replace(before, status="active"), latest=False)) != before:
            transaction.put(after, stored)
    elif stored.memory.status == "proposed":
        transaction.record("activate", stored)
    if is_rule(stored.memory):
        transaction.approve(stored.memory)
