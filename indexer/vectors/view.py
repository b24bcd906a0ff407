"""One model's vectors as searches read them, without importing LanceDB.

Each vector has a slot, which the catalog ties to a chunk's content hash. Writers hold the store's lock.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from indexer.catalog.database import Database, as_list
from indexer.catalog.totals import LACKS_VECTOR, pending, watermark
from indexer.embedding.base import Passage, Vectors
from indexer.vectors.segments import Rows, Segment, UnusableSegmentError, map_segment, write_segment

# Merging stops here, which bounds the memory and the time under the lock that one merge takes.
_MAX_SEGMENT_ROWS = 16_384
_IN = "IN (SELECT value FROM json_each(?))"


class VectorView:
    def __init__(self, catalog: Database, index: Path, model: str) -> None:
        self.catalog = catalog
        self.model = model
        self.folder = index / "vectors"

    def segments(self) -> list[Segment]:
        rows = self.catalog.execute("SELECT * FROM segments WHERE model = ? ORDER BY first", self.model)
        return list(map(Segment._make, rows))

    def size(self) -> int:
        return sum(segment.rows for segment in self.segments())

    def pending(self) -> int:
        return pending(self.catalog, self.model)

    def next_pending(self, limit: int, start: int = 0) -> tuple[dict[str, Passage], int]:
        """Passages without vectors by hash, from chunk `start` on, and the chunk at which to go on."""
        with self.catalog.transaction():
            rows = self.catalog.execute(
                f"""SELECT number, hash, heading, text FROM chunks c WHERE number >= ? AND {LACKS_VECTOR}
                    ORDER BY number LIMIT ?""",
                *(max(start, self._watermark()), self.model, limit),
            ).fetchall()
            end = rows[-1][0] + 1 if len(rows) == limit else self.catalog.get("next", 1)
        return {row[1]: Passage(*row[2:]) for row in rows}, end

    def wanted(self, hashes: Iterable[str]) -> set[str]:
        """Those hashes that some chunk still has, and no slot yet."""
        query = f"SELECT DISTINCT hash FROM chunks c WHERE hash {_IN} AND {LACKS_VECTOR}"
        return set(self.catalog.column(query, as_list(hashes), self.model))

    def embedded(self, memories: Iterable[int]) -> set[int]:
        """Those memories whose chunks all have vectors."""
        query = f"""SELECT m.number FROM memories m WHERE m.number {_IN} AND (m.number + m.chunks <= ? OR NOT EXISTS (
            SELECT 1 FROM chunks c WHERE c.number BETWEEN m.number AND m.number + m.chunks - 1 AND {LACKS_VECTOR}))"""
        return set(self.catalog.column(query, as_list(memories), self._watermark(), self.model))

    def owners(self, slots: Iterable[int]) -> list[tuple[int, int, int]]:
        """(Slot, chunk, memory) for each chunk that has one of these slots."""
        query = f"SELECT slot, number, memory FROM slots CROSS JOIN chunks USING (hash) WHERE slot {_IN}"
        return self.catalog.execute(query, as_list(slots)).fetchall()

    def slots_of(self, memories: Iterable[int]) -> list[tuple[int, int, int]]:
        """(Slot, chunk, memory) for each vector of these memories."""
        query = f"""SELECT slot, c.number, m.number FROM memories m
                    CROSS JOIN chunks c ON c.number BETWEEN m.number AND m.number + m.chunks - 1
                    CROSS JOIN slots ON slots.hash = c.hash AND model = ? WHERE m.number {_IN}"""
        return self.catalog.execute(query, self.model, as_list(memories)).fetchall()

    def slots_of_chunks(self, chunks: Iterable[int]) -> list[tuple[int, int]]:
        """(Slot, chunk) for each vector of these chunks."""
        query = f"SELECT slot, number FROM chunks CROSS JOIN slots USING (hash) WHERE number {_IN} AND model = ?"
        return self.catalog.execute(query, as_list(chunks), self.model).fetchall()

    def slots_with(self, hashes: Iterable[str]) -> list[int]:
        return self.catalog.column(
            f"SELECT slot FROM slots WHERE hash {_IN} AND model = ?", as_list(hashes), self.model
        )

    def batches(self) -> Iterator[tuple[list[str], Vectors]]:
        """Every vector with its hash."""
        query = "SELECT hash FROM slots WHERE slot BETWEEN ? AND ? AND model = ? ORDER BY slot"
        for segment in self.segments():
            slots, vectors = map_segment(self.folder, segment)
            yield self.catalog.column(query, int(slots[0]), int(slots[-1]), self.model), vectors

    def add(self, hashes: Sequence[str], vectors: Vectors) -> None:
        """Small segments at the end are merged in, so that there are only logarithmically many."""
        first = (self.catalog.value("SELECT max(slot) FROM slots") or 0) + 1
        slots = np.arange(first, first + len(hashes))
        rows = ((first + at, self.model, each) for at, each in enumerate(hashes))
        self.catalog.execute_many("INSERT INTO slots VALUES (?, ?, ?)", rows)
        parts, size = [Rows(slots, vectors)], len(hashes)
        for segment in reversed(self.segments()):
            if segment.rows > 2 * size or segment.rows + size > _MAX_SEGMENT_ROWS:
                break
            parts.insert(0, map_segment(self.folder, segment))
            size += segment.rows
            self._unlist(segment)
        self._list(Rows(*map(np.concatenate, zip(*parts, strict=True))))

    def advance(self) -> None:
        """Remember how far every chunk has its vector, so that counting what is pending stays quick."""
        query = f"SELECT number FROM chunks c WHERE number >= ? AND {LACKS_VECTOR} ORDER BY number LIMIT 1"
        first = self.catalog.value(query, self._watermark(), self.model)
        self.catalog.set(f"embedded {self.model}", first or self.catalog.get("next", 1))

    def is_advanced(self) -> bool:
        return bool(self._watermark() >= self.catalog.get("next", 1))

    def orphans(self) -> list[int]:
        query = "SELECT slot FROM slots WHERE model = ? AND NOT EXISTS (SELECT 1 FROM chunks WHERE hash = slots.hash)"
        return self.catalog.column(query, self.model)

    def remove(self, slots: Sequence[int]) -> None:
        self.catalog.execute(f"DELETE FROM slots WHERE slot {_IN}", as_list(slots))
        for segment in self.segments():
            rows = map_segment(self.folder, segment)
            kept: NDArray[np.bool_] = ~np.isin(rows.slots, slots)
            if not kept.all():
                self._unlist(segment)
                if kept.any():
                    self._list(Rows(rows.slots[kept], rows.vectors[kept]))

    def is_sound(self, *, verify: bool = False) -> bool:
        try:
            for segment in self.segments():
                map_segment(self.folder, segment, verify=verify)
        except UnusableSegmentError:
            return False
        return True

    def clear(self) -> None:
        """Every chunk becomes pending, until the table gives its vector back."""
        for table in ("slots", "segments"):
            self.catalog.execute(f"DELETE FROM {table} WHERE model = ?", self.model)
        self.catalog.set(f"embedded {self.model}", None)
        self.catalog.set(f"table {self.model}", None)

    def sweep(self) -> None:
        """Delete the files that the catalog no longer lists. Call it after the commit."""
        listed = set(self.catalog.column("SELECT name FROM segments"))
        for file in self.folder.glob("*.vec*"):
            if file.name not in listed:
                with suppress(OSError):
                    file.unlink()

    def _watermark(self) -> int:
        return watermark(self.catalog, self.model)

    def _list(self, rows: Rows) -> None:
        segment = write_segment(self.folder, self.model, rows)
        self.catalog.execute("INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?, ?)", *segment)

    def _unlist(self, segment: Segment) -> None:
        self.catalog.execute("DELETE FROM segments WHERE name = ?", segment.name)


def copy_views(source: Database, target: Database) -> None:
    """Slots name content and not chunks, so a rebuilt catalog can take them over as they are."""
    for table, columns in (("slots", 3), ("segments", 7)):
        target.execute(f"DELETE FROM {table}")
        marks = ", ".join("?" * columns)
        target.execute_many(f"INSERT INTO {table} VALUES ({marks})", source.execute(f"SELECT * FROM {table}"))
    for key, value in source.execute("SELECT key, value FROM meta WHERE key LIKE 'table %'"):
        target.set(key, value)
