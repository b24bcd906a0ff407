"""The file that a reader is reading: its text, its name, and what was wrong with it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from indexer.errors import RecallError
from indexer.memory import Memory, digest
from indexer.readers import known_paths
from indexer.readers.decoding import UTF_8, decode, encoding_of, is_binary
from indexer.readers.limits import MAX_FILE_BYTES, MAX_WARNINGS, TOO_LARGE

ID_HASH_LENGTH = 12  # 48 bits: a million entries in one file collide once in 500 such files, and both are kept.
BINARY = "binary data, not text"

Earlier = Callable[[Memory], bool | None]
"""Whether the lines before a cursor gave this very text under this id. None if they did not use the id."""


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
