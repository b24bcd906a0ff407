"""A redacted memory, made ready for the catalog outside the lock."""

import json
import posixpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from indexer.memory import Memory, Redacted, digest
from indexer.redaction.addresses import address_terms
from indexer.text.analysis import count_terms
from indexer.text.chunking import Chunk, chunk

_DEFAULTS = Memory(id="", text="").to_json()


class FileRow(NamedTuple):
    key: str
    source: str
    own: bool
    path: str
    stamp: str
    complete: bool = False
    """False while a large file is being written in several commits."""
    cursor: str | None = None
    skipped: str | None = None
    warnings: str | None = None
    """A list, as JSON."""

    @property
    def all_warnings(self) -> list[str]:
        return list(json.loads(self.warnings or "[]"))


@dataclass(slots=True)
class Entry:
    memory: Redacted
    ref: str
    content_hash: str
    version: str
    thread: str | None
    position: int
    chunks: list[Chunk]
    """Its passages, and then one for each of its cues."""
    keywords: str
    """What else finds the first chunk: tags, related files, aliases and the file's name."""
    terms: list[dict[str, int]]
    record: str | None
    """None until the memory has its date."""
    parts: Sequence[Redacted] = ()

    @classmethod
    def of(cls, memory: Redacted, file: FileRow, version: str, position: int, *, properties: bool = False) -> "Entry":
        chunks, keywords = chunk(memory, properties=properties), _keywords(memory, file)
        chunks += [Chunk("", cue, memory.line) for cue in memory.when]
        terms = [{**chunk_terms(each.heading, "" if at else keywords, each.text)} for at, each in enumerate(chunks)]
        thread = thread_key(file, memory.thread) if memory.thread else None
        ref, record = ref_of(file, memory.id), record_of(memory) if memory.created else None
        return cls(memory, ref, memory.content_hash, version, thread, position, chunks, keywords, terms, record)


def ref_of(file: FileRow, memory_id: str) -> str:
    """Return a name for a memory that holds no text. An own memory keeps it when its file moves."""
    return digest(_scope(file), memory_id)[:16]


def own_ref(memory_id: str) -> str:
    return digest("", memory_id)[:16]


def thread_key(file: FileRow, thread: str) -> str:
    """Return a name for a thread that tells it from one of the same name in another file."""
    return digest(_scope(file), thread)[:16]


def own_thread_key(thread: str) -> str:
    return digest("", thread)[:16]


def version_of(memory: Redacted, position: int) -> str:
    return digest(record_of(memory), memory.text, str(position))[:16]


def record_of(memory: Redacted) -> str:
    """Return the memory as JSON, less its text and whatever has its default value."""
    fields: dict[str, Any] = memory.to_json()
    changed = {key: value for key, value in fields.items() if key != "text" and value != _DEFAULTS[key]}
    return json.dumps(changed, ensure_ascii=False, separators=(",", ":"))


def chunk_terms(heading: str, keywords: str, text: str) -> Counter[str]:
    return count_terms(f"{heading}\n{keywords}\n{text}")


def _scope(file: FileRow) -> str:
    return "" if file.own else file.key


def _keywords(memory: Memory, file: FileRow) -> str:
    words = [*memory.tags, *memory.files, *memory.aliases, memory.key or "", *address_terms(memory.address_hashes)]
    if memory.verbatim and not file.own:
        name = posixpath.basename(memory.path)
        # An id that was made from the file's name would only add its folders, which every neighbour shares.
        words += [posixpath.splitext(name)[0], "" if name in memory.id else memory.id]
    return " ".join(filter(None, dict.fromkeys(words)))
