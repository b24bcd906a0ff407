"""What a search returns. The names are those of the JSON."""

from dataclasses import dataclass, field, fields, is_dataclass
from datetime import datetime
from typing import Any, Literal

from indexer.memory import Memory, format_time

Mode = Literal["hybrid", "keyword", "vector"]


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
    weak: bool = False
    """It is the best there is, but nothing shows that it is about the query."""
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
    warnings: list[str] = field(default_factory=list)


def to_json(value: Any) -> Any:
    """Any result as JSON values."""
    if isinstance(value, Memory):
        record = value.to_json() | {"content_hash": value.content_hash}
        return {key: item for key, item in record.items() if key != "verbatim"}
    if is_dataclass(value):
        return {spec.name: to_json(getattr(value, spec.name)) for spec in fields(value)}
    if isinstance(value, datetime):
        return format_time(value)
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if hasattr(value, "_asdict"):
        return to_json(value._asdict())
    return [to_json(item) for item in value] if isinstance(value, list | tuple) else value
