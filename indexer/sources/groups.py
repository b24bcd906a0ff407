"""Runs of a folder's entries, with fingerprints that show cheaply whether any of them has changed."""

import os
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from indexer.memory import digest
from indexer.readers.known_paths import KINDS

# The average. A name's own hash says whether it starts a group, so a new file changes only one.
_GROUP_ENTRIES = 256
_SUFFIXES = tuple(f".{suffix}" for suffix in KINDS)
_KEY_LENGTH = 20

Entry = os.DirEntry[str]


class Stamps(NamedTuple):
    fingerprint: int
    newest: int
    """The last change of any file, in nanoseconds."""


def split(entries: Sequence[Entry]) -> Iterator[Sequence[Entry]]:
    """Split a folder's entries, which are sorted by name, into groups."""
    start = 0
    if len(entries) > _GROUP_ENTRIES:
        for at, entry in enumerate(entries):
            if at and not zlib.crc32(entry.name.encode(errors="replace")) % _GROUP_ENTRIES:
                yield entries[start:at]
                start = at
    if entries:
        yield entries[start:]


def key_of(entries: Sequence[Entry], source: str) -> str:
    return digest(source, ascii(entries[0].path))[:_KEY_LENGTH]


def names_of(entries: Sequence[Entry], context: str) -> str:
    """Fingerprint what a folder tells without a look at its files: which there are, and which were replaced."""
    inodes = () if os.name == "nt" else tuple([entry.inode() for entry in entries])  # There each costs a call.
    names = ascii("/".join([entry.name for entry in entries]))
    return digest(ascii(context), names, str(hash(inodes)))[:_KEY_LENGTH]


def stamps_of(entries: Sequence[Entry], *, every_type: bool) -> Stamps | None:
    """Fingerprint the sizes and times of the files. Return None if one cannot be looked at."""
    try:
        found = [
            entry.stat(follow_symlinks=False)
            for entry in entries
            if every_type or entry.name.lower().endswith(_SUFFIXES)
        ]
    except OSError:
        return None
    fingerprint = hash(tuple([(each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in found]))
    return Stamps(fingerprint, max([each.st_ctime_ns for each in found], default=0))
