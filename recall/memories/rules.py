"""Rules: how the user wants things done, which hold once they have approved them."""

from indexer.memory import Memory, has_hash
from indexer.store.store import Store

RULE = "rule"


def is_rule(memory: Memory) -> bool:
    return memory.category.casefold() == RULE


def is_approved(store: Store, memory: Memory) -> bool:
    """Return whether this is an active rule whose present text the user has approved."""
    return is_rule(memory) and memory.status == "active" and has_hash(memory, store.trust.rules.get(memory.id))
