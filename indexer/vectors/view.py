"""One model's vectors as searches read them, without importing LanceDB. Writers hold the store's lock."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from indexer.catalog.database import Database
from indexer.catalog.slots import Segment, SlotTable, segment_names
from indexer.durable import delete
from indexer.embedding.base import Vectors
from indexer.vectors.packed import Packed, pack
from indexer.vectors.segments import OpenSegment, Rows, UnusableSegmentError, is_packed, write_segment

EXACT_ROWS = 50_000
"""Up to this size a view keeps float32, and a search scores every vector exactly."""
# Merging stops here, which bounds the memory and the time under the lock that one merge takes.
_MAX_SEGMENT_ROWS = 20_000


class VectorView(SlotTable):
    """The catalog's slots, with the files that hold their vectors."""

    def __init__(self, catalog: Database, index: Path, model: str) -> None:
        super().__init__(catalog, model)
        self.folder = index / "vectors"

    def batches(self) -> Iterator[tuple[list[str], Vectors]]:
        """Yield every vector with its hash."""
        for segment in self.segments():
            opened = OpenSegment(self.folder, segment)
            yield self.hashes_between(int(opened.slots[0]), int(opened.slots[-1])), opened.all_vectors()

    def add(self, hashes: Sequence[str], vectors: Vectors) -> None:
        """Small segments at the end are merged in, so that there are only logarithmically many."""
        parts, size = [Rows(np.array(self.add_slots(hashes), np.int64), vectors)], len(hashes)
        for segment in reversed(self.segments()):
            if is_packed(segment) or segment.rows > 2 * size or segment.rows + size > _MAX_SEGMENT_ROWS:
                break
            opened = OpenSegment(self.folder, segment)
            parts.insert(0, Rows(opened.slots, opened.all_vectors()))
            size += segment.rows
            self.remove_segment(segment)
        self._write(Rows(*map(np.concatenate, zip(*parts, strict=True))))

    def next_to_pack(self) -> Segment | None:
        """Return a plain segment of a large view that no merge can reach any more, if there is one."""
        segments = self.segments()
        if (from_here := sum(segment.rows for segment in segments)) > EXACT_ROWS:
            for segment in segments:
                if not is_packed(segment) and from_here > _MAX_SEGMENT_ROWS:
                    return segment
                from_here -= segment.rows
        return None

    def pack(self, segment: Segment) -> None:
        opened = OpenSegment(self.folder, segment)
        self.remove_segment(segment)
        self._write(pack(opened.slots, opened.all_vectors()))

    def remove(self, slots: Sequence[int]) -> None:
        self.remove_slots(slots)
        for segment in self.segments():
            arrays = OpenSegment(self.folder, segment).arrays
            if not (kept := ~np.isin(arrays.slots, slots)).all():
                self.remove_segment(segment)
                if kept.any():
                    self._write(arrays.only(kept))

    def is_sound(self, *, verify: bool = False) -> bool:
        try:
            for segment in self.segments():
                OpenSegment(self.folder, segment, verify=verify)
        except UnusableSegmentError:
            return False
        return True

    def sweep(self, *, strictly: bool = False) -> None:
        """Delete the files that the catalog no longer lists. Call it after the commit.

        Windows keeps a file that a search has mapped. That is an error only if its bytes must go.
        """
        listed = segment_names(self.catalog)
        for file in (each for each in self.folder.glob("*.vec*") if each.name not in listed):
            if strictly:
                delete(file)
            else:
                with suppress(OSError):
                    file.unlink()

    def _write(self, arrays: Rows | Packed) -> None:
        self.add_segment(write_segment(self.folder, self.model, arrays))
