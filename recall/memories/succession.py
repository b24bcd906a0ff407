"""One memory takes the place of others, by naming them or by sharing their key."""

from dataclasses import replace
from datetime import UTC, datetime

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.memory import Memory
from indexer.store.memory_file import stays_local
from recall.memories.fields import ENTITY
from recall.memories.reading import Located, candidates, reference_to
from recall.memories.transaction import Transaction


def holders(transaction: Transaction, key: str, statuses: tuple[str, ...] = ()) -> list[Stored]:
    """Return Recall's own memories with this key, newest first, of any status unless some are given."""
    return list(lookup.listing(transaction.catalog, Filter(statuses=statuses, key=key, own=True)))


def succeed(transaction: Transaction, memory: Memory, *, latest: bool = True) -> Memory:
    """Hide what `memory` replaces, and return it naming them, with the names of entities among them.

    The ledger has it too, so that they stay hidden if `memory` is forgotten. With `latest` false, a value
    of its key that is dated later, but not in the future, stays the current one.
    """
    is_private = stays_local(memory)
    replaced = [each.stored for name in memory.supersedes for each in candidates([transaction.open_store], name)]
    if memory.key:
        replaced += _previous_values(transaction, memory, memory.key, latest=latest)
    for old in {each.ref: each for each in replaced if each.memory.id != memory.id or not each.own}.values():
        is_final = old.memory.status == "superseded" and old.successor != memory.id
        if not is_final or (not is_private and _is_hidden_privately(transaction, old)):
            transaction.record("supersede", old, by=memory.id, private=is_private)
        if is_private or not transaction.is_private(old):  # A committed file shows no trace of a private one.
            name = reference_to(Located(transaction.open_store, old))
            named = replace(memory, supersedes=tuple(dict.fromkeys((*memory.supersedes, name))))
            memory = _absorbing(named, old.memory)
    return memory


def _previous_values(transaction: Transaction, memory: Memory, key: str, *, latest: bool) -> list[Stored]:
    current = [each for each in holders(transaction, key, ("active",)) if each.memory.id != memory.id]
    itself = transaction.stand_in(memory)
    newer = [each for each in current if _seconds(each.memory) > _seconds(memory) and not _is_misdated(each.memory)]
    if newer and not latest:
        transaction.record("supersede", itself, by=newer[0].memory.id, private=transaction.is_private(newer[0]))
        return []
    last = lookup.latest_of_key(transaction.catalog, key, memory.id)
    if last is not None and (last >= _seconds(memory) or _is_misdated(memory)):
        transaction.record("activate", itself)  # By dates alone, it would not be the current value.
    if stays_local(memory):
        return current
    # Where only a private value hides an older one, clones still take that for the current value.
    refs = {entry.ref for entry in transaction.private_entries if entry.action == "supersede"}
    hidden = (each for each in lookup.by_refs(transaction.catalog, refs) if each.own and each.memory.key == key)
    return current + [each for each in hidden if _is_hidden_privately(transaction, each)]


def _is_hidden_privately(transaction: Transaction, stored: Stored) -> bool:
    """Return whether a committed memory is superseded on this machine alone."""
    if stored.memory.status != "superseded" or transaction.is_private(stored):
        return False
    private = {entry for entry in transaction.private_entries if entry.ref == stored.ref}
    committed = [entry for entry in transaction.history_of(stored) if entry not in private]
    actions = [entry.action for entry in committed if entry.action in ("supersede", "archive", "activate")]
    return bool(private) and actions[-1:] in ([], ["activate"])


def _is_misdated(memory: Memory) -> bool:
    return bool(memory.created and memory.created > datetime.now(UTC))


def _absorbing(memory: Memory, old: Memory) -> Memory:
    if not (old.category == ENTITY or old.aliases):
        return memory
    names = (name for name in (*memory.aliases, old.title, *old.aliases) if name and name != memory.title)
    links = (link for link in (*memory.links, *old.links) if link.to != memory.id)
    return replace(memory, aliases=tuple(dict.fromkeys(names)), links=tuple(dict.fromkeys(links)))


def _seconds(memory: Memory) -> float:
    return memory.created.timestamp() if memory.created else 0.0
