"""Changes to the catalog. Text and keywords change together, in the caller's transaction."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import accumulate

from indexer.catalog.bm25 import Changes
from indexer.catalog.database import Database, as_list
from indexer.catalog.entries import Entry, FileRow, chunk_terms, record_of, ref_of
from indexer.memory import Memory, text_hash
from indexer.text.headings import wikilinks_to


class Writer:
    """Call `finish` before the transaction ends."""

    def __init__(self, catalog: Database) -> None:
        self._catalog = catalog
        self._postings = Changes()
        self._next = catalog.next_chunk
        self._touched: set[tuple[str, str]] = set()
        self._removed = catalog.removed_chunks

    @property
    def touched_ids(self) -> set[str]:
        return {memory_id for memory_id, _ in self._touched}

    def put_file(self, file: FileRow) -> None:
        self._catalog.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", *file)

    def remove_file(self, key: str) -> int:
        self._catalog.execute("DELETE FROM files WHERE key = ?", key)
        return self.keep_only(key, ())

    def keep_only(self, key: str, refs: Sequence[int]) -> int:
        """Remove a file's memories other than these."""
        kept = array("Q", sorted(refs))

        def is_kept(ref: int) -> bool:
            at = bisect_left(kept, ref)
            return at < len(kept) and kept[at] == ref

        rows = self._catalog.execute("SELECT number, ref FROM memories WHERE file = ?", key)
        return self.remove([number for number, ref in rows if not is_kept(int(ref, 16))])

    def put(self, file: FileRow, entry: Entry) -> bool:
        """Add a memory. Returns whether it took the place of one with its id in that file."""
        catalog, memory, chunks = self._catalog, entry.memory, entry.chunks
        replaced = self.remove_earlier(file, entry)
        number = self._next
        self._next += len(chunks)
        catalog.execute(
            "INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?, ?, 0, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(number, len(chunks), file.key, memory.id, entry.ref, entry.content_hash, entry.version),
            *(memory.status, memory.category.casefold()),
            *map(_seconds, (memory.created, memory.last_seen, memory.valid_until)),
            *(memory.pinned, memory.key, entry.thread, entry.position, memory.author, memory.sensitivity),
            *(entry.record or record_of(memory), None if memory.text == chunks[0].text else memory.text),
        )
        if labels := [(kind, value, number) for kind, value in _labels(memory, own=file.own)]:
            catalog.execute_many("INSERT OR IGNORE INTO labels VALUES (?, ?, ?)", labels)
        for part in entry.parts:
            names = (part.id, ref_of(file, part.id), part.content_hash)
            catalog.execute("INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?)", number, *names, record_of(part), part.text)
        for at, (chunk, terms) in enumerate(zip(chunks, entry.terms, strict=True)):
            row = (number + at, number, chunk.hash, chunk.line, chunk.heading, "" if at else entry.keywords)
            catalog.execute("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?)", *row, chunk.text)
            self._postings.add(number + at, terms, opens_memory=at == 0)
        self._touched.add((memory.id, entry.content_hash))
        return replaced > 0

    def remove_earlier(self, file: FileRow, entry: Entry) -> int:
        """Remove what the file used to hold under this entry's id."""
        query = "SELECT number FROM memories INDEXED BY memories_ref WHERE ref = ? AND file = ?"
        return self.remove(self._catalog.column(query, entry.ref, file.key))

    def take_back(self, named: Iterable[str]) -> int:
        """Remove the memories that have a part with one of these refs or hashes, until their files are read again."""
        query = """WITH named AS (SELECT value FROM json_each(?))
                   SELECT DISTINCT memory FROM parts WHERE ref IN named OR content_hash IN named"""
        numbers = self._catalog.column(query, as_list(named))
        for number in numbers:
            query = "UPDATE files SET complete = 0 WHERE key = (SELECT file FROM memories WHERE number = ?)"
            self._catalog.execute(query, number)
        return self.remove(numbers)

    def remove(self, numbers: Sequence[int]) -> int:
        catalog = self._catalog
        for number in numbers:
            query = "DELETE FROM memories WHERE number = ? RETURNING chunks, id, content_hash"
            for count, memory_id, content_hash in catalog.execute(query, number).fetchall():
                query = "DELETE FROM chunks WHERE number BETWEEN ? AND ? RETURNING number, heading, keywords, text"
                for chunk, *texts in catalog.execute(query, number, number + count - 1).fetchall():
                    self._postings.remove(chunk, chunk_terms(*texts))
                catalog.execute("DELETE FROM labels WHERE memory = ?", number)
                catalog.execute("DELETE FROM overrides WHERE memory = ?", number)
                catalog.execute("DELETE FROM parts WHERE memory = ?", number)
                self._touched.add((memory_id, content_hash))
                self._removed += count
        return len(numbers)

    def finish(self) -> None:
        self._postings.write(self._catalog)
        self._catalog.next_chunk, self._catalog.removed_chunks = self._next, self._removed
        self._mark_copies()

    def _mark_copies(self) -> None:
        """Of memories with one id and one text, one stands for all.

        A hidden one comes first, or an old export would revive it; then a private one, or another branch's file
        would show it to agents; then Recall's own; then a note.
        """
        for twins in self._touched:
            rows = self._catalog.execute(
                """SELECT m.number, m.is_copy FROM memories m INDEXED BY memories_id JOIN files f ON f.key = m.file
                   WHERE m.id = ? AND m.content_hash = ?
                   ORDER BY m.status = 'active', m.sensitivity IN ('public', 'internal'),
                            NOT f.own, f.path NOT LIKE '%.md', f.path""",
                *twins,
            ).fetchall()
            for place, (number, is_copy) in enumerate(rows):
                if is_copy != (place > 0):
                    self._catalog.execute("UPDATE memories SET is_copy = ? WHERE number = ?", place > 0, number)


def _seconds(time: datetime | None) -> float | None:
    return time.timestamp() if time else None


def _labels(memory: Memory, *, own: bool) -> list[tuple[str, str]]:
    return [
        # What is tagged garden/fruit is also tagged garden.
        *(("tag", tag) for each in memory.tags for tag in accumulate(each.casefold().split("/"), "{}/{}".format)),
        *(("name", link) for link in (() if own else wikilinks_to(memory))),
        *(("file", file.replace("\\", "/").removeprefix("./")) for file in memory.files),
        *(("alias", name.casefold()) for name in (*memory.aliases, memory.title) if memory.aliases and name),
        *(("link", link.to) for link in memory.links),
        *(("supersedes", target) for target in memory.supersedes),
        *([("thread", memory.thread)] if memory.thread else []),
        *([("text hash", text_hash(memory))] if memory.address_hashes else []),
    ]
