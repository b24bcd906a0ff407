"""Which vector belongs to which chunk, and in which file it lies.

Each vector has a slot, which is tied to a chunk's content hash. Writers hold the store's lock.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from indexer.catalog.database import Database, as_list
from indexer.catalog.filters import IN_LIST
from indexer.catalog.totals import LACKS_VECTOR, pending, watermark


class Segment(NamedTuple):
    """One file of vectors."""

    name: str
    model: str
    first: int
    rows: int
    width: int
    stamp: str
    checksum: int


class SlotTable:
    """The slots and segments of one model."""

    def __init__(self, catalog: Database, model: str) -> None:
        self.catalog = catalog
        self.model = model

    @property
    def table_stamp(self) -> str:
        """The stamp that LanceDB's table had when it last held the same vectors."""
        return str(self.catalog.get(f"table {self.model}", ""))

    @table_stamp.setter
    def table_stamp(self, stamp: str) -> None:
        self.catalog.set(f"table {self.model}", stamp)

    def segments(self) -> list[Segment]:
        rows = self.catalog.execute("SELECT * FROM segments WHERE model = ? ORDER BY first", self.model)
        return list(map(Segment._make, rows))

    def size(self) -> int:
        return sum(segment.rows for segment in self.segments())

    def pending(self) -> int:
        return pending(self.catalog, self.model)

    def next_pending(self, limit: int, start: int = 0) -> tuple[dict[str, tuple[str, str]], int]:
        """Return headings and texts without vectors by hash, from chunk `start` on, and the chunk at which to go on."""
        with self.catalog.transaction():
            rows = self.catalog.execute(
                f"""SELECT number, hash, heading, text FROM chunks c WHERE number >= ? AND {LACKS_VECTOR}
                    ORDER BY number LIMIT ?""",
                *(max(start, self._watermark()), self.model, limit),
            ).fetchall()
            end = rows[-1][0] + 1 if len(rows) == limit else self.catalog.next_chunk
        return {row[1]: row[2:] for row in rows}, end

    def wanted(self, hashes: Iterable[str]) -> set[str]:
        """Return those hashes that some chunk still has, and no slot yet."""
        query = f"SELECT DISTINCT hash FROM chunks c WHERE hash {IN_LIST} AND {LACKS_VECTOR}"
        return set(self.catalog.column(query, as_list(hashes), self.model))

    def shareable(self, files: Iterable[str]) -> set[str]:
        """Return the hashes of these files' chunks, but for those of memories that must not be shared."""
        query = f"""SELECT hash FROM memories m
                    CROSS JOIN chunks c ON c.number BETWEEN m.number AND m.number + m.chunks - 1
                    WHERE file {IN_LIST} AND sensitivity IN ('public', 'internal')"""
        return set(self.catalog.column(query, as_list(files)))

    def embedded(self, memories: Iterable[int]) -> set[int]:
        """Return those memories whose chunks all have vectors."""
        query = f"""SELECT number FROM memories m WHERE number {IN_LIST} AND (number + chunks <= ? OR NOT EXISTS (
            SELECT 1 FROM chunks c WHERE c.number BETWEEN m.number AND m.number + m.chunks - 1 AND {LACKS_VECTOR}))"""
        return set(self.catalog.column(query, as_list(memories), self._watermark(), self.model))

    def owners(self, slots: Iterable[int]) -> list[tuple[int, int, int]]:
        """Return (slot, chunk, memory) for each chunk that has one of these slots."""
        query = f"SELECT slot, number, memory FROM slots CROSS JOIN chunks USING (hash) WHERE slot {IN_LIST}"
        return self.catalog.execute(query, as_list(slots)).fetchall()

    def slots_of(self, memories: Iterable[int]) -> list[tuple[int, int, int]]:
        """Return (slot, chunk, memory) for each vector of these memories."""
        query = f"""SELECT slot, c.number, m.number FROM memories m
                    CROSS JOIN chunks c ON c.number BETWEEN m.number AND m.number + m.chunks - 1
                    CROSS JOIN slots ON slots.hash = c.hash AND model = ? WHERE m.number {IN_LIST}"""
        return self.catalog.execute(query, self.model, as_list(memories)).fetchall()

    def slots_of_chunks(self, chunks: Iterable[int]) -> list[tuple[int, int]]:
        """Return (slot, chunk) for each vector of these chunks."""
        query = f"SELECT slot, number FROM chunks CROSS JOIN slots USING (hash) WHERE number {IN_LIST} AND model = ?"
        return self.catalog.execute(query, as_list(chunks), self.model).fetchall()

    def slots_with(self, hashes: Iterable[str]) -> list[int]:
        query = f"SELECT slot FROM slots WHERE hash {IN_LIST} AND model = ?"
        return self.catalog.column(query, as_list(hashes), self.model)

    def hashes_between(self, first: int, last: int) -> list[str]:
        query = "SELECT hash FROM slots WHERE slot BETWEEN ? AND ? AND model = ? ORDER BY slot"
        return self.catalog.column(query, first, last, self.model)

    def advance(self) -> None:
        """Remember how far every chunk has its vector, so that counting what is pending stays quick."""
        query = f"SELECT number FROM chunks c WHERE number >= ? AND {LACKS_VECTOR} ORDER BY number LIMIT 1"
        first = self.catalog.value(query, self._watermark(), self.model)
        self.catalog.set(f"embedded {self.model}", first or self.catalog.next_chunk)

    def is_advanced(self) -> bool:
        return bool(self._watermark() >= self.catalog.next_chunk)

    def orphans(self) -> list[int]:
        query = "SELECT slot FROM slots WHERE model = ? AND NOT EXISTS (SELECT 1 FROM chunks WHERE hash = slots.hash)"
        return self.catalog.column(query, self.model)

    def note_pruning(self) -> None:
        self.catalog.set(f"pruned {self.model}", self.catalog.removed_chunks)

    def add_slots(self, hashes: Sequence[str]) -> range:
        first = (self.catalog.value("SELECT max(slot) FROM slots") or 0) + 1
        rows = ((first + at, self.model, each) for at, each in enumerate(hashes))
        self.catalog.execute_many("INSERT INTO slots VALUES (?, ?, ?)", rows)
        return range(first, first + len(hashes))

    def remove_slots(self, slots: Iterable[int]) -> None:
        self.catalog.execute(f"DELETE FROM slots WHERE slot {IN_LIST}", as_list(slots))

    def add_segment(self, segment: Segment) -> None:
        self.catalog.execute("INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?, ?)", *segment)

    def remove_segment(self, segment: Segment) -> None:
        self.catalog.execute("DELETE FROM segments WHERE name = ?", segment.name)

    def clear(self) -> None:
        """Make every chunk pending, until the table gives its vector back."""
        for table in ("slots", "segments"):
            self.catalog.execute(f"DELETE FROM {table} WHERE model = ?", self.model)
        self.catalog.set(f"embedded {self.model}", None)
        self.table_stamp = ""

    def _watermark(self) -> int:
        return watermark(self.catalog, self.model)


def segment_names(catalog: Database) -> set[str]:
    """Return those of every model."""
    return set(catalog.column("SELECT name FROM segments"))


def copy_views(source: Database, target: Database) -> None:
    """Give a rebuilt catalog the slots of the old one. They name content and not chunks, so they still hold."""
    for table, columns in (("slots", 3), ("segments", 7)):
        target.execute(f"DELETE FROM {table}")
        marks = ", ".join("?" * columns)
        target.execute_many(f"INSERT INTO {table} VALUES ({marks})", source.execute(f"SELECT * FROM {table}"))
    for key, value in source.execute("SELECT key, value FROM meta WHERE key LIKE 'table %'"):
        target.set(key, value)
