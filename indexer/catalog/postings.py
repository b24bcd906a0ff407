"""The BM25 index: for each term, the chunks that hold it and how often, as packed arrays in the catalog.

Rows are kept by block of chunk numbers, so a write touches a bounded number of bytes, and a deletion
really removes them. NumPy scores whole arrays at once, and needs no `LIMIT` to be quick.
"""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from indexer.catalog.database import Database, as_list
from indexer.errors import DamagedIndexError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_BLOCK_BITS = 14
_POSTING = struct.Struct("<IH")
_POSTING_TYPE = [("chunk", "<u4"), ("count", "<u2")]
_MAX_COUNT = 0xFFFF
# Two entries that no analyser yields. Every chunk has the first, with its length as the count,
# and the first chunk of every memory has the second.
LENGTHS, OPENINGS = " length", " opening"


class Postings(NamedTuple):
    chunks: NDArray[np.intp]
    """In ascending order."""
    counts: NDArray[np.uint16]


class Changes:
    """Gathers additions and removals, so that each row is written once in a transaction."""

    def __init__(self) -> None:
        self._added: defaultdict[int, defaultdict[str, list[bytes]]] = defaultdict(lambda: defaultdict(list))
        self._removed: defaultdict[tuple[int, str], list[int]] = defaultdict(list)

    def add(self, chunk: int, terms: Mapping[str, int], *, opens_memory: bool) -> None:
        block, once = self._added[chunk >> _BLOCK_BITS], _POSTING.pack(chunk, 1)
        for term, count in terms.items():
            block[term].append(once if count == 1 else _POSTING.pack(chunk, min(count, _MAX_COUNT)))
        block[LENGTHS].append(_POSTING.pack(chunk, min(sum(terms.values()), _MAX_COUNT)))
        if opens_memory:
            block[OPENINGS].append(once)

    def remove(self, chunk: int, terms: Iterable[str]) -> None:
        for term in (*terms, LENGTHS, OPENINGS):
            self._removed[chunk >> _BLOCK_BITS, term].append(chunk)

    def write(self, catalog: Database) -> None:
        for block, terms in self._added.items():
            catalog.execute_many(
                "INSERT INTO postings VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET data = CAST(data || ?3 AS BLOB)",
                ((block, term, b"".join(terms[term])) for term in sorted(terms)),
            )
        for (block, term), chunks in self._removed.items():
            data = catalog.value("SELECT data FROM postings WHERE block = ? AND term = ?", block, term) or b""
            gone = set(chunks)
            kept = b"".join(_POSTING.pack(*each) for each in _POSTING.iter_unpack(_whole(data)) if each[0] not in gone)
            if kept:
                catalog.execute("UPDATE postings SET data = ? WHERE block = ? AND term = ?", kept, block, term)
            else:
                catalog.execute("DELETE FROM postings WHERE block = ? AND term = ?", block, term)


def count_postings(catalog: Database, terms: Iterable[str]) -> dict[str, int]:
    """Return how many chunks hold each term, without reading which."""
    rows = catalog.execute(
        """SELECT term, sum(length(data)) FROM postings
           WHERE block IN (SELECT value FROM json_each(?)) AND term IN (SELECT value FROM json_each(?))
           GROUP BY term""",
        _blocks(catalog),
        as_list(terms),
    )
    return {term: size // _POSTING.size for term, size in rows}


def held_terms(catalog: Database, terms: Iterable[str]) -> list[str]:
    """Return those of the terms that any chunk holds. It ends at the first block that has one."""
    query = """SELECT value FROM json_each(?) wanted WHERE EXISTS (
                   SELECT 1 FROM postings WHERE block IN (SELECT value FROM json_each(?)) AND term = wanted.value)"""
    return catalog.column(query, as_list(terms), _blocks(catalog))


def read_postings(catalog: Database, term: str) -> Postings:
    import numpy as np

    query = "SELECT data FROM postings WHERE block IN (SELECT value FROM json_each(?)) AND term = ? ORDER BY block"
    packed = np.frombuffer(_whole(b"".join(catalog.column(query, _blocks(catalog), term))), _POSTING_TYPE)
    chunks = packed["chunk"].astype(np.intp)
    if len(chunks) and ((chunks[1:] <= chunks[:-1]).any() or chunks[-1] >= catalog.next_chunk):
        raise DamagedIndexError("the keyword index is damaged; run `recall reindex`")
    return Postings(chunks, packed["count"])


def _blocks(catalog: Database) -> str:
    return as_list(range((catalog.next_chunk >> _BLOCK_BITS) + 1))


def _whole(data: bytes) -> bytes:
    if len(data) % _POSTING.size:
        raise DamagedIndexError("the keyword index is damaged; run `recall reindex`")
    return data
