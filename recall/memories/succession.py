"""One memory takes the place of others, by naming them or by sharing their key."""

from dataclasses import replace

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.memory import Memory
from indexer.store.store import Store
from recall.memories.resolve import Located, candidates, reference_to
from recall.memories.transaction import Transaction

RULE = "rule"
ENTITY = "entity"


def is_rule(memory: Memory) -> bool:
    return memory.category.casefold() == RULE


def holders(transaction: Transaction, key: str) -> list[Stored]:
    """Recall's own memories with this key, of any status, newest first."""
    return list(lookup.listing(transaction.catalog, Filter(statuses=(), key=key, own=True)))


def succeed(transaction: Transaction, memory: Memory, *, latest: bool = True) -> Memory:
    """Hide what `memory` replaces. It comes back naming them, and with the names of entities among them.

    The ledger has it too, so that they stay hidden if `memory` is forgotten. With `latest` false, a value
    of its key that is dated later stays the current one.
    """
    replaced = [each.stored for name in memory.supersedes for each in candidates([transaction.open_store], name)]
    if memory.key:
        rivals = [each for each in holders(transaction, memory.key) if each.memory.id != memory.id]
        current = [each for each in rivals if each.memory.status == "active"]
        itself = transaction.stand_in(memory)
        if not latest and (newer := [each for each in current if _seconds(each.memory) > _seconds(memory)]):
            transaction.record("supersede", itself, by=newer[0].memory.id)
        else:
            replaced += current
            if any(_seconds(each.memory) >= _seconds(memory) for each in rivals):
                transaction.record("activate", itself)  # By dates alone, it would not be the current value.
    for old in {each.ref: each for each in replaced if each.memory.id != memory.id or not each.own}.values():
        if old.memory.status != "superseded" or old.successor == memory.id:
            transaction.record("supersede", old, by=memory.id)
        name = reference_to(Located(transaction.open_store, old))
        memory = _absorbing(replace(memory, supersedes=tuple(dict.fromkeys((*memory.supersedes, name)))), old.memory)
    return memory


def _absorbing(memory: Memory, old: Memory) -> Memory:
    if not (old.category == ENTITY or old.aliases):
        return memory
    names = (name for name in (*memory.aliases, old.title, *old.aliases) if name and name != memory.title)
    links = (link for link in (*memory.links, *old.links) if link.to != memory.id)
    return replace(memory, aliases=tuple(dict.fromkeys(names)), links=tuple(dict.fromkeys(links)))


def _seconds(memory: Memory) -> float:
    return memory.created.timestamp() if memory.created else 0.0


def is_approved(store: Store, memory: Memory) -> bool:
    """Return whether this is an active rule whose present text the user has approved."""
    return is_rule(memory) and memory.status == "active" and store.trust.rules.get(memory.id) == memory.content_hash
