"""The files of the vector view: slot numbers, then float32 rows. Each is written once and never changed."""

import mmap
import os
import re
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.durable import stamp, write_atomically

_NAME = re.compile(r"[0-9a-f]{16}\.vec")


class Segment(NamedTuple):
    name: str
    model: str
    first: int
    rows: int
    width: int
    stamp: str
    checksum: int


class Rows(NamedTuple):
    slots: NDArray[np.int64]
    """In ascending order."""
    vectors: NDArray[np.float32]


class UnusableSegmentError(Exception):
    """The file is damaged, or a writer has replaced it since the reader's snapshot began."""


def write_segment(folder: Path, model: str, rows: Rows) -> Segment:
    content = rows.slots.astype("<i8").tobytes() + rows.vectors.astype("<f4", copy=False).tobytes()
    path = folder / f"{os.urandom(8).hex()}.vec"
    write_atomically(path, content)
    count, width = rows.vectors.shape
    return Segment(path.name, model, int(rows.slots[0]), count, width, stamp(path), zlib.crc32(content))


def map_segment(folder: Path, segment: Segment, *, verify: bool = False) -> Rows:
    """A file whose size and time are as recorded is trusted. Any other has to match its checksum."""
    path = folder / segment.name
    try:
        if not _NAME.fullmatch(segment.name):
            raise ValueError(segment.name)
        with path.open("rb") as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if (verify or stamp(path) != segment.stamp) and zlib.crc32(content) != segment.checksum:
            raise ValueError(segment.checksum)
        slots = np.frombuffer(content, "<i8", segment.rows)
        vectors = np.frombuffer(content, "<f4", offset=slots.nbytes).reshape(segment.rows, segment.width)
        # A power cut can zero a file and leave its time.
        if slots[0] != segment.first or not vectors[-1].any():
            raise ValueError(segment.first)
    except (OSError, ValueError) as error:
        raise UnusableSegmentError(segment.name) from error
    return Rows(slots, vectors)
