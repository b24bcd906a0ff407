"""What the library returns. The names are those of the JSON.

Every hook imports this, so a plain record is a named tuple, which is made several times as fast as a dataclass.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import date, datetime
from typing import Any, Literal, NamedTuple, TypeVar

from indexer.errors import Notice
from indexer.memory import Memory, format_time

Mode = Literal["hybrid", "keyword", "vector"]
Verdict = Literal["useful", "noise", "missing"]
WITHHELD = "withheld"
"""The status of a hit from another project of which only the id may be shown."""
UNSUPPORTED = "no reader takes this type of file"
"""The reason for which `index` skips most files of a code base."""
HISTORY = "recall_history"
"""The key under which an exported record carries its history."""
OWN_SOURCE = ":own"
"""Stands for a source's name where a memory is one of Recall's own."""
STORAGE_FIELDS = ("verbatim", "address_hashes")
"""The fields of a memory that only the store needs, which the JSON leaves out."""
_OPENING_CHARS = 100
_SPANS = (("year", 365 * 86_400), ("month", 30 * 86_400), ("day", 86_400), ("hour", 3600), ("minute", 60))


@dataclass(frozen=True, kw_only=True)
class Hit:
    id: str
    score: float
    title: str
    text: str
    """The passage that matches best."""
    category: str
    tags: list[str]
    created: datetime
    path: str
    """It opens from the working directory."""
    line: int
    status: str
    scope: str
    """"project", "global", or the name of another project."""
    author: str | None = None
    thread: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    """What `add` was given, or the fields of a source that Recall does not know."""
    own: bool = False
    """Recall keeps its file, which is not a source's."""
    weak: bool = False
    """It is the best there is, but nothing shows that it is about the query."""
    approved: bool = False
    """It is a rule that the user has approved."""
    stale: str | None = None
    """Why the code no longer bears it out."""
    linked_from: str | None = None
    """The id of the hit whose link led here, if the query itself did not."""
    explain: dict[str, Any] | None = None
    """For people to read: its keys follow the ranking, and may change."""


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    query: str
    mode: Mode
    """What really ran."""
    degraded: str | None
    """Why that is less than was asked for."""
    pending: int
    """Chunks without vectors."""
    hits: list[Hit]
    missing: list[str] = field(default_factory=list)
    """The query's key words that no memory has."""
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Answer:
    """What a language model makes of the memories."""

    text: str
    known: bool
    """Whether the memories hold the answer."""
    sources: list[str] = field(default_factory=list)
    """The ids of the memories that it rests on."""
    hits: list[Hit] = field(default_factory=list)
    """The passages that it rests on. If the model has failed, those that a search finds."""
    degraded: str | None = None
    """Why the language model gave no answer, if it has failed."""
    warnings: list[str] = field(default_factory=list)


class Captured(list[Memory]):
    """The memories that `capture` has written. `degraded` says why it did without the language model."""

    def __init__(self, memories: Iterable[Memory] = (), degraded: str | None = None) -> None:
        super().__init__(memories)
        self.degraded = degraded


class Related(NamedTuple):
    """Another memory, and what it has to do with this one."""

    id: str
    kind: str
    status: str
    text: str
    """How it begins."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Saved(Memory):
    """A memory that has just been written."""

    repeat: bool = False
    """The store already had it, and only its seen count rose."""
    masked: dict[str, int] = field(default_factory=dict)
    """How many spans of each kind were not kept."""
    similar: list[Related] = field(default_factory=list)
    """Memories of which it may be a "duplicate" or a "contradiction"."""
    warnings: list[str] = field(default_factory=list)


class Event(NamedTuple):
    at: datetime
    action: str
    by: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Details(Memory):
    """A memory with all that surrounds it."""

    scope: str = "project"
    own: bool = False
    """Recall keeps its file, so its text can be edited."""
    approved: bool = False
    """It is a rule that the user has approved."""
    stale: str | None = None
    """Why the code no longer bears it out."""
    superseded_by: str | None = None
    history: list[Related] = field(default_factory=list)
    """Its "later" and "earlier" versions, newest first."""
    events: list[Event] = field(default_factory=list)
    backlinks: list[Related] = field(default_factory=list)
    similar: list[Related] = field(default_factory=list)
    """If it is a proposal, the active memories that it may repeat, contradict or update."""
    before: list["Details"] = field(default_factory=list)
    """With `around`, the turns or entries that lead up to it, in their order."""
    after: list["Details"] = field(default_factory=list)


@dataclass(kw_only=True)
class IndexReport:
    added: int = 0
    updated: int = 0
    removed: int = 0
    memories: int = 0
    chunks: int = 0
    embedded: int = 0
    shared: int = 0
    """How many chunks got their vectors from the team's shared table."""
    published: int | None = None
    pending: int = 0
    degraded: str | None = None
    """Why vectors are missing."""
    skipped: list[Notice] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class SourceSummary(NamedTuple):
    path: str
    memories: int
    transcripts: bool
    absent: bool


class Sources(NamedTuple):
    sources: list[SourceSummary]
    removed: list[str]
    warnings: list[str]


class Project(NamedTuple):
    """One of the user's projects, as `capture --project` has recorded it."""

    name: str
    store: str
    packages: list[str]
    """What its manifests call it."""
    purpose: str
    stack: list[str]
    grants: list[str]
    """The stores that may search this one."""
    depends_on: list[str]
    """The stores of the user's projects that its manifests name."""
    error: str | None = None


class Initialised(NamedTuple):
    store: str
    created: bool
    degraded: str | None
    """Why the model could not be fetched."""
    found: list[dict[str, Any]]
    """The memory of other tools that `index` could read."""
    moved_from: str | None = None
    """Where the store was, if its approved rules, outside sources and grants have just been restored."""


class Failure(NamedTuple):
    id: str
    kind: str
    """Its class: test, build, lint, timeout, dependency, flaky, config or unknown."""
    line: str
    seen_count: int
    cause: str | None
    fix: str | None
    status: str


class Finding(NamedTuple):
    """One row of `doctor`."""

    check: str
    level: Literal["ok", "warning", "error"]
    message: str
    remedy: str | None = None


class Learned(NamedTuple):
    """How many memories of one kind date from one day."""

    day: str
    """As 2026-04-18, by this machine's clock."""
    category: str
    source: str
    status: str
    memories: int


@dataclass(frozen=True, kw_only=True)
class LoggedRecall:
    """What an agent was told once."""

    id: str
    at: datetime
    via: str
    query: str | None
    """A hook's prompt is here only if the user has asked to keep prompts."""
    previous: list[str]
    status: str
    ids: list[str]
    lines: dict[str, int]
    """Where the first passage of each memory starts."""
    near_misses: list[str]
    chance: float | None
    host: str | None = None
    event: str | None = None
    """The host's name for what ran the hook."""
    text: str = ""
    """What it was told, word for word."""
    hint: str = ""
    why: str | None = None
    """Why it was told nothing: no answer, no subject, already told, no room, timeout, offline or failed."""
    degraded: str | None = None
    verdict: Verdict | None = None
    """The user's mark."""
    wanted: str | None = None
    """The id of the memory that was missing."""


class Tuning(NamedTuple):
    keep_prompts: bool
    threshold: float
    """The chance of an answer under which a pack is silent."""
    is_default: bool
    marks: dict[str, int]
    judged: int
    """The marks that say something about the threshold."""
    fits: int
    """Those of them that agree with it."""
    suggested: float | None
    """The threshold that agrees with the most of them. None until there are enough."""
    would_fit: int | None


_Extended = TypeVar("_Extended", bound=Memory)


def remark_on(missing: list[str]) -> str:
    return f"No memory has these words: {', '.join(missing)}."


def opening(memory: Memory) -> str:
    """Return how a memory's text begins, on one line."""
    text = " ".join(memory.text[: 4 * _OPENING_CHARS].split())
    return text if len(text) <= _OPENING_CHARS else text[: _OPENING_CHARS - 1].rstrip() + "…"


def remarks(result: SearchResult, settings: object = "Recall's settings.toml") -> list[str]:
    """Return what a reader of the hits should know: which words no memory has, and where a masked address is."""
    found = [remark_on(result.missing)] if result.missing else []
    if masked := [hit for hit in result.hits if "[REDACTED:email]" in hit.text and not hit.weak]:
        places = ", ".join(f"{hit.path}:{hit.line}" for hit in masked if not hit.own)
        found.append(
            f"E-mail addresses are masked; {f'the original is in {places}' if places else 'these were not kept'}. "
            f'To keep them, the user can set `allow = ["*@*"]` under [redaction] in {settings}.'
        )
    return found


def counted(number: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun == "memory" else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def ago(seconds: float) -> str:
    return next((f"{counted(int(seconds // size), unit)} ago" for unit, size in _SPANS if seconds >= size), "just now")


def day_of(time: datetime) -> date:
    """Return a time's day here. A date without a time of day is kept as midnight UTC, and is that day everywhere."""
    return (time if int(time.timestamp()) % 86_400 == 0 else time.astimezone()).date()


def extended(memory: Memory, kind: type[_Extended], **more: Any) -> _Extended:
    return kind(**{spec.name: getattr(memory, spec.name) for spec in fields(Memory)} | more)


def to_json(value: Any) -> Any:
    """Return any result as JSON values."""
    if isinstance(value, Memory):
        record = value.to_json() | {"content_hash": value.content_hash}
        record |= {spec.name: to_json(getattr(value, spec.name)) for spec in fields(value) if spec.name not in record}
        return {key: item for key, item in record.items() if key not in STORAGE_FIELDS}
    if is_dataclass(value):
        return {spec.name: to_json(getattr(value, spec.name)) for spec in fields(value)}
    if isinstance(value, datetime):
        return format_time(value)
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if hasattr(value, "_asdict"):
        return to_json(value._asdict())
    return [to_json(item) for item in value] if isinstance(value, list | tuple) else value
