"""Changes to the catalog. Text and keywords change together, in the caller's transaction."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence

from indexer.catalog import files
from indexer.catalog.bm25 import Changes
from indexer.catalog.database import Database, as_list
from indexer.catalog.entries import COLUMNS, Entry, FileRow, chunk_terms
from indexer.catalog.filters import IN_LIST


class Writer:
    """Call `finish` before the transaction ends."""

    def __init__(self, catalog: Database) -> None:
        self._catalog = catalog
        self._postings = Changes()
        self._next = catalog.next_chunk
        self._removed = catalog.removed_chunks
        self.touched_ids: set[str] = set()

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

    def put(self, file: FileRow, *entries: Entry) -> int:
        """Add memories of distinct ids, and return how many took the place of one with their id in that file."""
        replaced = self.remove_earlier(file, (entry.ref for entry in entries))
        memories, chunks, labels, parts = (list[tuple[object, ...]]() for _ in range(4))
        for entry in entries:
            number, names = self._next, (entry.id, entry.ref, entry.content_hash)
            memories.append((number, len(entry.chunks), file.key, *names, entry.created, entry.record, *entry.columns))
            labels += [(*label, number) for label in entry.labels]
            parts += [(number, *part) for part in entry.parts]
            for chunk, terms in zip(entry.chunks, entry.terms, strict=True):
                chunks.append((self._next, number, *chunk))
                self._postings.add(self._next, terms, opens_memory=self._next == number)
                self._next += 1
            self.touched_ids.add(entry.id)
        self._insert(f"memories (number, chunks, file, id, ref, content_hash, created, record, {COLUMNS})", memories)
        self._insert("chunks", chunks)
        self._insert("labels", labels)
        self._insert("parts", parts)
        return replaced

    def _insert(self, table: str, rows: list[tuple[object, ...]]) -> None:
        if rows:
            self._catalog.execute_many(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)

    def remove_earlier(self, file: FileRow, refs: Iterable[str]) -> int:
        """Remove what the file used to hold under these refs."""
        query = f"SELECT number FROM memories INDEXED BY memories_ref WHERE ref {IN_LIST} AND file = ?"
        return self.remove(self._catalog.column(query, as_list(refs), file.key))

    def take_back(self, named: Iterable[str]) -> int:
        """Remove the memories that have a part with one of these refs or hashes, until their files are read again."""
        query = """WITH named AS (SELECT value FROM json_each(?))
                   SELECT DISTINCT memory FROM parts WHERE ref IN named OR content_hash IN named"""
        for number in (numbers := self._catalog.column(query, as_list(named))):
            self.put_file(files.holding(self._catalog, number)._replace(complete=False))
        return self.remove(numbers)

    def remove(self, numbers: Sequence[int]) -> int:
        catalog = self._catalog
        for number in numbers:
            query = "DELETE FROM memories WHERE number = ? RETURNING chunks, id"
            for count, memory_id in catalog.execute(query, number).fetchall():
                query = "DELETE FROM chunks WHERE number BETWEEN ? AND ? RETURNING number, heading, keywords, text"
                for chunk, *texts in catalog.execute(query, number, number + count - 1).fetchall():
                    self._postings.remove(chunk, chunk_terms(*texts))
                for table in ("labels", "overrides", "parts"):
                    catalog.execute(f"DELETE FROM {table} WHERE memory = ?", number)
                self.touched_ids.add(memory_id)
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
        self._catalog.execute(
            f"""UPDATE memories SET is_copy = place > 1 FROM (
                    SELECT m.number, row_number() OVER (
                        PARTITION BY m.id, m.content_hash
                        ORDER BY m.status = 'active', m.sensitivity IN ('public', 'internal'),
                                 NOT f.own, f.path NOT LIKE '%.md', f.path, m.number) AS place
                    FROM memories m INDEXED BY memories_id CROSS JOIN files f ON f.key = m.file
                    WHERE m.id IN (SELECT id FROM memories WHERE id {IN_LIST}
                                   GROUP BY id HAVING count(*) > 1 OR max(is_copy))
                ) AS ranked WHERE memories.number = ranked.number AND is_copy != (place > 1)""",
            as_list(self.touched_ids),
        )
