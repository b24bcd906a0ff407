"""A redacted memory, made into the catalog's rows outside the lock."""

import json
import posixpath
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from itertools import accumulate
from typing import NamedTuple

from indexer.memory import DateSource, Memory, Redacted, digest, format_time, text_hash
from indexer.redaction import address_terms
from indexer.text.analysis import count_terms
from indexer.text.chunking import Chunk, chunk
from indexer.text.headings import wikilinks_to

_DEFAULTS = Memory(id="", text="").to_json()
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

COLUMNS = "version, status, category, pinned, key, last_seen, valid_until, thread, position, author, sensitivity, text"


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


class Entry(NamedTuple):
    """Holds plain values only, so that the one process that commits has nothing left to work out."""

    id: str
    ref: str
    content_hash: str
    text_hash: str
    """Differs from the content hash if addresses were masked."""
    line: int
    created: float | None
    record: str
    columns: tuple[object, ...]
    """The rest of its row in `memories`, in the order of `COLUMNS`."""
    chunks: list[tuple[str, int, str, str, str]]
    """The hash, line, heading, keywords and text of its passages, and then of one for each of its cues."""
    terms: list[dict[str, int]]
    labels: list[tuple[str, str]]
    parts: list[tuple[str, str, str, str, str]]

    @classmethod
    def of(
        cls,
        memory: Redacted,
        file: FileRow,
        version: str,
        position: int,
        parts: Iterable[Redacted] = (),
        *,
        properties: bool = False,
    ) -> "Entry":
        passages = chunk(memory, properties=properties) + [Chunk("", cue, memory.line) for cue in memory.when]
        chunks = [
            (each.hash, each.line, each.heading, "" if at else _keywords(memory, file), each.text)
            for at, each in enumerate(passages)
        ]
        return cls(
            id=memory.id,
            ref=ref_of(file, memory.id),
            content_hash=memory.content_hash,
            text_hash=text_hash(memory),
            line=memory.line,
            created=_seconds(memory.created),
            record=record_of(memory),
            columns=(
                *(version, memory.status, memory.category.casefold(), memory.pinned, memory.key),
                *(_seconds(memory.last_seen), _seconds(memory.valid_until)),
                *(ref_of(file, memory.thread) if memory.thread else None, position, memory.author),
                *(memory.sensitivity, None if memory.text == passages[0].text else memory.text),
            ),
            chunks=chunks,
            terms=[dict(chunk_terms(*texts)) for _, _, *texts in chunks],
            labels=list(dict.fromkeys(_labels(memory, own=file.own))),
            parts=[(each.id, ref_of(file, each.id), each.content_hash, record_of(each), each.text) for each in parts],
        )

    def dated(self, created: datetime, source: DateSource) -> "Entry":
        fields = json.loads(self.record) | {"created": format_time(created), "date_source": source}
        return self._replace(created=created.timestamp(), record=_encode(fields))

    def has_text_in(self, hashes: set[str]) -> bool:
        return self.content_hash in hashes or self.text_hash in hashes


def ref_of(file: FileRow, name: str) -> str:
    """Return a hash that tells a memory's id, or a thread, from the same in another file. Own files share theirs."""
    return own_ref(name) if file.own else digest(file.key, name)[:16]


def own_ref(name: str) -> str:
    return digest("", name)[:16]


def version_of(memory: Redacted, position: int) -> str:
    return digest(record_of(memory), memory.text, str(position))[:16]


def record_of(memory: Redacted) -> str:
    """Return the memory as JSON, less its text and whatever has its default value."""
    return _encode({key: value for key, value in memory.to_json().items() if key != "text" and value != _DEFAULTS[key]})


def chunk_terms(heading: str, keywords: str, text: str) -> Counter[str]:
    return count_terms(f"{heading}\n{keywords}\n{text}")


def _keywords(memory: Memory, file: FileRow) -> str:
    """Return what else finds the first chunk: tags, related files, aliases and the file's name."""
    words = [*memory.tags, *memory.files, *memory.aliases, memory.key or "", *address_terms(memory.address_hashes)]
    if memory.verbatim and not file.own:
        name = posixpath.basename(memory.path)
        # An id that was made from the file's name would only add its folders, which every neighbour shares.
        words += [posixpath.splitext(name)[0], "" if name in memory.id else memory.id]
    return " ".join(filter(None, dict.fromkeys(words)))


def _seconds(time: datetime | None) -> float | None:
    return time.timestamp() if time else None


def _labels(memory: Memory, *, own: bool) -> list[tuple[str, str]]:
    return [
        # What is tagged garden/fruit is also tagged garden.
        *(("tag", tag) for each in memory.tags for tag in accumulate(each.casefold().split("/"), "{}/{}".format)),
        *(("name", link) for link in (() if own else wikilinks_to(memory))),
        *(("file", file.replace("\\", "/").removeprefix("./")) for file in memory.files),
        *(("alias", name.casefold()) for name in (*memory.aliases, memory.title) if memory.aliases and name),
        *(("link", link.to) for link in memory.links),
        *(("supersedes", target) for target in memory.supersedes),
        *([("thread", memory.thread)] if memory.thread else []),
        *([("text hash", text_hash(memory))] if memory.address_hashes else []),
    ]
