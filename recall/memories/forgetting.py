"""Removes memories for good, and knows their text again by its hashes so that nothing brings it back."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from indexer.catalog import lookup
from indexer.catalog.database import Database
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.catalog.tombstones import Tombstones
from indexer.durable import delete, write_atomically
from indexer.errors import UsageError
from indexer.ledger import LedgerEntry
from indexer.memory import Memory, digest
from indexer.pipeline.opening import healing
from indexer.pipeline.sync import sync
from indexer.pipeline.tidying import locked_tables, needs_purge, purge
from indexer.store.layout import Layout
from recall.memories.reading import copies, resolve
from recall.memories.transaction import Transaction, change
from recall.stores.workspace import OpenStore, Workspace

# Fewer words than this turn up together by chance.
MIN_WORDS = 4
_MAX_MARKS = 32
_MARK_DIGITS = 10
_WORD = re.compile(r"\w+")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)\s+|(?<=[。！？])|\n")
MASK = "[FORGOTTEN]"
# Shorter text is not taken for a quotation where another memory has it.
_MIN_QUOTED_CHARS = 16
# Short enough to lie within one passage.
_PROBE_CHARS = 200

_EVERYTHING = Filter(statuses=())
_PURGE_ATTEMPTS = 5


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def spaced(text: str) -> str:
    """Return a text's words with spaces around, so that `in` finds whole words whatever their punctuation."""
    return f" {' '.join(words_of(text))} "


def sentences(text: str) -> list[str]:
    return [sentence for piece in _SENTENCE_END.split(text) if (sentence := piece.strip())]


def marks_of(memory: Memory) -> str:
    """Return `LENGTH:HASH` for the whole text and its first sentences, and `0:HASH` for its key."""
    pieces = (words for words in map(words_of, [memory.text, *sentences(memory.text)]) if len(words) >= MIN_WORDS)
    marks = list(dict.fromkeys(f"{len(words)}:{_hash(words)}" for words in pieces))[:_MAX_MARKS]
    return " ".join([*marks, *([f"0:{_hash([memory.key])}"] if memory.key else [])])


class Forgotten(Tombstones):
    def __init__(self, ledger: Sequence[LedgerEntry]) -> None:
        super().__init__(ledger)
        self._marks: defaultdict[int, set[str]] = defaultdict(set)
        for entry in ledger:
            for length, mark in re.findall(r"\b([0-9]{1,9}):(\w+)", entry.marks):
                self._marks[int(length)].add(mark)

    def is_quoted_in(self, text: str) -> bool:
        if Memory(id="", text=text).content_hash in self.hashes:
            return True
        words = words_of(text)
        return any(
            _hash(words[at : at + length]) in marks
            for length, marks in self._marks.items()
            if length
            for at in range(len(words) - length + 1)
        )

    def had_key(self, key: str) -> bool:
        return _hash([key]) in self._marks.get(0, ())


def _hash(words: Sequence[str]) -> str:
    return digest(*words)[:_MARK_DIGITS]


class Traces:
    def __init__(self, memories: Sequence[Memory]) -> None:
        self._memories = memories
        self._spaced = [text for memory in memories if (text := spaced(memory.text)).strip()]
        quotable = [memory.text.rstrip(".!?") for memory in memories if len(memory.text) >= _MIN_QUOTED_CHARS]
        self.probes = [text[:_PROBE_CHARS] for text in quotable]
        self._quotations = [text.split() for text in quotable]

    def is_echoed_by(self, proposal: Memory) -> bool:
        """Return whether one of the two holds the other."""
        if self.is_about_others(proposal):
            return False
        own = spaced(proposal.text)
        pairs = (sorted((own, text), key=len) for text in self._spaced)
        return any(short == long or (short.count(" ") > MIN_WORDS and short in long) for short, long in pairs)

    def is_about_others(self, memory: Memory) -> bool:
        """Return whether it lacks their addresses and has its own, so that the same words do not say the same."""
        theirs = f" {' '.join(memory.address_hashes)} "
        ours = (f" {' '.join(each.address_hashes)} " for each in self._memories)
        return bool(theirs.strip()) and all(each.strip() and each not in theirs for each in ours)

    def masked(self, memory: Memory) -> Memory:
        if self.is_about_others(memory):
            return memory
        evidence = tuple(map(self._mask, memory.evidence))
        return replace(memory, text=self._mask(memory.text), title=self._mask(memory.title), evidence=evidence)

    def clean(self, handoffs: Sequence[Path]) -> None:
        """Remove each line of a handoff that shares a run of words with the text, which may be cut or wrapped."""
        texts = [words for each in self._memories for words in map(words_of, (each.text, each.title)) if words]
        runs = {run for words in texts if handoffs for run in _runs(words, min(MIN_WORDS, len(words)))}
        ids = {memory.id for memory in self._memories}
        for handoff in handoffs:
            lines = handoff.read_text("utf-8", "replace").split("\n")
            placed = [(word, number) for number, line in enumerate(lines) for word in words_of(line)]
            doomed = {number for number, line in enumerate(lines) if not ids.isdisjoint(_names_in(line))}
            for size in set(map(len, runs)):
                for at in (at for at, run in enumerate(_runs([word for word, _ in placed], size)) if run in runs):
                    doomed.update(number for _, number in placed[at : at + size])
            if doomed:
                write_atomically(handoff, "\n".join(line for number, line in enumerate(lines) if number not in doomed))

    def _mask(self, text: str) -> str:
        for words in (words for words in self._quotations if words and words[-1].casefold() in text.casefold()):
            if sum(map(len, words)) <= len(text):  # Spares making a pattern of a whole document.
                text = re.sub(r"\s+".join(map(re.escape, words)), _mask_if_whole, text, flags=re.IGNORECASE)
        return text


def _mask_if_whole(found: re.Match[str]) -> str:
    """A longer sentence, such as "We deploy on Fridays and Mondays", says something of its own."""
    before, after = found.string[: found.start()].rstrip(" ")[-1:], found.string[found.end() :].lstrip(" ")[:1]
    return found[0] if before.isalnum() or after.isalnum() else MASK


def _runs(words: Sequence[str], size: int) -> Iterator[tuple[str, ...]]:
    return (tuple(words[at : at + size]) for at in range(len(words) - size + 1))


def _names_in(line: str) -> list[str]:
    return re.findall(r"[^\s\[\]()\"'`,]+", line)


@dataclass
class Erased:
    forgotten: list[str] = field(default_factory=list)
    """Those named, and any other with the same text."""
    masked_in: list[str] = field(default_factory=list)
    """Recall's own memories that quoted one of them, and no longer do."""
    still_in: list[str] = field(default_factory=list)
    """Memories that hold the same words within a source's text or a longer sentence, and were left alone."""


def forget(workspace: Workspace, references: Sequence[str], *, everything: bool = False, alone: bool = False) -> Erased:
    """Erase memories. Nothing is forgotten unless every id is found."""
    if bool(references) == everything:
        raise UsageError("say what to forget: either some ids, or all")
    if everything:
        return _forget_all(workspace)

    def homes(open_stores: list[OpenStore]) -> dict[Layout, list[str]]:
        found = defaultdict(list)
        for reference in references:
            for each in copies(open_stores, reference):
                found[each.open_store.store.layout].append(reference)
        return found

    erased = Erased()
    for layout, names in workspace.read(workspace.layouts("all"), [], homes).items():
        done = change(workspace, layout, partial(_forget_alone if alone else _forget_named, names), thorough=True)
        erased.forgotten += [name for name in done.forgotten if name not in erased.forgotten]
        erased.masked_in += done.masked_in
        erased.still_in += done.still_in
        _scrub(workspace, layout)
    return erased


def _forget_all(workspace: Workspace) -> Erased:
    """All that the store holds, and nothing of the global store unless that is the one."""
    store = workspace.store

    def plan(transaction: Transaction) -> Erased:
        everything = list(lookup.listing(transaction.catalog, _EVERYTHING))
        for stored in _with_copies(transaction, everything):
            _bury(transaction, stored, marked=stored.own)
        for path in store.layout.quoting_files():
            transaction.changes.then(delete, path)
        return Erased([each.memory.id for each in everything])

    healing(store, [], partial(sync, store))
    erased = change(workspace, store.layout, plan, thorough=True)
    _scrub(workspace, store.layout)
    return erased


def _forget_alone(references: Sequence[str], transaction: Transaction) -> Erased:
    """Forget only what is named, as a key-value store deletes one key and not all that have its value."""
    doomed = _with_copies(transaction, [resolve([transaction.open_store], name).stored for name in references])
    _keep_superseded(transaction, doomed)
    for stored in doomed:
        _bury(transaction, stored, marked=False)
    return Erased(list(dict.fromkeys(each.memory.id for each in doomed)))


def _forget_named(references: Sequence[str], transaction: Transaction) -> Erased:
    """The ledger is written when nothing needs the text any more. From then on, any `index` completes the work."""
    named = [resolve([transaction.open_store], reference).stored.memory for reference in references]
    traces = Traces(named)
    doomed = [twin for memory in named for twin in lookup.by_content(transaction.catalog, memory.content_hash)]
    own = list(lookup.listing(transaction.catalog, replace(_EVERYTHING, own=True)))
    doomed += [
        each for each in own if transaction.written(each).status == "proposed" and traces.is_echoed_by(each.memory)
    ]
    doomed = _with_copies(transaction, doomed)
    refs, ids = {each.ref for each in doomed}, dict.fromkeys(each.memory.id for each in doomed)
    erased = Erased(list(ids))
    masked = {}
    for stored in (each for each in own if each.ref not in refs and traces.masked(each.memory) != each.memory):
        masked[stored.ref] = traces.masked(transaction.written(stored))
        transaction.put(masked[stored.ref], stored)
        erased.masked_in.append(stored.memory.id)
    for probe in traces.probes:
        for each in lookup.listing(transaction.catalog, replace(_EVERYTHING, holding=probe)):
            is_held = probe.lower() in masked.get(each.ref, each.memory).text.lower()
            if is_held and each.ref not in refs and not traces.is_about_others(each.memory):
                erased.still_in.append(each.memory.id)
    _keep_superseded(transaction, doomed)
    transaction.changes.then(Traces([each.memory for each in doomed]).clean, transaction.store.layout.quoting_files())
    for stored in doomed:
        _bury(transaction, stored, marked=True)
    return erased


def _keep_superseded(transaction: Transaction, doomed: Sequence[Stored]) -> None:
    """Record what the doomed memories have replaced, which would otherwise come back."""
    refs, ids = {each.ref for each in doomed}, {each.memory.id for each in doomed}
    private = {each.memory.id for each in doomed if transaction.is_private(each)}
    for stored in lookup.listing(transaction.catalog, Filter(statuses=("superseded",))):
        if stored.successor in ids and stored.ref not in refs:
            transaction.record("supersede", stored, by=stored.successor, private=stored.successor in private)


def _with_copies(transaction: Transaction, memories: Sequence[Stored]) -> list[Stored]:
    return list(
        {
            each.ref: each
            for stored in memories
            for each in lookup.by_id(transaction.catalog, stored.memory.id, copies=True)
            if each.memory.content_hash == stored.memory.content_hash
        }.values()
    )


def _bury(transaction: Transaction, stored: Stored, *, marked: bool) -> None:
    if stored.own:
        transaction.delete(stored)
    transaction.record("forget", stored, marks=marks_of(stored.memory) if marked else "")
    transaction.withdraw_approval(stored.memory.id)


def _scrub(workspace: Workspace, layout: Layout) -> None:
    store = workspace.open_store(layout).store

    def work(catalog: Database) -> None:
        # A purge steps back if anyone has written to the ledger since the sync.
        for _ in range(_PURGE_ATTEMPTS):
            if needs_purge(store):
                sync(store, catalog)
                purge(store, catalog)
        if needs_purge(store):
            with locked_tables(store), store.lock():
                sync(store, catalog)
                purge(store, catalog)

    healing(store, [], work)
