"""The files of the vector view, plain or packed. Each is written once and never changed.

Each vector is kept as its difference from the segment's mean, since a model's vectors share much of their
length. The difference is stored as int8, to be read for the few rows that need a true score, and as the
signs of a rotation of it, which is all that a scan touches.

A plain one holds slot numbers and then float32 rows. A packed one holds the arrays of `Packed`.
"""

import hashlib
import math
import mmap
import os
import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.catalog.slots import Segment
from indexer.durable import stamp, write_atomically
from indexer.embedding.base import Vectors
from indexer.scores import Indices, Scores

_WORD_BITS = 64
_RANGE = 127
_ROTATIONS = 2
_BLOCK_ROWS = 2048
# One search reads rows less often than this.
_READS_BEFORE_MAPPING = 16

_NAME = re.compile(r"[0-9a-f]{16}\.vec8?")
_PLAIN, _PACKED = ".vec", ".vec8"


class Packed(NamedTuple):
    """The arrays, in the order in which a file holds them."""

    codes: NDArray[np.uint64]
    """A row for each 64 dimensions and a column for each vector, so that a scan works on long arrays."""
    centre: Vectors
    lengths: Scores
    """Of each difference."""
    steps: Scores
    differences: NDArray[np.int8]
    slots: NDArray[np.int64]

    @staticmethod
    def shapes(rows: int, width: int) -> list[tuple[str, tuple[int, ...]]]:
        words = -(-width // _WORD_BITS)
        floats = [("<f4", (size,)) for size in (width, rows, rows)]
        return [("<u8", (words, rows)), *floats, ("i1", (rows, width)), ("<i8", (rows,))]

    def only(self, kept: NDArray[np.bool_]) -> "Packed":
        codes, centre, lengths, steps, differences, slots = self
        return Packed(codes[:, kept], centre, lengths[kept], steps[kept], differences[kept], slots[kept])


def pack(slots: NDArray[np.int64], vectors: Vectors) -> Packed:
    centre = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    blocks = []
    for start in range(0, len(vectors), _BLOCK_ROWS):
        block = vectors[start : start + _BLOCK_ROWS] - centre
        steps = np.abs(block).max(axis=1).clip(1e-12) / _RANGE
        rounded = np.rint(block / steps[:, None]).astype(np.int8)
        blocks.append((_signs(block), np.linalg.norm(block, axis=1), steps, rounded))
    codes, lengths, steps, differences = map(np.concatenate, zip(*blocks, strict=True))
    return Packed(codes.T, centre, lengths, steps, differences, slots)


def estimate(parts: Sequence[tuple[Packed, Scores]], query: Vectors) -> None:
    """Estimate each unit vector's dot product with the query, into the array beside its part.

    The share of signs in which two differences disagree is about their angle over pi. With their lengths
    that gives the distance, and from the distance follows the product.
    """
    offsets = query - np.array([part.centre for part, _ in parts])
    squared = float(query @ query)
    for (part, scores), code, offset in zip(parts, _signs(offsets), np.vecdot(offsets, offsets).tolist(), strict=True):
        disagreeing = np.bitwise_count(part.codes ^ code[:, None]).sum(axis=0, dtype=np.uint16)
        reach = np.pi * offset**0.5
        np.multiply(disagreeing, np.float32(-reach / len(query)), out=scores)
        scores += reach / 2
        scores -= part.lengths / 2
        scores *= part.lengths
        scores += (1 + squared - offset) / 2


def _signs(vectors: Vectors) -> NDArray[np.uint64]:
    """Return the signs of the vectors after a rotation, which makes each bit say as much as any other.

    Fixed sign flips and a Hartley transform make a rotation for any width, with no matrix to store.
    """
    width = vectors.shape[1]
    noise = np.frombuffer(hashlib.shake_128(b"recall").digest(_ROTATIONS * width), np.int8)
    for flips in np.sign(noise | 1).reshape(_ROTATIONS, width):
        spectrum: NDArray[np.complex64] = np.fft.fft(vectors * flips).astype(np.complex64, copy=False)
        vectors = spectrum.real - spectrum.imag
    bits = np.zeros((len(vectors), width + -width % _WORD_BITS), np.bool_)
    bits[:, :width] = vectors > 0
    return np.packbits(bits, axis=1).view("<u8")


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

    def __init__(self, folder: Path, segment: Segment, *, verify: bool = False, may_stay: bool = False) -> None:
        """Map the file. One whose size and time are as recorded is trusted, and any other must match its checksum.

        With `may_stay`, its packed rows stay in memory if they are read again and again.
        """
        self._reads_left = _READS_BEFORE_MAPPING if may_stay else math.inf
        path = folder / segment.name
        try:
            if not _NAME.fullmatch(segment.name):
                raise ValueError(segment.name)
            with path.open("rb") as file:
                content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if (verify or stamp(path) != segment.stamp) and zlib.crc32(content) != segment.checksum:
                raise ValueError(segment.checksum)
            self.arrays = _arrays(content, segment)
            self.slots = self.arrays.slots
            # A power cut can zero a file and leave its time.
            if self.slots[0] != segment.first or not self.arrays[-1][-1].any():
                raise ValueError(segment.first)
        except (OSError, ValueError) as error:
            raise UnusableSegmentError(segment.name) from error
        self._path, self._rows_start = path, len(content) - self.slots.nbytes - segment.rows * segment.width

    def vectors_at(self, places: Indices | None = None) -> Vectors:
        """Return the vectors at these places, or all."""
        arrays, some = self.arrays, slice(None) if places is None else places
        if isinstance(arrays, Rows):
            return arrays.vectors[some]
        differences = arrays.differences if places is None else self._read_rows(arrays, places)
        return np.asarray(differences * arrays.steps[some, None] + arrays.centre)

    def products_at(self, places: Indices, query: Vectors) -> Scores:
        """Return the dot product of the query with each of these vectors, which need not be unpacked for that."""
        if isinstance(arrays := self.arrays, Rows):
            return np.asarray(np.vecdot(arrays.vectors[places], query))
        products = np.vecdot(self._read_rows(arrays, places).astype(np.float32), query)
        return np.asarray(products * arrays.steps[places] + np.vecdot(arrays.centre, query))

    def _read_rows(self, arrays: Packed, places: Indices) -> NDArray[np.int8]:
        """Read rows from the file. Touching a mapped one would make its hundred neighbours resident too."""
        rows, width = [], len(arrays.centre)
        self._reads_left -= 1
        if self._reads_left < 0:
            return arrays.differences[places]
        try:
            with open(self._path, "rb", buffering=0) as file:
                for offset in (self._rows_start + places * width).tolist():
                    file.seek(offset)
                    rows.append(file.read(width))
            return np.frombuffer(b"".join(rows), np.int8).reshape(len(places), width)
        except FileNotFoundError:
            return arrays.differences[places]
        except (OSError, ValueError) as error:
            raise UnusableSegmentError(self._path.name) from error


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
