"""Removes memories for good, and knows their text again by its hashes so that nothing brings it back."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from indexer.catalog import lookup
from indexer.catalog.database import Database
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.catalog.overrides import Tombstones
from indexer.durable import delete, write_atomically
from indexer.errors import UsageError
from indexer.ledger import LedgerEntry
from indexer.memory import Memory, digest
from indexer.pipeline.purge import needs_purge, purge
from indexer.pipeline.repair import with_catalog
from indexer.pipeline.sync import sync
from indexer.store.layout import Layout
from indexer.store.store import Store
from recall.memories.reading import copies, resolve
from recall.memories.transaction import Transaction, change
from recall.stores.workspace import OpenStore, Workspace, on_snapshot

# Fewer words than this turn up together by chance.
MIN_WORDS = 4
_MAX_MARKS = 32
_MARK_DIGITS = 10
_WORD = re.compile(r"\w+")
_NAME = re.compile(r"[^\s\[\]()\"'`,]+")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)\s+|(?<=[。！？])|\n")
MASK = "[FORGOTTEN]"
# Shorter text is not taken for a quotation where another memory has it.
_MIN_QUOTED_CHARS = 16
# Short enough to lie within one passage.
_PROBE_CHARS = 200
_MOST_PROBES = 20

_ANY = Filter(statuses=())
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
    """Finds the text of some memories in others, and takes it out."""

    def __init__(self, memories: Sequence[Memory]) -> None:
        self._memories = memories
        self._by_opening: defaultdict[tuple[str, ...], list[Memory]] = defaultdict(list)
        for memory in (each for each in memories if len(each.text) >= _MIN_QUOTED_CHARS):
            self._by_opening[tuple(words_of(memory.text)[:MIN_WORDS])].append(memory)

    def quoted_by(self, memory: Memory) -> list[str]:
        """Return those of the texts that a memory holds whole."""
        text = "\n".join((memory.text, memory.title, *memory.evidence))
        words, flat = words_of(text), " ".join(text.casefold().split())
        runs = {run for size in range(MIN_WORDS + 1) for run in _runs(words, size)}
        near = (each.text.rstrip(".!?") for run in runs & self._by_opening.keys() for each in self._by_opening[run])
        quoted = [each for each in dict.fromkeys(near) if " ".join(each.casefold().split()) in flat]
        return [] if quoted and self.is_about_others(memory) else quoted

    def is_part(self, proposal: Memory) -> bool:
        """Return whether a proposal is a part of one of the texts, as what was captured from it is."""
        own = spaced(proposal.text)
        return own.count(" ") > MIN_WORDS and own in self._spaced and not self.is_about_others(proposal)

    @cached_property
    def _spaced(self) -> str:
        return "\n".join(spaced(each.text) for each in self._memories)

    def is_about_others(self, memory: Memory) -> bool:
        """Return whether it lacks their addresses and has its own, so that the same words do not say the same."""
        theirs = f" {' '.join(memory.address_hashes)} "
        ours = (f" {' '.join(each.address_hashes)} " for each in self._memories)
        return bool(theirs.strip()) and all(each.strip() and each not in theirs for each in ours)

    def masked(self, memory: Memory) -> Memory:
        quotations = [r"\s+".join(map(re.escape, each.split())) for each in self.quoted_by(memory)]
        mask = partial(re.compile("|".join(quotations) or "(?!)", re.IGNORECASE).sub, _mask_if_whole)
        return replace(
            memory, text=mask(memory.text), title=mask(memory.title), evidence=tuple(map(mask, memory.evidence))
        )

    def clean(self, handoffs: Sequence[Path]) -> None:
        """Remove each line of a handoff that shares a run of words with the text, which may be cut or wrapped."""
        texts = [words for each in self._memories for words in map(words_of, (each.text, each.title)) if words]
        runs = {run for words in texts if handoffs for run in _runs(words, min(MIN_WORDS, len(words)))}
        ids = {memory.id for memory in self._memories}
        for handoff in handoffs:
            lines = handoff.read_text("utf-8", "replace").split("\n")
            placed = [(word, number) for number, line in enumerate(lines) for word in words_of(line)]
            doomed = {number for number, line in enumerate(lines) if not ids.isdisjoint(_NAME.findall(line))}
            for size in set(map(len, runs)):
                for at in (at for at, run in enumerate(_runs([word for word, _ in placed], size)) if run in runs):
                    doomed.update(number for _, number in placed[at : at + size])
            if doomed:
                write_atomically(handoff, "\n".join(line for number, line in enumerate(lines) if number not in doomed))


def _mask_if_whole(found: re.Match[str]) -> str:
    """Mask a quotation, unless it is part of a longer sentence, such as "We deploy on Fridays and Mondays"."""
    before, after = found.string[: found.start()].rstrip(" ")[-1:], found.string[found.end() :].lstrip(" ")[:1]
    return found[0] if before.isalnum() or after.isalnum() else MASK


def _runs(words: Sequence[str], size: int) -> Iterator[tuple[str, ...]]:
    return (tuple(words[at : at + size]) for at in range(len(words) - size + 1))


@dataclass
class Erased:
    forgotten: list[str] = field(default_factory=list)
    """Those named, and unless they are forgotten `alone`, any other with the same text."""
    masked_in: list[str] = field(default_factory=list)
    """Recall's own memories that quoted one of them, and no longer do."""
    still_in: list[str] = field(default_factory=list)
    """Memories that still hold the same words."""


def forget(
    workspace: Workspace, ids: Sequence[str], *, where: Filter = _ANY, everything: bool = False, alone: bool = True
) -> Erased:
    """Erase the named memories, or those of this store that pass a filter. Nothing is, unless every id is found."""
    where = replace(where, statuses=(), valid_at=None)
    if bool(ids) + (where != _ANY) + everything != 1:
        raise UsageError("say what to forget: either some ids, a filter, or all")
    if not ids:
        with_catalog(workspace.store, [], partial(sync, workspace.store))

    def plan(names: list[str], transaction: Transaction) -> Erased:
        named = [resolve([transaction.open_store], name).stored for name in names]
        named = named or list(lookup.listing(transaction.catalog, where))
        return _erase_all(transaction, named) if everything else _erase(transaction, named, alone=alone)

    erased = Erased()
    for layout, names in (_homes(workspace, ids) if ids else {workspace.layout: []}).items():
        done = change(workspace, layout, partial(plan, names), thorough=True)
        erased.forgotten = list(dict.fromkeys(erased.forgotten + done.forgotten))
        erased.masked_in += done.masked_in
        erased.still_in += done.still_in
        store = workspace.open_store(layout).store
        with_catalog(store, [], partial(_purge, store))
    return erased


@on_snapshot
def _homes(open_stores: list[OpenStore], references: Sequence[str]) -> dict[Layout, list[str]]:
    found = defaultdict(list)
    for reference in references:
        for each in copies(open_stores, reference):
            found[each.open_store.store.layout].append(reference)
    return found


def _erase_all(transaction: Transaction, everything: Sequence[Stored]) -> Erased:
    for stored in _with_copies(transaction, everything):
        _bury(transaction, stored, marked=stored.own)
    transaction.changes.then(delete, *transaction.store.layout.quoting_files())
    return Erased([each.memory.id for each in everything])


def _erase(transaction: Transaction, named: Sequence[Stored], *, alone: bool) -> Erased:
    """Erase memories. The ledger is written last, and from then on any `index` completes the work."""
    catalog, traces = transaction.catalog, Traces([each.memory for each in named])
    own = list(lookup.listing(catalog, replace(_ANY, own=True)))
    twins = [it for text in {each.memory.content_hash for each in named} for it in lookup.by_content(catalog, text)]
    inactive = (each for each in own if each.memory.status != "active")
    proposals = (each for each in inactive if transaction.written(each).status == "proposed")
    echoes = [each for each in proposals if traces.quoted_by(each.memory) or traces.is_part(each.memory)]
    doomed = _with_copies(transaction, named if alone else [*named, *twins, *echoes])
    refs = {each.ref for each in doomed}
    erased = Erased(list(dict.fromkeys(each.memory.id for each in doomed)))
    # Each probe reads every passage of the sources.
    texts = [each.memory.text for each in named if len(each.memory.text) >= _MIN_QUOTED_CHARS][:_MOST_PROBES]
    probes = (replace(_ANY, holding=text.rstrip(".!?")[:_PROBE_CHARS]) for text in texts)
    probed = (each for probe in probes for each in lookup.listing(catalog, probe))
    left = {each.ref: each for each in (*twins, *echoes) if each.ref not in refs}
    for stored in {each.ref: each for each in (*own, *probed) if each.ref not in refs}.values():
        memory = stored.memory
        if stored.own and not alone and traces.masked(memory) != memory:
            memory = transaction.put(traces.masked(transaction.written(stored)), stored).memory
            erased.masked_in.append(memory.id)
        if traces.quoted_by(memory):
            left[stored.ref] = stored
    erased.still_in = [each.memory.id for each in left.values()]
    _keep_superseded(transaction, doomed)
    transaction.changes.then(Traces([each.memory for each in doomed]).clean, transaction.store.layout.quoting_files())
    # A text's hash in the ledger hides every memory of a source that has that text.
    spared = {each.memory.content_hash for each in twins if not each.own and each.ref not in refs}
    for stored in doomed:
        if stored.memory.content_hash in spared:
            stored = stored._replace(memory=replace(stored.memory, text="", address_hashes=()))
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
    pairs = ((it, each) for it in memories for each in lookup.by_id(transaction.catalog, it.memory.id, copies=True))
    return list({each.ref: each for it, each in pairs if each.memory.content_hash == it.memory.content_hash}.values())


def _bury(transaction: Transaction, stored: Stored, *, marked: bool) -> None:
    if stored.own:
        transaction.delete(stored)
    transaction.record("forget", stored, marks=marks_of(stored.memory) if marked else "")
    transaction.withdraw_approval(stored.memory.id)


def _purge(store: Store, catalog: Database) -> None:
    """Remove the old bytes. If another process forgets meanwhile, one purge does not cover both."""
    for _ in range(_PURGE_ATTEMPTS):
        if needs_purge(store):
            sync(store, catalog)
            purge(store, catalog)
