"""Turns what was said into proposals, which wait for `recall review`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from indexer.catalog import lookup
from indexer.catalog.entries import own_ref
from indexer.catalog.filters import Filter
from indexer.embedding.base import Embedder
from indexer.errors import VectorsUnavailableError
from indexer.memory import Memory
from indexer.redaction import Redactor, hide_private
from indexer.redaction.private import PRIVATE
from indexer.store.memory_file import new_id
from recall.capture.failures import is_explained
from recall.capture.prose import MAX_TURN_CHARS
from recall.capture.statements import Statement, knows, statements
from recall.memories.fields import storable
from recall.memories.quotations import Forgotten, sentences, spaced, words_of
from recall.memories.transaction import Transaction, change
from recall.stores.workspace import Workspace

# Each is a file to be flushed, so this bounds the time under the lock.
_BATCH = 200
_FORGOTTEN = "[FORGOTTEN"


def from_turns(workspace: Workspace, turns: Sequence[Memory], earlier: Sequence[Memory] = ()) -> list[Memory]:
    """Return a draft for each statement in the turns, which follow the `earlier` ones."""
    store, forgotten = workspace.store, Forgotten(workspace.store.ledger)
    said = [_cleaned(turn, store.redactor, forgotten) for turn in (*_last_exchange(earlier), *turns)]
    found = statements(said, _embedder(workspace), start=len(said) - len(turns))
    unwanted = (PRIVATE, _FORGOTTEN)
    return [_draft(said[each.turn], each) for each in found if not any(mark in each.text for mark in unwanted)]


def file_new(workspace: Workspace, drafts: Sequence[Memory]) -> list[Memory]:
    """Return the new proposals. Nothing that the store has, has rejected or has forgotten is proposed again."""
    store = workspace.store
    waiting = list({spaced(draft.text): draft for draft in map(store.redactor.memory, drafts)}.values())
    proposed = list[Memory]()
    while waiting:
        proposed += change(workspace, store.layout, lambda transaction: _put_new(transaction, waiting[:_BATCH]))
        del waiting[:_BATCH]
    open_store = workspace.open_store(store.layout)
    return [replace(each, path=open_store.path_of(each.path)) for each in proposed]


def _last_exchange(turns: Sequence[Memory]) -> Sequence[Memory]:
    return turns[max((at for at, turn in enumerate(turns) if turn.author == "user"), default=len(turns)) :]


def _embedder(workspace: Workspace) -> Embedder | None:
    """Return the store's model, if it is at hand and the classifier has been fitted to it."""
    with suppress(VectorsUnavailableError):
        if knows(workspace.models.name(workspace.store)):
            return workspace.models.embedder(workspace.store)
    return None


def _cleaned(turn: Memory, redactor: Redactor, forgotten: Forgotten) -> Memory:
    """The whole turn passes the gate, as one sentence can show that the next holds a secret."""
    raw = storable(hide_private(turn.text[:MAX_TURN_CHARS]))
    clean = redactor.text(raw)
    # Other rules may have masked a sentence otherwise when it was forgotten, so it is checked unmasked here.
    if clean != raw and any(forgotten.is_quoted_in(each) for each in sentences(raw) if each not in clean):
        clean = clean.replace("[REDACTED", _FORGOTTEN)
    return replace(turn, text=clean)


def _draft(turn: Memory, statement: Statement) -> Memory:
    created = turn.created or datetime.now(UTC)
    evidence = " ".join(filter(None, ("said", turn.author and f"by {turn.author}", "in", turn.thread or turn.path)))
    # The same place in the same turn gives the same id, even after the proposal was edited or forgotten.
    seed = (turn.id if turn.thread else turn.content_hash, str(statement.place), *words_of(statement.text)[:2])
    return Memory(
        id=new_id(created, *seed),
        text=statement.text,
        category=statement.category,
        created=created + timedelta(microseconds=statement.place),  # Keeps the order in which they were said.
        status="proposed",
        evidence=(evidence,) if turn.thread or turn.path else (),
        sensitivity="internal" if turn.sensitivity == "public" else turn.sensitivity,
    )


def _put_new(transaction: Transaction, drafts: Sequence[Memory]) -> list[Memory]:
    forgotten = Forgotten(transaction.store.ledger)
    own = [each.memory for each in lookup.listing(transaction.catalog, Filter(statuses=(), own=True))]
    texts, explained = [each.text.casefold() for each in own], {each.key for each in own if is_explained(each)}
    return [
        transaction.put(draft).memory
        for draft in drafts
        if own_ref(draft.id) not in forgotten.refs
        and not (draft.key and (draft.key in explained or forgotten.had_key(draft.key)))
        and not forgotten.is_quoted_in(draft.text)
        and not _is_recalled(draft.text, texts)
        and not lookup.by_id(transaction.catalog, draft.id)
        and not any(each.memory.thread is None for each in lookup.by_content(transaction.catalog, draft.content_hash))
    ]


def _is_recalled(sentence: str, memories: Sequence[str]) -> bool:
    """A sentence of one of Recall's own memories is that memory, said again."""
    words = sorted(words_of(sentence), key=len, reverse=True)  # The longest rules most of them out at once.
    return any(all(word in text for word in words) and spaced(sentence) in spaced(text) for text in memories)
