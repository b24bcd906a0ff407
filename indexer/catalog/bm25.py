"""BM25: for each term, the chunks that hold it and how often, as packed arrays in the catalog.

Rows are kept by block of chunk numbers, so a write touches a bounded number of bytes, and a deletion
really removes them. Full blocks are later merged into the first of their group, so that a search finds a term in few
places. NumPy scores whole arrays at once, and needs no `LIMIT` to be quick.

A term's scores are worked out once and kept. Common terms have the most postings and recur most, so a
query costs little more than adding arrays up, which measures quicker than pruning for the best few.
"""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from itertools import count, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.catalog.database import Database, as_list
from indexer.catalog.filters import IN_LIST
from indexer.errors import DamagedIndexError
from indexer.scores import Indices, Scores
from indexer.text.analysis import STEM_MARK

BLOCK_CHUNKS, GROUP_BLOCKS = 16_384, 16
# A step of a merge takes this many terms of a block, which holds the lock for about half a second.
MERGED_TERMS = 8000
_POSTING = np.dtype([("chunk", "<u4"), ("count", "<u2")])
_MAX_COUNT = 0xFFFF
# Two entries that no analyser yields. Every chunk has the first, with its length as the count,
# and the first chunk of every memory has the second.
LENGTHS, OPENINGS = " length", " opening"

# The blocks that have any term, newest first.
_BLOCKS = """WITH RECURSIVE blocks (number) AS (
                 SELECT max(block) FROM postings UNION ALL
                 SELECT (SELECT max(block) FROM postings WHERE block < number) FROM blocks WHERE number IS NOT NULL
             ) SELECT number FROM blocks WHERE number IS NOT NULL"""
# A look-up costs a step for each block. To bound that, guesses are looked up in the newest only.
_NEWEST_BLOCKS = f"{_BLOCKS} LIMIT 8"
_APPENDING = "ON CONFLICT DO UPDATE SET data = CAST(data || excluded.data AS BLOB)"
_LAST_LETTER = "\U0010ffff"
_DAMAGED = "the keyword index is damaged; run `recall reindex`"

K1 = 1.2
B = 0.75
# About 200 MB. A term counts for at least a few postings, so that rare ones cannot pile up either.
_KEPT_POSTINGS, _POSTINGS_PER_TERM = 10_000_000, 40
# All the terms of a short query will be scored, so counting them apart would visit their rows twice.
_MOST_READ_TO_COUNT = 40


class Postings(NamedTuple):
    chunks: NDArray[np.intp]
    """In ascending order."""
    counts: NDArray[np.uint16]


class Changes:
    """Gathers additions and removals, so that each row is written once in a transaction."""

    def __init__(self) -> None:
        self._added: defaultdict[int, _NewPostings] = defaultdict(_NewPostings)
        self._removed: defaultdict[tuple[int, str], list[int]] = defaultdict(list)

    def add(self, chunk: int, terms: Mapping[str, int], *, opens_memory: bool) -> None:
        """Chunks come in ascending order."""
        entries = {**terms, LENGTHS: sum(terms.values())}
        if opens_memory:
            entries[OPENINGS] = 1
        self._added[chunk // BLOCK_CHUNKS].add(chunk, entries)

    def remove(self, chunk: int, terms: Iterable[str]) -> None:
        own = chunk // BLOCK_CHUNKS
        for block_and_term in product({own, own - own % GROUP_BLOCKS}, (*terms, LENGTHS, OPENINGS)):
            self._removed[block_and_term].append(chunk)

    def write(self, catalog: Database) -> None:
        for block, added in self._added.items():
            added.write(catalog, block)
        for (block, term), chunks in self._removed.items():
            old = _unpack(catalog.value("SELECT data FROM postings WHERE block = ? AND term = ?", block, term) or b"")
            if not len(kept := old[~np.isin(old["chunk"], chunks)]):
                catalog.execute("DELETE FROM postings WHERE block = ? AND term = ?", block, term)
            elif len(kept) < len(old):
                query = "UPDATE postings SET data = ? WHERE block = ? AND term = ?"
                catalog.execute(query, kept.tobytes(), block, term)


def unmerged_block(catalog: Database) -> int | None:
    """Return a block of a full group that has yet to be merged into the group's first."""
    full = catalog.next_chunk // BLOCK_CHUNKS // GROUP_BLOCKS * GROUP_BLOCKS
    block: int | None = catalog.value(f"{_BLOCKS} AND number < ? AND number % ?", full, GROUP_BLOCKS)
    return block


def merge_some(catalog: Database, block: int) -> None:
    """Move the first terms of this block, from all blocks of its group, to the group's first."""
    first = block - block % GROUP_BLOCKS
    query = "SELECT term FROM postings WHERE block = ? ORDER BY term LIMIT 1 OFFSET ?"
    some = (as_list(range(first + 1, first + GROUP_BLOCKS)), catalog.value(query, block, MERGED_TERMS) or _LAST_LETTER)
    rows = f"FROM postings WHERE block {IN_LIST} AND term < ?"
    catalog.execute(
        f"""INSERT INTO postings SELECT {first}, term, CAST(group_concat(data, '') AS BLOB)
            FROM (SELECT term, data {rows} ORDER BY term, block) GROUP BY term {_APPENDING}""",
        *some,
    )
    catalog.execute(f"DELETE {rows}", *some)


class _NewPostings:
    """Those of one block, as columns, which NumPy sorts much sooner than Python could file each under its term."""

    def __init__(self) -> None:
        self._numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self._terms, self._counts, self._chunks, self._sizes = (array("I") for _ in range(4))

    def add(self, chunk: int, terms: dict[str, int]) -> None:
        self._terms.fromlist(list(map(self._numbers.__getitem__, terms)))
        self._counts.fromlist(list(terms.values()))
        self._chunks.append(chunk)
        self._sizes.append(len(terms))

    def write(self, catalog: Database, block: int) -> None:
        # To sort numbers that end in their place is many times as quick as a stable `argsort`.
        order = np.sort(np.array(self._terms, np.int64) << 32 | np.arange(len(self._terms))) & 0xFFFFFFFF
        chunks, counts = np.repeat(self._chunks, self._sizes)[order], np.asarray(self._counts)[order]
        append(catalog, block, list(self._numbers), np.bincount(self._terms), Postings(chunks, counts))


def append(catalog: Database, block: int, terms: list[str], sizes: Indices, postings: Postings) -> None:
    """Add postings to a block. They come term after term, and `sizes` says how many each term has."""
    packed = np.empty(len(postings.chunks), _POSTING)
    packed["chunk"], packed["count"] = postings.chunks, np.minimum(postings.counts, _MAX_COUNT)
    data, ends = packed.tobytes(), [0, *(sizes.cumsum() * _POSTING.itemsize).tolist()]
    held = sorted(np.flatnonzero(sizes).tolist(), key=terms.__getitem__)
    rows = ((terms[at], data[ends[at] : ends[at + 1]]) for at in held)
    catalog.execute_many(f"INSERT INTO postings VALUES ({block}, ?, ?) {_APPENDING}", rows)


def count_postings(catalog: Database, terms: Iterable[str]) -> dict[str, int]:
    """Return how many chunks hold each term, without reading which."""
    query = f"SELECT term, sum(length(data)) FROM postings WHERE block IN ({_BLOCKS}) AND term {IN_LIST} GROUP BY term"
    return {term: size // _POSTING.itemsize for term, size in catalog.execute(query, as_list(terms))}


def held_terms(catalog: Database, terms: Iterable[str], *, are_guesses: bool = False) -> list[str]:
    """Return those of the terms that any chunk holds. It ends at the first block that has one."""
    query = f"""SELECT value FROM json_each(?) wanted WHERE EXISTS (SELECT 1 FROM postings
                WHERE block IN ({_NEWEST_BLOCKS if are_guesses else _BLOCKS}) AND term = wanted.value)"""
    return catalog.column(query, as_list(terms))


def read_postings(catalog: Database, term: str) -> Postings:
    query = f"SELECT data FROM postings WHERE block IN ({_BLOCKS}) AND term = ? ORDER BY block"
    packed = _unpack(b"".join(catalog.column(query, term)))
    chunks = packed["chunk"].astype(np.intp)
    if len(chunks) and ((chunks[1:] <= chunks[:-1]).any() or chunks[-1] >= catalog.next_chunk):
        raise DamagedIndexError(_DAMAGED)
    return Postings(chunks, packed["count"])


def _unpack(data: bytes) -> NDArray[Any]:
    if len(data) % _POSTING.itemsize:
        raise DamagedIndexError(_DAMAGED)
    return np.frombuffer(data, _POSTING)


def terms_from(catalog: Database, prefix: str, limit: int) -> set[str]:
    """Return up to `limit` terms with this prefix from each of the newest blocks."""
    query = "SELECT term FROM postings WHERE block = ? AND term > ? AND term < ? ORDER BY term LIMIT ?"
    blocks = catalog.column(_NEWEST_BLOCKS)
    return {term for block in blocks for term in catalog.column(query, block, prefix, prefix + _LAST_LETTER, limit)}


def memories_of(catalog: Database, chunks: Iterable[int]) -> dict[int, int]:
    """Return the number of each chunk's memory."""
    return dict(catalog.execute(f"SELECT number, memory FROM chunks WHERE number {IN_LIST}", as_list(chunks)))


class _Term:
    """A term's postings, and what has been worked out from them."""

    def __init__(self, postings: Postings) -> None:
        self.chunks, self.counts = postings
        self.scores, self.mean_length = np.zeros(0, np.float32), 0.0

    @cached_property
    def totals(self) -> NDArray[np.uint32]:
        """How often it occurs before each of its chunks, and in all."""
        totals = np.zeros(len(self.chunks) + 1, np.uint32)
        np.cumsum(self.counts, out=totals[1:])
        return totals


class KeywordIndex:
    """Scores a catalog's chunks, for as long as those stay the same. It keeps about `capacity` postings in memory."""

    def __init__(self, catalog: Database, capacity: int = _KEPT_POSTINGS) -> None:
        self._catalog, self._capacity = catalog, capacity
        chunks, lengths = read_postings(catalog, LENGTHS)
        self._lengths = np.zeros(catalog.next_chunk, np.uint16)
        self._lengths[chunks] = lengths
        self.chunks, self.total_length = len(chunks), int(self._lengths.sum(dtype=np.int64))
        self.memories = count_postings(catalog, [OPENINGS]).get(OPENINGS, 0)
        self._terms: dict[str, _Term] = {}
        self._kept = 0

    @cached_property
    def languages(self) -> set[str]:
        """Each of which there is a stem, such as "~german:haus"."""
        query = f"""SELECT min((SELECT min(term) FROM postings WHERE block = number AND term > ? AND term < ?))
                    FROM ({_BLOCKS})"""
        languages, after = set(), STEM_MARK
        while term := self._catalog.value(query, after, STEM_MARK + _LAST_LETTER):
            name = term.partition(":")[0]
            languages.add(name.removeprefix(STEM_MARK))
            after = f"{name}:{_LAST_LETTER}"
        return languages

    def holders(self, terms: Collection[str]) -> dict[str, int]:
        """Return how many passages hold each of those terms that any does."""
        unread = {term for term in terms if term not in self._terms} if len(terms) > _MOST_READ_TO_COUNT else set()
        counts = {term: len(self._term(term).chunks) for term in terms if term not in unread}
        return {term: count for term, count in counts.items() if count} | count_postings(self._catalog, unread)

    def scores(self, weights: Mapping[str, float], mean_length: float) -> Scores:
        """Return a score for each chunk number."""
        scores = np.zeros(len(self._lengths), np.float32)
        for name, weight in weights.items():
            if (term := self._term(name)).mean_length != mean_length:
                lengths = self._lengths.take(term.chunks).astype(np.float32)
                term.scores, term.mean_length = (
                    saturate(term.counts.astype(np.float32), lengths, mean_length),
                    mean_length,
                )
            np.add.at(scores, term.chunks, np.float32(weight) * term.scores)
        return scores

    def counts(self, names: Collection[str], starts: Indices, ends: Indices) -> Scores:
        """Return how often each term occurs in each range of chunks."""
        bounds, places = np.unique(np.concatenate([starts, ends]), return_inverse=True)
        before = np.zeros((len(names), len(bounds)), np.int64)
        for row, term in zip(before, map(self._term, names), strict=True):
            row[:] = term.totals[term.chunks.searchsorted(bounds)]
        return (before[:, places[len(starts) :]] - before[:, places[: len(starts)]]).astype(np.float32)

    def lengths(self, starts: Indices, ends: Indices) -> Scores:
        """Return the number of terms in each range of chunks."""
        lengths: Scores = self._lengths[starts].astype(np.float32)
        for at in np.flatnonzero(ends - starts > 1):
            lengths[at] = self._lengths[starts[at] : ends[at]].sum()
        return lengths

    def memories_of(self, chunks: Indices) -> Indices:
        """Return the memory of each chunk. A memory's number is that of its first chunk."""
        if self.memories == self.chunks:
            return chunks
        return self._openings[self._openings.searchsorted(chunks, "right") - 1]

    def chunks_of(self, memories: Indices) -> Indices:
        """Return the numbers from each memory up to the next. Those of deleted chunks score nothing."""
        if self.memories == self.chunks:
            return memories
        sizes = self._openings[self._openings.searchsorted(memories, "right")] - memories
        chunks: Indices = np.repeat(memories - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
        return chunks

    @cached_property
    def _openings(self) -> Indices:
        return np.append(read_postings(self._catalog, OPENINGS).chunks, len(self._lengths))

    def _term(self, name: str) -> _Term:
        """Read a term, unless it is among those that were used last."""
        if not (term := self._terms.pop(name, None)):
            term = _Term(read_postings(self._catalog, name))
            self._kept += len(term.chunks) + _POSTINGS_PER_TERM
        while self._terms and self._kept > self._capacity:
            self._kept -= len(self._terms.pop(next(iter(self._terms))).chunks) + _POSTINGS_PER_TERM
        self._terms[name] = term
        return term


def saturate(counts: Scores, lengths: Scores, mean_length: float) -> Scores:
    weights: Scores = counts * (K1 + 1) / (counts + K1 * (1 - B) + K1 * B / mean_length * lengths)
    return weights
