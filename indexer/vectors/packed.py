"""Vectors in a little over a quarter of their size, with one bit a dimension from which to estimate cosines.

Each vector is kept as its difference from the segment's mean, since a model's vectors share much of their
length. The difference is stored as int8, to be read for the few rows that need a true score, and as the
signs of a rotation of it, which is all that a scan touches.
"""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.embedding.base import Vectors
from indexer.scores import Indices, Scores

_WORD_BITS = 64
_RANGE = 127
_ROTATIONS = 2
_BLOCK_ROWS = 2048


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

    def widen(self, differences: NDArray[np.int8], places: Indices | slice) -> Vectors:
        """Return the vectors whose rows at these places are `differences`."""
        return differences * self.steps[places, None] + self.centre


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
    """Rotate first, so that each bit says as much as any other.

    Fixed sign flips and a Hartley transform make a rotation for any width, with no matrix to store.
    """
    width = vectors.shape[1]
    noise = np.frombuffer(hashlib.shake_128(b"recall").digest(_ROTATIONS * width), np.int8)
    for flips in np.sign(noise | 1).reshape(_ROTATIONS, width):
        spectrum: NDArray[np.complex64] = np.fft.fft(vectors * flips).astype(np.complex64, copy=False)
        vectors = spectrum.real - spectrum.imag
    bits = np.pad(vectors > 0, [(0, 0), (0, -width % _WORD_BITS)])
    return np.packbits(bits, axis=1).view("<u8")
