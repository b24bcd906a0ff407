"""Turns what was said into proposals, which wait for `recall review`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from indexer.catalog import lookup
from indexer.catalog.entries import own_ref
from indexer.catalog.filters import Filter
from indexer.memory import Memory, Redacted
from indexer.redaction import Redactor, hide_private
from indexer.redaction.private import PRIVATE
from indexer.store.memory_file import new_id
from recall.capture.statements import statements
from recall.memories.fields import storable
from recall.memories.quotations import Forgotten, spaced, words_of
from recall.memories.transaction import Transaction, change
from recall.workspace.stores import Workspace

# Each is a file to be flushed, so this bounds the time under the lock.
_BATCH = 200


def propose(workspace: Workspace, turns: Sequence[Memory]) -> list[Memory]:
    """The new proposals. Nothing that the store has, has rejected or has forgotten is proposed again."""
    store = workspace.store
    forgotten = Forgotten(store.ledger)
    drafts = {spaced(draft.text): draft for turn in turns for draft in _drafts(turn, store.redactor, forgotten)}
    waiting, proposed = list(drafts.values()), list[Memory]()
    while waiting:
        proposed += change(workspace, store.layout, lambda transaction: _file_new(transaction, waiting[:_BATCH]))
        del waiting[:_BATCH]
    open_store = workspace.open_store(store.layout)
    return [replace(each, path=open_store.path_of(each.path)) for each in proposed]


def _drafts(turn: Memory, redactor: Redactor, forgotten: Forgotten) -> Iterator[Redacted]:
    # Other rules may have masked it otherwise when it was forgotten, so it is also checked unmasked.
    raw = storable(hide_private(turn.text))
    found = list(statements(raw, turn.author))
    banned = {at for at, each in enumerate(found) if forgotten.is_quoted_in(each.text)}
    # The whole turn passes the gate, as one sentence can show that the next holds a secret.
    if found and (clean := redactor.text(raw)) != raw:
        found = list(statements(clean, turn.author))
    created = turn.created or datetime.now(UTC)
    for at, (category, text) in enumerate(found):
        if at in banned or PRIVATE in text:
            continue
        # The same place in the same turn gives the same id, even after the proposal was edited or forgotten.
        place = (turn.id if turn.thread else turn.content_hash, str(at), *words_of(text)[:2])
        evidence = " ".join(filter(None, ("said", turn.author and f"by {turn.author}", "in", turn.thread or turn.path)))
        yield redactor.memory(
            Memory(
                id=new_id(created, *place),
                text=text,
                category=category,
                created=created + timedelta(microseconds=at),  # Keeps them in the order in which they were said.
                status="proposed",
                evidence=(evidence,) if turn.thread or turn.path else (),
                sensitivity="internal" if turn.sensitivity == "public" else turn.sensitivity,
            )
        )


def _file_new(transaction: Transaction, drafts: Sequence[Redacted]) -> list[Memory]:
    forgotten = Forgotten(transaction.store.ledger)
    own = [each.memory.text.casefold() for each in lookup.listing(transaction.catalog, Filter(statuses=(), own=True))]
    return [
        transaction.put(draft).memory
        for draft in drafts
        if own_ref(draft.id) not in forgotten.refs
        and not forgotten.is_quoted_in(draft.text)
        and not _is_recalled(draft.text, own)
        and not lookup.by_id(transaction.catalog, draft.id)
        and not any(each.memory.thread is None for each in lookup.by_content(transaction.catalog, draft.content_hash))
    ]


def _is_recalled(sentence: str, memories: Sequence[str]) -> bool:
    """A sentence of one of Recall's own memories is that memory, said again."""
    words = sorted(words_of(sentence), key=len, reverse=True)  # The longest rules most of them out at once.
    return any(all(word in text for word in words) and spaced(sentence) in spaced(text) for text in memories)
