"""One memory takes the place of others: by their ids, by their key, or by saying that they have ended."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.memory import Memory, is_shareable
from indexer.store.memory_file import ONLY_ME, stays_local
from recall.memories.fields import ENTITY
from recall.memories.reading import Located, candidates, latest, reference_to
from recall.memories.rules import is_rule
from recall.memories.transaction import Transaction
from recall.stores.workspace import OpenStore, Workspace

_INHERITED = ("key", "pinned", "files", "when", "commands", "valid_until")


def holders(transaction: Transaction, key: str, statuses: tuple[str, ...] = ()) -> list[Stored]:
    """Return Recall's own memories with this key, newest first, of any status unless some are given."""
    return list(lookup.listing(transaction.catalog, Filter(statuses=statuses, key=key, own=True)))


def succeed(transaction: Transaction, memory: Memory, *, latest: bool = True) -> Memory:
    """Hide what `memory` replaces, and return it with their names and with what it inherits from them.

    The ledger has it too, so that they stay hidden if `memory` is forgotten. With `latest` false, a value
    of its key that is dated later, but not in the future, stays the current one.
    """
    memory = as_successor(transaction, memory, latest=latest)
    is_private, replaced = stays_local(memory), _named(transaction.open_store, memory.supersedes)
    if memory.key:
        replaced += _previous_values(transaction, memory, memory.key, latest=latest)
    for old in {each.ref: each for each in replaced if each.memory.id != memory.id or not each.own}.values():
        is_final = old.memory.status == "superseded" and old.successor != memory.id
        if not is_final or (not is_private and _is_hidden_privately(transaction, old)):
            transaction.record("supersede", old, by=memory.id, private=is_private)
        if is_private or not transaction.is_private(old):  # A committed file shows no trace of a private one.
            name = reference_to(Located(transaction.open_store, old)) if old.number else old.memory.id
            memory = _absorbing(replace(memory, supersedes=_joined(memory.supersedes, [name])), old.memory)
    return memory


def as_successor(transaction: Transaction, memory: Memory, *, latest: bool = True) -> Memory:
    """Return a memory with what it inherits, and hide nothing yet. It follows the last of a chain."""
    names = _joined(current_name(transaction.open_store, name, memory.id) for name in memory.supersedes)
    memory, forerunners = replace(memory, supersedes=names), _named(transaction.open_store, names)
    if memory.sensitivity == "internal":  # A correction is as private as what it corrects, unless it says otherwise.
        private = (each.memory.sensitivity for each in forerunners if not is_shareable(each.memory))
        memory = replace(memory, sensitivity=next(private, memory.sensitivity))
    if memory.key:
        forerunners += [each for each in transaction.live("key", memory.key) if latest or not _is_newer(each, memory)]
    for old in (each for each in forerunners if each.memory.status == "active" and each.memory.id != memory.id):
        memory = _inheriting(memory, old.memory, is_private=transaction.is_private(old))
    return memory


def current_name(open_store: OpenStore, name: str, successor: str = "") -> str:
    """Return the name of the active memory that has replaced the named one, or else that name."""
    for last in map(latest, candidates([open_store], name)):
        if last.stored.own and last.stored.memory.status == "active" and last.stored.memory.id != successor:
            return reference_to(last)
    return name


def with_ended(open_store: OpenStore, memory: Memory, *, by_agent: bool = False) -> Memory:
    """Return a memory such as "We no longer…" with what it ends in `supersedes`. An agent ends no rule."""
    from recall.search.likeness import are_apart, what_ends

    if memory.thread or memory.supersedes or not (words := what_ends(memory.text)):
        return memory
    ended = [each for each in _stating(open_store, words) if not are_apart(memory, each) and each.id != memory.id]
    ended = [each for each in ended if not by_agent or (is_shareable(each) and not is_rule(each))]
    # It repeats their words, so it is as private as they are.
    sensitivity = next((each.sensitivity for each in ended if not is_shareable(each)), memory.sensitivity)
    return replace(memory, supersedes=tuple(each.id for each in ended), sensitivity=sensitivity)


def is_spent(memory: Memory) -> bool:
    """Return whether a memory only asks to forget what it has ended, so that nobody needs to be told it."""
    from recall.search.likeness import asks_to_forget

    return bool(memory.supersedes) and asks_to_forget(memory.text)


def named(workspace: Workspace, words: str, *, partly: bool = False) -> list[Memory]:
    """Return the active memories that some words clearly state, with or without "forget that" or "no longer".

    With `partly`, one sentence of a memory will do where none is stated whole.
    """
    from recall.search.likeness import what_ends

    def find(stores: list[OpenStore]) -> list[Memory]:
        stated = what_ends(words) or words
        return list(_stating(stores[0], stated)) or list(_stating(stores[0], stated, partly=partly))

    return workspace.read(workspace.layouts("project"), [], find)


def _stating(open_store: OpenStore, words: str, *, partly: bool = False) -> Iterator[Memory]:
    from indexer.text.structure import units
    from recall.search.likeness import states
    from recall.search.updates import sharing_words

    for memory in sharing_words(open_store, words):
        texts = [memory.text[unit.start : unit.end] for unit in units(memory.text)] if partly else [memory.text]
        if any(states(text, words) for text in texts):
            yield memory


def _named(open_store: OpenStore, names: Iterable[str]) -> list[Stored]:
    return [each.stored for name in names for each in candidates([open_store], name)]


def _inheriting(memory: Memory, old: Memory, *, is_private: bool) -> Memory:
    """Return a memory with its forerunner's values where it has none. Nothing private reaches a shared one."""
    from recall.search.likeness import what_ends

    if ONLY_ME in old.tags:
        memory = replace(memory, tags=_joined(memory.tags, [ONLY_ME]))
    if (is_private and not stays_local(replace(memory, status="active"))) or is_shareable(memory) > is_shareable(old):
        return memory
    if old.valid_until and old.valid_until <= datetime.now(UTC):
        old = replace(old, valid_until=None)
    names = ("key",) if what_ends(memory.text) else _INHERITED
    return replace(memory, **{name: getattr(memory, name) or getattr(old, name) for name in names})


def _previous_values(transaction: Transaction, memory: Memory, key: str, *, latest: bool) -> list[Stored]:
    values = transaction.live("key", key)
    current = [each for each in values if each.memory.status == "active" and each.memory.id != memory.id]
    itself = transaction.stand_in(memory)
    if not latest and (newer := [each for each in current if _is_newer(each, memory)]):
        transaction.record("supersede", itself, by=newer[0].memory.id, private=transaction.is_private(newer[0]))
        return []
    last = transaction.latest_of_key(key, memory.id)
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


def _absorbing(memory: Memory, old: Memory) -> Memory:
    """Return a memory with the names and links of an entity that it replaces."""
    if not (old.category == ENTITY or old.aliases):
        return memory
    names = (name for name in (*memory.aliases, old.title, *old.aliases) if name and name != memory.title)
    links = (link for link in (*memory.links, *old.links) if link.to != memory.id)
    return replace(memory, aliases=_joined(names), links=tuple(dict.fromkeys(links)))


def _is_newer(stored: Stored, than: Memory) -> bool:
    return _seconds(stored.memory) > _seconds(than) and not _is_misdated(stored.memory)


def _is_misdated(memory: Memory) -> bool:
    return bool(memory.created and memory.created > datetime.now(UTC))


def _seconds(memory: Memory) -> float:
    return memory.created.timestamp() if memory.created else 0.0


def _joined(*lists: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for names in lists for name in names))
