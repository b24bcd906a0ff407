"""The files of the vector view. Each is written once and never changed.

A plain one holds slot numbers and then float32 rows. A packed one holds the arrays of `Packed`.
"""

import math
import mmap
import os
import re
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.catalog.slots import Segment
from indexer.durable import stamp, write_atomically
from indexer.embedding.base import Vectors
from indexer.scores import Indices
from indexer.vectors.packed import Packed

_NAME = re.compile(r"[0-9a-f]{16}\.vec8?")
_PLAIN, _PACKED = ".vec", ".vec8"


class Rows(NamedTuple):
    slots: NDArray[np.int64]
    """In ascending order."""
    vectors: Vectors

    @staticmethod
    def shapes(rows: int, width: int) -> list[tuple[str, tuple[int, ...]]]:
        return [("<i8", (rows,)), ("<f4", (rows, width))]

    def only(self, kept: NDArray[np.bool_]) -> "Rows":
        return Rows(self.slots[kept], self.vectors[kept])


class UnusableSegmentError(Exception):
    """The file is damaged, or a writer has replaced it since the reader's snapshot began."""


def is_packed(segment: Segment) -> bool:
    return segment.name.endswith(_PACKED)


def write_segment(folder: Path, model: str, arrays: Rows | Packed) -> Segment:
    rows, width = (arrays.vectors if isinstance(arrays, Rows) else arrays.differences).shape
    kinds = [kind for kind, _ in arrays.shapes(rows, width)]
    content = b"".join(np.ascontiguousarray(array, kind).data for array, kind in zip(arrays, kinds, strict=True))
    path = folder / (os.urandom(8).hex() + (_PLAIN if isinstance(arrays, Rows) else _PACKED))
    write_atomically(path, content)
    return Segment(path.name, model, int(arrays.slots[0]), rows, width, stamp(path), zlib.crc32(content))


class OpenSegment:
    """A mapped file, which stays readable after a writer has deleted it."""

    def __init__(self, folder: Path, segment: Segment, *, verify: bool = False) -> None:
        """A file whose size and time are as recorded is trusted. Any other has to match its checksum."""
        self._path = folder / segment.name
        try:
            if not _NAME.fullmatch(segment.name):
                raise ValueError(segment.name)
            with self._path.open("rb") as file:
                content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if (verify or stamp(self._path) != segment.stamp) and zlib.crc32(content) != segment.checksum:
                raise ValueError(segment.checksum)
            self.arrays = _arrays(content, segment)
            self.slots = self.arrays.slots
            # A power cut can zero a file and leave its time.
            if self.slots[0] != segment.first or not self.arrays[-1][-1].any():
                raise ValueError(segment.first)
        except (OSError, ValueError) as error:
            raise UnusableSegmentError(segment.name) from error
        self._rows_start = len(content) - self.slots.nbytes - segment.rows * segment.width

    def all_vectors(self) -> Vectors:
        arrays = self.arrays
        return arrays.vectors if isinstance(arrays, Rows) else arrays.widen(arrays.differences, slice(None))

    def vectors_at(self, places: Indices) -> Vectors:
        arrays = self.arrays
        if isinstance(arrays, Rows):
            return arrays.vectors[places]
        try:
            return arrays.widen(self._read_rows(places, len(arrays.centre)), places)
        except FileNotFoundError:
            return arrays.widen(arrays.differences[places], places)
        except (OSError, ValueError) as error:
            raise UnusableSegmentError(self._path.name) from error

    def _read_rows(self, places: Indices, width: int) -> NDArray[np.int8]:
        """Touching one mapped row would make its hundred neighbours resident too."""
        rows = []
        with open(self._path, "rb", buffering=0) as file:
            for offset in (self._rows_start + places * width).tolist():
                file.seek(offset)
                rows.append(file.read(width))
        return np.frombuffer(b"".join(rows), np.int8).reshape(len(places), width)


def _arrays(content: mmap.mmap, segment: Segment) -> Rows | Packed:
    kind = Packed if is_packed(segment) else Rows
    arrays: list[NDArray[Any]] = []
    offset = 0
    for dtype, shape in kind.shapes(segment.rows, segment.width):
        arrays.append(np.frombuffer(content, dtype, math.prod(shape), offset).reshape(shape))
        offset += arrays[-1].nbytes
    if offset != len(content):
        raise ValueError(offset)
    return kind(*arrays)
