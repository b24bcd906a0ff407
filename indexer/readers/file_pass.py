"""One pass over a file, and what holds for the memories of every format."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from indexer.memory import Memory
from indexer.readers.source_file import Earlier, SourceFile, short_hash
from indexer.text.dates import find_time


class Reading:
    """Streams a file's memories, once. `cursor` and `warnings` are final when it is exhausted."""

    def __init__(
        self,
        file: SourceFile,
        memories: Iterable[Memory],
        *,
        resumed: bool = False,
        earlier: Earlier | None = None,
        cursor: Callable[[], str | None] = lambda: None,
    ) -> None:
        self.resumed = resumed
        """The file only grew, and only the memories of its new lines follow."""
        self.parts: list[Memory] = []
        """The parts, with ids of their own, of the memory that was yielded last."""
        self._file = file
        self._cursor = cursor
        self._texts: dict[int, int] = {}  # Hashes alone, so that a huge file costs little memory.
        self._earlier = earlier if resumed else None
        self._memories = self._finish(memories)

    def __iter__(self) -> Iterator[Memory]:
        return self._memories

    @property
    def cursor(self) -> str | None:
        """Lets a later reading of a JSON Lines file start where this one ended."""
        return self._cursor()

    @property
    def warnings(self) -> list[str]:
        return self._file.warnings

    @property
    def has_properties(self) -> bool:
        return self._file.has_properties

    def _finish(self, memories: Iterable[Memory]) -> Iterator[Memory]:
        named = find_time(self._file.path.name) or find_time("/".join(self._file.name.split("/")[-4:]))

        def dated(memory: Memory) -> Memory:
            return replace(memory, created=named, date_source="file name") if named and not memory.created else memory

        for memory in memories:
            if unique := self._with_unique_id(memory):
                self.parts = list(map(dated, self._file.parts.pop((memory.id, memory.line), ())))
                yield dated(unique)

    def _with_unique_id(self, memory: Memory) -> Memory | None:
        """None for a repeat. Another text under a used id gets a suffix."""
        text = hash(" ".join(memory.text.split()))
        unique = memory.id
        while (is_repeat := self._is_repeat(memory, unique, text)) is not None:
            if is_repeat:
                return None
            unique += "~" + short_hash(memory.text)
        self._texts[hash(unique)] = text
        if unique == memory.id:
            return memory
        if not memory.id.startswith(self._file.name + ":"):
            self._file.warn(memory.line, "an earlier entry has the same id; this one's id got a suffix")
        return replace(memory, id=unique)

    def _is_repeat(self, memory: Memory, unique: str, text: int) -> bool | None:
        """None if the id is free."""
        if (known := self._texts.get(hash(unique))) is not None:
            return known == text
        return self._earlier(replace(memory, id=unique)) if self._earlier else None
