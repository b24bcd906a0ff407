"""Fills a large store with the rows that indexing its logs would write, at a small part of the cost.

Nothing is redacted, a chunk's terms are the sum of its sentences', which are counted once, and SQLite builds its
indexes at the end. A test holds the result to a real index.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from eval.bench.corpus import LINES_IN_LOG, Piece, Text, write_log
from indexer.catalog import bm25
from indexer.catalog.database import Database
from indexer.catalog.entries import FileRow
from indexer.catalog.writer import Writer
from indexer.embedding.base import Embedder, Passage
from indexer.memory import digest, format_time
from indexer.pipeline.repair import open_catalog
from indexer.pipeline.scan import file_key, scan
from indexer.pipeline.vectorise import VectorStore
from indexer.store.layout import Layout
from indexer.store.store import Store
from indexer.text.analysis import count_terms

_MEMORY = """INSERT INTO memories (number, file, id, ref, content_hash, version, created, record,
                                   chunks, status, category, pinned, position, sensitivity)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, 1, 'active', 'note', 0, 0, 'internal')"""


def add_pieces(folder: Path, text: Text, pieces: Iterator[Piece], embedder: Embedder) -> None:
    """Add recombined pieces, as logs in its source `notes`, to a store that is up to date and not in use."""
    store = Store(Layout.at(folder / ".recall"))
    catalog, postings = open_catalog(store, []), _Postings(text)
    vectors, group = VectorStore(store, catalog, embedder.fingerprint), bm25.BLOCK_CHUNKS * bm25.GROUP_BLOCKS
    with _unindexed(catalog):
        while block := list(islice(pieces, bm25.BLOCK_CHUNKS - catalog.next_chunk % bm25.BLOCK_CHUNKS)):
            hashes = [digest("", piece.text) for piece in block]
            rows = embedder.embed_passages([Passage("", piece.text) for piece in block]).vectors
            vectors.table.append(hashes, rows)
            with catalog.transaction(write=True):
                for at in range(0, len(block), LINES_IN_LOG):
                    _add_log(store, catalog, block[at : at + LINES_IN_LOG], hashes[at : at + LINES_IN_LOG])
                postings.add(block)
                if catalog.next_chunk % group == 0:
                    postings.write(catalog, group)
                vectors.view.add(hashes, rows)
                vectors.view.table_stamp = vectors.table.stamp()
            vectors.compact()
        with catalog.transaction(write=True):
            postings.write(catalog, bm25.BLOCK_CHUNKS)
            catalog.set(f"embedded {embedder.fingerprint}", catalog.next_chunk)
            for log in scan(store, catalog).changed:
                name = store.layout.name_of(log.path)
                Writer(catalog).put_file(FileRow(log.key, "notes", False, name, log.stamp, complete=True))


@contextmanager
def _unindexed(catalog: Database) -> Iterator[None]:
    """Do without a journal, and without the indexes into which each row would go at a random place."""
    query = "SELECT name, sql FROM sqlite_schema WHERE type = 'index' AND tbl_name IN ('memories', 'chunks', 'slots')"
    indexes = catalog.execute(f"{query} AND sql NOT LIKE '%WHERE%'").fetchall()
    for setting in ("journal_mode = OFF", "synchronous = OFF", "temp_store = FILE"):
        catalog.execute(f"PRAGMA {setting}")
    for name, _ in indexes:
        catalog.execute(f"DROP INDEX {name}")
    yield
    for _, creation in indexes:
        catalog.execute(creation)
    catalog.execute("PRAGMA journal_mode = WAL")


def _add_log(store: Store, catalog: Database, pieces: list[Piece], hashes: list[str]) -> None:
    name = store.layout.name_of(str(write_log(pieces, store.layout.project / "notes")))
    key, first, rules = file_key(name), catalog.next_chunk, store.redactor.stamp
    memories, chunks = [], []
    for line, (piece, chunk_hash) in enumerate(zip(pieces, hashes, strict=True), 1):
        number = first + line - 1
        tags, place = f'"tags":["{piece.tags[0]}"],' if piece.tags else "", f'"line":{line},' if line > 1 else ""
        record = (
            f'{{"id":"{piece.id}",{tags}"created":"{format_time(piece.created)}","date_source":"field",'
            f'"redaction":"{rules}","path":"{name}",{place}"verbatim":false}}'
        )
        names = (piece.id, digest(key, piece.id)[:16], digest(piece.text), digest(record, piece.text, "0")[:16])
        memories.append((number, key, *names, piece.created.timestamp(), record))
        chunks.append((number, number, chunk_hash, line, " ".join(piece.tags), piece.text))
        for tag in piece.tags:
            catalog.execute("INSERT INTO labels VALUES ('tag', ?, ?)", tag, number)
    catalog.execute_many(_MEMORY, memories)
    catalog.execute_many("INSERT INTO chunks VALUES (?, ?, ?, ?, '', ?, ?)", chunks)
    catalog.next_chunk += len(pieces)


class _Postings:
    """Those of the newest chunks: the product of which sentences each chunk has, and which terms each sentence has."""

    def __init__(self, text: Text) -> None:
        self._terms: dict[str, int] = {}
        self._sentences = [self._numbers(list(count_terms(each).elements())) for each, _ in text.stripped]
        self._drawn: list[Sequence[int]] = []
        self._words: list[Sequence[str]] = []

    def add(self, pieces: list[Piece]) -> None:
        self._drawn += [piece.sentences for piece in pieces]
        self._words += [(*piece.made_up, *piece.tags) for piece in pieces]  # Each of these is its own term.

    def write(self, catalog: Database, span: int) -> None:
        """Write them as one block for each `span` of chunk numbers, and forget them."""
        real, end = dict(self._terms), catalog.next_chunk
        words = list(map(self._numbers, self._words))
        terms, first = list(self._terms), end - len(words)
        counts = _counted(self._drawn, len(self._sentences)) @ _counted(self._sentences, len(terms))
        counts += _counted(words, len(terms))
        for start, stop in pairwise(sorted({first, *range(first - first % span + span, end, span), end})):
            some = counts[start - first : stop - first]
            lengths = some @ np.ones((len(terms), 1), np.uint16)
            columns = sparse.hstack([some.tocsc(), *map(sparse.csc_array, (lengths, np.ones_like(lengths)))], "csc")
            block, postings = (
                start // span * span // bm25.BLOCK_CHUNKS,
                bm25.Postings(columns.indices + start, columns.data),
            )
            bm25.append(catalog, block, [*terms, bm25.LENGTHS, bm25.OPENINGS], np.diff(columns.indptr), postings)
        self._terms, self._drawn, self._words = real, [], []

    def _numbers(self, terms: Sequence[str]) -> list[int]:
        return [self._terms.setdefault(term, len(self._terms)) for term in terms]


def _counted(rows: Sequence[Sequence[int]], width: int) -> Any:
    """Return a sparse matrix of how often each row holds each number."""
    numbers, bounds = np.fromiter(chain.from_iterable(rows), np.int32), np.cumsum([0, *map(len, rows)], dtype=np.int32)
    matrix = sparse.csr_array((np.ones(len(numbers), np.uint16), numbers, bounds), (len(rows), width))
    matrix.sum_duplicates()
    return matrix
