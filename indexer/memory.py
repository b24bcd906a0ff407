"""The one record that every source is mapped onto and every feature works with."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple, NewType

SCHEMA_VERSION = 1
CLOCK_SLACK = timedelta(days=1)
"""How far ahead a true time can seem to be, when it is a date from another time zone."""

Status = Literal["active", "proposed", "superseded", "archived"]
Sensitivity = Literal["public", "internal", "private", "secret"]
DateSource = Literal["field", "heading", "file name", "git", "first seen"]
SUPERSEDED_BY = "superseded-by"
"""The kind of link from a memory to its successor."""
DISTINCT_FROM = "distinct-from"
"""The kind of link which says that two alike memories both hold."""
RULE = "rule"
"""The category of an instruction to agents, which holds once the user has approved it."""


class Link(NamedTuple):
    """A typed edge to another memory, named by its id."""

    to: str
    kind: str = "relates-to"


@dataclass(frozen=True, slots=True, kw_only=True)
class Memory:
    """One thing worth recalling. All times are aware. A field's type says how it is checked, merged and stored."""

    id: str
    text: str
    title: str = ""
    category: str = "note"
    tags: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """Paths or globs of the files that the memory is about."""
    aliases: tuple[str, ...] = ()
    """Other names of the entity that `title` names."""
    when: tuple[str, ...] = ()
    """Cues: requests that should bring it up. They are searched with it, and never shown as its text."""
    commands: tuple[str, ...] = ()
    """Shell patterns of the commands before which a rule is told."""
    cites: tuple[str, ...] = ()
    """What each file that it names was like when it was written or confirmed, as `PATH|SAMPLE|SYMBOLS`."""
    project: str | None = None
    thread: str | None = None
    """The conversation or task that it belongs to. File order is thread order."""
    author: str | None = None

    created: datetime | None = None
    date_source: DateSource | None = None
    last_seen: datetime | None = None
    seen_count: int = 1
    valid_until: datetime | None = None

    status: Status = "active"
    pinned: bool = False
    key: str | None = None
    """A name that has one current value: a newer memory with the same key supersedes this one."""
    supersedes: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()
    evidence: tuple[str, ...] = ()
    confidence: float | None = None
    importance: float | None = None
    sensitivity: Sensitivity = "internal"
    redaction: str | None = None
    """The stamp of the redaction rules that were applied."""
    address_hashes: tuple[str, ...] = ()
    """A short hash of each e-mail address that was masked in the text, in order."""
    schema_version: int = SCHEMA_VERSION
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Fields that Recall does not know, as JSON values."""

    path: str = ""
    line: int = 1
    """The line of the file on which `text` starts."""
    verbatim: bool = True
    """Whether the lines of `text` are lines of the file, as in Markdown and unlike in JSON."""

    @property
    def content_hash(self) -> str:
        """A hash of the text, whatever its spacing, and of the addresses behind its masks."""
        return digest(text_hash(self), *self.address_hashes) if self.address_hashes else text_hash(self)

    @property
    def metadata(self) -> Mapping[str, Any]:
        """`extra`, under the name by which `add` takes it and a hit returns it."""
        return self.extra

    def has_expired(self, now: datetime | None = None) -> bool:
        return bool(self.valid_until and self.valid_until <= (now or datetime.now(UTC)))

    def to_json(self) -> dict[str, Any]:
        """Return every field as a JSON value."""
        data = {name: getattr(self, name) for name in _FIELDS}
        data.update({name: format_time(data[name]) for name in TIME_FIELDS if data[name]})
        data.update({name: list(data[name]) for name in LIST_FIELDS})
        return data | {"links": [link._asdict() for link in self.links], "extra": dict(self.extra)}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Memory:
        """Undo `to_json`, for data that Recall wrote itself. Missing keys take their defaults."""
        values = {name: data[name] for name in _FIELDS if data.get(name) is not None}
        values.update({name: datetime.fromisoformat(values[name]) for name in TIME_FIELDS if name in values})
        values.update({name: tuple(values[name]) for name in LIST_FIELDS if name in values})
        values["links"] = tuple(Link(**link) for link in values.get("links", ()))
        return cls(**values)


_FIELDS = tuple(spec.name for spec in fields(Memory))
TIME_FIELDS = tuple(spec.name for spec in fields(Memory) if spec.type == "datetime | None")
LIST_FIELDS = tuple(spec.name for spec in fields(Memory) if spec.type == "tuple[str, ...]")

Redacted = NewType("Redacted", Memory)
"""A memory that has passed the gate. Only the redactor makes one, and the stores accept nothing else."""


def text_hash(memory: Memory) -> str:
    """Identify the text as it reads. The first release recorded this in ledgers and approvals."""
    return digest(" ".join(memory.text.split()))


def has_hash(memory: Memory, content_hash: str | None) -> bool:
    """Return whether a hash that this release or the first has recorded is this memory's."""
    return content_hash in (memory.content_hash, text_hash(memory))


def is_shareable(memory: Memory) -> bool:
    """Return whether it may be committed, or told to an agent."""
    return memory.sensitivity in ("public", "internal")


def is_rule(memory: Memory) -> bool:
    return memory.category.casefold() == RULE


def review_hash(memory: Memory) -> str:
    """Identify all that accepting a memory would bind. Without patterns that is its `content_hash`."""
    if is_rule(memory) and (memory.commands or memory.files):
        return digest(memory.content_hash, *sorted(memory.commands), "", *sorted(memory.files))
    return memory.content_hash


def digest(*parts: str) -> str:
    """Return a 128-bit hash in hex."""
    return hashlib.sha256("\0".join(parts).encode("utf-8", "surrogatepass")).hexdigest()[:32]


def as_utc(time: datetime) -> datetime:
    """Return a time in UTC. One without a zone is taken to be in UTC."""
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def is_future(time: datetime) -> bool:
    """Return whether a time cannot have come yet, so that a wrong clock or a slip of the pen made it."""
    return time > datetime.now(UTC) + CLOCK_SLACK


def format_time(time: datetime) -> str:
    return as_utc(time).isoformat().replace("+00:00", "Z")
