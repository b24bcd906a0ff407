"""Claude Code auto memory, with flat, nested or no front matter. Its `MEMORY.md` is read like OpenClaw's."""

import posixpath
from collections.abc import Iterator

from indexer.memory import Link, Memory
from indexer.readers import file_types
from indexer.readers.memory_fields import Fields
from indexer.readers.note import Note
from indexer.text import lazy_regex

TYPES = ("user", "feedback", "project", "reference")

_WIKI_LINK = lazy_regex(r"\[\[([\w.-][\w .-]*)(?:[|#][^\[\]\n]*)?\]\]")


def recognises(note: Note) -> bool:
    fields = _flattened(note)
    return bool(note.file.parts_in(file_types.CLAUDE_MEMORY)) or ("name" in fields and fields.get("type") in TYPES)


def read(note: Note) -> Iterator[Memory]:
    fields = _flattened(note)
    name, description = fields.text("name"), fields.text("description")
    body = "\n".join(note.lines)
    if description and description not in body:
        note.lead_with(description)
    folder = posixpath.dirname(note.file.name)
    targets = dict.fromkeys(target.removesuffix(".md") + ".md" for target in _WIKI_LINK.findall(body))
    links = tuple(Link(posixpath.join(folder, target)) for target in targets)
    # The time of the last change is the only one that these files have.
    created = fields.take("created") or fields.get("modified")
    return note.memory(fields.rest | {"created": created}, title=name, links=links)


def _flattened(note: Note) -> Fields:
    fields = Fields(note.fields)
    nested = fields.take("metadata") if isinstance(fields.get("metadata"), dict) else None
    return Fields((nested or {}) | fields.rest)
