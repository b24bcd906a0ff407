"""What the tools return. Hosts show the model either the typed result or the text, so both are labelled and escaped."""

import json
from dataclasses import dataclass
from typing import Any

from mcp.types import CallToolResult, TextContent

from recall.context.items import Item
from recall.context.render import NOTICE, escape
from recall.results import Hit, Mode, to_json


@dataclass(frozen=True, kw_only=True)
class Searched:
    """Hits, best first. A weak one is the best there is, but may not be about the query."""

    notice: str = NOTICE
    query: str
    mode: Mode
    degraded: str | None
    pending: int
    hits: list[Hit]
    approved_rules: list[str]
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class Recalled:
    """A Markdown block, and the ids of the memories in it."""

    status: str
    text: str
    ids: list[str]
    omitted: int
    degraded: str | None
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class Fetched:
    """One memory. If `next_offset` is set, its text goes on from there."""

    notice: str = NOTICE
    memory: Item
    tags: list[str]
    files: list[str]
    supersedes: list[str]
    superseded_by: str | None
    links: list[str]
    next_offset: int | None
    before: list[Item]
    after: list[Item]


@dataclass(frozen=True, kw_only=True)
class Remembered:
    """`similar` maps the ids of memories that it may repeat or contradict to which of the two it is."""

    id: str
    status: str
    repeat: bool
    masked: dict[str, int]
    similar: dict[str, str]
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class Archived:
    """The memory is hidden. The user can restore it."""

    id: str
    status: str


@dataclass(frozen=True, kw_only=True)
class Counted:
    """`pending` chunks wait for a vector, and are found by keyword alone."""

    store: str
    model: str
    memories: int
    chunks: int
    pending: int
    by_status: dict[str, int]
    by_category: dict[str, int]
    warnings: list[str]


def answer(result: object, text: str | None = None) -> CallToolResult:
    """Make a tool's result. `text` comes escaped from the renderer; without one, the JSON is the text."""
    values = _escaped(to_json(result))
    if isinstance(result, Recalled):
        values["text"] = result.text
    shown = text or json.dumps(values, ensure_ascii=False)
    return CallToolResult(content=[TextContent(type="text", text=shown)], structured_content=values)


def _escaped(value: Any) -> Any:
    if isinstance(value, dict):
        return {escape(key): _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_escaped, value))
    return escape(value) if isinstance(value, str) else value
