"""Rules: how the user wants things done, which hold once they have approved them."""

from indexer.memory import Memory, digest, has_hash
from indexer.store.store import Store

RULE = "rule"


def is_rule(memory: Memory) -> bool:
    return memory.category.casefold() == RULE


def is_approved(store: Store, memory: Memory) -> bool:
    """Return whether this is an active rule whose present text and patterns the user has approved."""
    if not (is_rule(memory) and memory.status == "active" and has_hash(memory, store.trust.rules.get(memory.id))):
        return False
    # An approval from before rules had patterns binds only the text, and lets nothing be stopped.
    bound = store.trust.patterns.get(memory.id)
    return bound == patterns_of(memory) if bound else not memory.commands


def patterns_of(rule: Memory) -> dict[str, list[str]]:
    """Return what the rule stops, in the form in which an approval records it."""
    return {"commands": sorted(rule.commands), "files": sorted(rule.files)}


def review_hash(memory: Memory) -> str:
    """Identify all that accepting a memory would bind. Without patterns that is its `content_hash`."""
    if is_rule(memory) and (memory.commands or memory.files):
        return digest(memory.content_hash, *sorted(memory.commands), "", *sorted(memory.files))
    return memory.content_hash
