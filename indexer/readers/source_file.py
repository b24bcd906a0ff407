"""The file that a reader is reading: its limits, its text, and what its caller and its reader tell each other."""

import codecs
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

from indexer.errors import RecallError
from indexer.memory import Memory, digest
from indexer.readers import file_types
from indexer.text import lazy_regex

MEGABYTE = 2**20
MAX_FILE_BYTES = 32 * MEGABYTE  # For what is parsed whole. JSON Lines are streamed and have no limit.
MAX_LINE_BYTES = 16 * MEGABYTE  # One record of JSON Lines. A transcript's pasted image takes a few MB.
MAX_FRONT_MATTER_LINES = 5_000
MAX_DEPTH = 64  # Of lists and objects within a field.
MAX_YAML_SIZE = MEGABYTE  # Characters of front matter, counting an alias as what it stands for.
MAX_WARNINGS = 20  # For one file; the rest are counted.

TOO_LARGE = f"larger than {MAX_FILE_BYTES // MEGABYTE} MB; split it, or save it as JSON Lines"
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"

SAMPLE_BYTES = 4096  # Enough to tell a binary from.
MAX_CONTROL_SHARE = 0.05  # Random bytes have about 0.1, and text next to none.
UTF_8 = "utf-8"

_CONTROL = lazy_regex(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_PASTED = lazy_regex(r"\x1b\[[0-9;]*[mK]|[\x00\ufeff]")

ID_HASH_LENGTH = 12  # 48 bits: a million entries in one file collide once in 500 such files, and both are kept.
BINARY = "binary data, not text"

Earlier = Callable[[Memory], bool | None]
"""Whether the lines before a cursor gave this very text under this id. None if they did not use the id."""


def encoding_of(data: bytes) -> str:
    """Return the name of the codec for data that is, or starts, like this."""
    with suppress(UnicodeDecodeError):
        if "\0" not in codecs.utf_8_decode(data)[0]:
            return UTF_8  # chardet would agree, but it takes 0.2 seconds to load, and a hook reads files too.
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(data, encoding_era=era, max_bytes=len(data), prefer_superset=True, compat_names=False)
    return found["encoding"] or UTF_8


def decode(data: bytes, encoding: str | None = None) -> str:
    """Return the text with `\\n` line ends."""
    text = data.decode(encoding or encoding_of(data), "replace")
    # Old editors end a file with Ctrl-Z, and a crash can pad it with zeros.
    text = text.rstrip("\x00\x1a") or text
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def is_binary(text: str) -> bool:
    sample = text[:SAMPLE_BYTES]
    return len(_CONTROL.findall(sample)) > max(1, MAX_CONTROL_SHARE * len(sample))


def tidy(text: str) -> str:
    """Return the text without what pasting leaves behind: colour codes, stray zeros and no-break spaces."""
    return _PASTED.sub("", text).replace("\xa0", " ")


def zstd() -> Any:
    return import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


class UnreadableError(RecallError):
    """Nothing can be read from a file. The message is the reason, without the path."""


class SpoiltError(UnreadableError):
    """A file holds something that cannot be read now, so what was read from it before is still the best there is."""


def short_hash(*parts: str) -> str:
    """Return a hash for ids, the same whatever the spacing."""
    return digest(*(" ".join(part.split()) for part in parts))[:ID_HASH_LENGTH]


@dataclass(eq=False)
class SourceFile:
    path: Path
    name: str
    """Its stable posix name, from which missing ids are made."""
    transcripts: bool = False
    """Whether a host's conversations are wanted."""
    project: Path | None = None
    """The folder whose conversations are wanted, of a history that all projects share."""
    stands_apart: Callable[[Memory], bool] = lambda part: False
    """Whether a part of a memory must be read as a memory of its own."""
    last_cursor: str | None = None
    """Where an earlier reading of the same file ended."""
    earlier: Earlier | None = None

    # The reader sets the rest.
    cursor: str | None = None
    """Lets a later reading of a file that only grows start where this one ended."""
    resumed: bool = False
    """Whether only the memories after `last_cursor` are read."""
    parts_of: dict[tuple[str, int], list[Memory]] = field(default_factory=dict)
    """The parts that have ids of their own, by the id and line of their memory."""
    has_properties: bool = False
    """Whether the fields that Recall does not know were written by a person, and so are worth searching."""
    encoding: str = UTF_8
    _warning_count: int = 0
    _warnings: list[str] = field(default_factory=list)

    @cached_property
    def store(self) -> file_types.ToolFolder | None:
        return file_types.enclosing_store(str(self.path.parent))

    def parts_in(self, store_format: str) -> tuple[str, ...]:
        """Return the lower-cased path within a store of this format. Empty if the file is in none."""
        if not self.store or self.store.format != store_format:
            return ()
        return tuple(part.lower() for part in self.path.relative_to(self.store.path).parts)

    def open(self) -> BinaryIO:
        """Open the file's bytes. Hosts compress their old logs."""
        opened: BinaryIO = zstd().open(self.path) if self.path.suffix == ".zst" else self.path.open("rb")
        return opened

    def text(self) -> str:
        with self.open() as stream:
            if len(data := stream.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
                raise UnreadableError(TOO_LARGE)
        self.encoding = encoding_of(data)
        text = decode(data, self.encoding)
        if is_binary(text):
            raise UnreadableError(BINARY)
        return text

    def entry_id(self, *key: str) -> str:
        """Return the id of an entry that has none. `key` must not change when the rest of the file does."""
        return f"{self.name}:{short_hash(*key)}"

    def warn(self, line: int | None, message: str) -> None:
        """Note a warning, which must quote nothing of the file that could be part of a secret."""
        self._warning_count += 1
        if self._warning_count <= MAX_WARNINGS:
            self._warnings.append(f"line {line}: {message}" if line else message)

    def forget_warnings(self) -> None:
        self._warning_count = 0
        self._warnings.clear()

    @property
    def warnings(self) -> list[str]:
        unlisted = self._warning_count - len(self._warnings)
        guess = f"not Unicode, and read as {self.encoding}; if that is wrong, save it as UTF-8"
        guessed = [] if self.encoding.startswith("utf") else [guess]
        return guessed + self._warnings + ([f"and {unlisted} more warnings"] if unlisted else [])


def side_text(path: Path, *, follow_link: bool = False) -> str:
    """Return the text of a tool's settings or of a list beside its notes, or nothing if it cannot be read."""
    with suppress(OSError, UnreadableError):
        if path.is_file() and (follow_link or not path.is_symlink()):
            return SourceFile(path, path.name).text()
    return ""
