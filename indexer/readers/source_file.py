"""The file that a reader is reading: its limits, its text, its name, and what was wrong with it.

chardet names the encoding. Alone, it would garble all of a UTF-8 log to which a Windows program has appended
one line, and loading it for plain UTF-8 would add half to the time of a search.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from indexer.errors import RecallError
from indexer.memory import Memory, digest
from indexer.readers import known_paths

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
WESTERN = "cp1252"

# A sentence of Chinese or Russian scores over 0.2. A few accents score less, and fit any code page.
_MIN_CONFIDENCE = 0.15
_NOT_UTF_8 = re.compile("[\udc80-\udcff]+")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_PASTED = re.compile(r"\x1b\[[0-9;]*[mK]|[\x00\ufeff]")

ID_HASH_LENGTH = 12  # 48 bits: a million entries in one file collide once in 500 such files, and both are kept.
BINARY = "binary data, not text"

Earlier = Callable[[Memory], bool | None]
"""Whether the lines before a cursor gave this very text under this id. None if they did not use the id."""


def encoding_of(data: bytes) -> str:
    """Return the name of the codec for data that is, or starts, like this."""
    if b"\0" not in data:
        # Only the lines that are not UTF-8 are evidence. Most files have none, and import no detector.
        text = codecs.utf_8_decode(data, "surrogateescape")[0]
        if not _NOT_UTF_8.search(text):
            return UTF_8
        data = "\n".join(filter(_NOT_UTF_8.search, text.split("\n"))).encode(UTF_8, "surrogateescape")
    import chardet

    found = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True, compat_names=False)
    return (found["encoding"] or UTF_8) if found["confidence"] >= _MIN_CONFIDENCE else WESTERN


def decode(data: bytes, encoding: str | None = None) -> str:
    """Return the text with `\\n` line ends."""
    encoding = encoding or encoding_of(data)
    if encoding in (UTF_8, WESTERN):  # These two mix, when a Windows program appends to a log.
        text = _NOT_UTF_8.sub(_as_western, data.decode(UTF_8, "surrogateescape"))
    else:
        text = data.decode(encoding, "replace")
    # Old editors end a file with Ctrl-Z, and a crash can pad it with zeros.
    text = text.rstrip("\x00\x1a") or text
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def is_binary(text: str) -> bool:
    sample = text[:SAMPLE_BYTES]
    return len(_CONTROL.findall(sample)) > max(1, MAX_CONTROL_SHARE * len(sample))


def tidy(text: str) -> str:
    """Return the text without what pasting leaves behind: colour codes, stray zeros and no-break spaces."""
    return _PASTED.sub("", text).replace("\xa0", " ")


def _as_western(stray: re.Match[str]) -> str:
    return stray[0].encode(UTF_8, "surrogateescape").decode(WESTERN, "replace")


class UnreadableError(RecallError):
    """Nothing can be read from a file. The message is the reason, without the path."""


def short_hash(*parts: str) -> str:
    """A hash for ids, the same whatever the spacing."""
    return digest(*(" ".join(part.split()) for part in parts))[:ID_HASH_LENGTH]


class SourceFile:
    def __init__(
        self,
        path: Path,
        name: str,
        stands_apart: Callable[[Memory], bool] | None = None,
        project: Path | None = None,
        earlier: Earlier | None = None,
    ) -> None:
        self.path = path
        self.name = name
        self.earlier = earlier
        self.project = project
        """The folder whose conversations are wanted, if the file may hold those of others."""
        self.stands_apart = stands_apart or (lambda part: False)
        """Whether a part of a memory must be read as a memory of its own."""
        self.parts: dict[tuple[str, int], list[Memory]] = {}
        """The parts that have ids of their own, by the id and line of their memory."""
        self.has_properties = False
        """Whether the fields that Recall does not know were written by a person, and so are worth searching."""
        self.encoding = UTF_8
        self.warning_count = 0
        self._warnings: list[str] = []

    @cached_property
    def store(self) -> known_paths.ToolFolder | None:
        return known_paths.enclosing_store(str(self.path.parent))

    def parts_in(self, store_format: str) -> tuple[str, ...]:
        """The lower-cased path within a store of this format. Empty if the file is in none."""
        if not self.store or self.store.format != store_format:
            return ()
        return tuple(part.lower() for part in self.path.relative_to(self.store.path).parts)

    def text(self) -> str:
        if self.path.stat().st_size > MAX_FILE_BYTES:
            raise UnreadableError(TOO_LARGE)
        data = self.path.read_bytes()
        self.encoding = encoding_of(data)
        text = decode(data, self.encoding)
        if is_binary(text):
            raise UnreadableError(BINARY)
        return text

    def entry_id(self, *key: str) -> str:
        """The id of an entry that has none. `key` must not change when the rest of the file does."""
        return f"{self.name}:{short_hash(*key)}"

    def warn(self, line: int, message: str) -> None:
        """`message` must quote nothing of the file that could be part of a secret."""
        self.warning_count += 1
        if self.warning_count <= MAX_WARNINGS:
            self._warnings.append(f"line {line}: {message}")

    def forget_warnings(self) -> None:
        self.warning_count = 0
        self._warnings.clear()

    @property
    def warnings(self) -> list[str]:
        unlisted = self.warning_count - len(self._warnings)
        is_unicode = self.encoding.startswith("utf")
        guessed = (
            [] if is_unicode else [f"not Unicode, and read as {self.encoding}; if that is wrong, save it as UTF-8"]
        )
        return guessed + self._warnings + ([f"and {unlisted} more warnings"] if unlisted else [])


class JsonObject(dict[str, Any]):
    """A JSON object that knows the line on which it starts."""

    line = 1


def line_of(value: object) -> int:
    return value.line if isinstance(value, JsonObject) else 1
