"""The MCP server: its tools, whose docstrings are what the model reads, and their answers."""

import json
from dataclasses import dataclass, replace
from typing import Annotated, Any

from mcp.types import CallToolResult, TextContent
from pydantic import Field

from indexer.text.headings import shortened
from indexer.text.plain import both_ends
from recall.api import Recall
from recall.arguments import DEFAULT_BUDGET, strings
from recall.context.items import Item
from recall.context.listings import StageName
from recall.context.render import NOTICE, escape, render
from recall.results import Details, Hit, Mode, to_json

# Hosts warn of a result above 10,000 tokens, and these keep below that.
_MOST_HITS, _MOST_TOKENS, _PAGE_CHARS = 20, 8000, 12_000
_MOST_AROUND, _BESIDE_BYTES = 5, 1200
_ECHOED_END_CHARS = 250

Several = list[str] | str | None
"""Models often give one value where a list is asked for."""
Id = Annotated[str, Field(description="A memory's id, as `search` or `context` gave it.")]
Day = Annotated[str | None, Field(description="A date or time, such as 2026-04-18.")]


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


class Tools:
    def __init__(self, memory: Recall) -> None:
        self._memory = memory

    def search(
        self,
        query: Annotated[str, Field(description="A question, keywords, an identifier or an error message.")],
        limit: Annotated[int, Field(ge=1, description=f"Up to {_MOST_HITS}.")] = 5,
        category: Annotated[str | None, Field(description="Only this one, such as decision or failure.")] = None,
        tags: Annotated[Several, Field(description="Only memories with all of these.")] = None,
        since: Day = None,
        before: Day = None,
    ) -> Annotated[CallToolResult, Searched]:
        """Search this project's long-term memory by keyword and meaning: past decisions, failures and their fixes,
        preferences, notes. Use it when something fails, or before a choice that may have been made before."""
        result = self._memory.search(
            both_ends(query),
            min(limit, _MOST_HITS),
            since=since or None,
            before=before or None,
            category=category or (),
            tags=_tags(tags),
        )
        items = list(map(_item, result.hits))
        weak = [hit.id for hit in result.hits if hit.weak]
        searched = Searched(
            query=both_ends(result.query, _ECHOED_END_CHARS),
            mode=result.mode,
            degraded=result.degraded,
            pending=result.pending,
            hits=result.hits,
            approved_rules=[hit.id for hit in result.hits if hit.approved],
            warnings=result.warnings,
        )
        remarks = [] if items else ["Nothing matches."]
        remarks += [f"Weak matches, which may not be about the query: {', '.join(weak)}."] * bool(weak)
        remarks += [f"Only keywords were searched: {searched.degraded}."] * bool(searched.degraded)
        return answer(searched, render(items, remarks + result.warnings))

    def context(
        self,
        task: Annotated[str | None, Field(description="What you are about to do.")] = None,
        stage: StageName | None = None,
        files: Annotated[Several, Field(description="Paths that you will work on.")] = None,
        budget: Annotated[int, Field(ge=1, description=f"In tokens, up to {_MOST_TOKENS}.")] = DEFAULT_BUDGET,
        previous: Annotated[
            Several, Field(description="The user's last prompts, oldest first, if the task refers to them.")
        ] = None,
    ) -> Annotated[CallToolResult, Recalled]:
        """Call this before you start a task. It returns the user's approved rules and the memories that bear on the
        task. Without a task it orients you: rules, the current task, the last handoff, recent notes and to-dos."""
        pack = self._memory.context(
            task and both_ends(task),
            previous=list(map(both_ends, strings(previous))),
            budget=min(budget, _MOST_TOKENS),
            stage=stage,
            files=files or (),
        )
        recalled = Recalled(
            status=pack.status,
            text=pack.text,
            ids=[item.id for item in pack.items],
            omitted=pack.omitted,
            degraded=pack.degraded,
            warnings=pack.warnings,
        )
        return answer(recalled, pack.text)

    def get(
        self,
        id: Annotated[str, Field(description="A memory's id, or PATH:LINE for the section around that line.")],
        offset: Annotated[int, Field(ge=0, description="Where to go on in a long text.")] = 0,
        around: Annotated[
            int, Field(ge=0, description=f"Also so many turns or entries on each side, up to {_MOST_AROUND}.")
        ] = 0,
    ) -> Annotated[CallToolResult, Fetched]:
        """Read one memory whole, whatever its status, when an excerpt is not enough."""
        memory, end = self._memory.get(id, around=min(around, _MOST_AROUND)), offset + _PAGE_CHARS
        before, after = (
            [replace(_item(each), text=shortened(each.text, _BESIDE_BYTES)) for each in side]
            for side in (memory.before, memory.after)
        )
        fetched = Fetched(
            memory=replace(_item(memory), text=memory.text[offset:end]),
            tags=list(memory.tags),
            files=list(memory.files),
            supersedes=list(memory.supersedes),
            superseded_by=memory.superseded_by,
            links=[link.to for link in memory.links],
            next_offset=end if end < len(memory.text) else None,
            before=before,
            after=after,
        )
        facts = {
            "Superseded by": fetched.superseded_by,
            "Valid until": memory.valid_until,
            "Links": ", ".join(fetched.links),
            "The text goes on at offset": fetched.next_offset,
        }
        remarks = [f"{name}: {fact}" for name, fact in facts.items() if fact]
        return answer(fetched, render([*before, fetched.memory, *after], remarks))

    def remember(
        self,
        text: Annotated[str, Field(description="One fact that makes sense on its own, with its reason.")],
        category: Annotated[
            str, Field(description="decision, learning, preference, fact, failure, todo, rule or note.")
        ] = "note",
        title: str | None = None,
        tags: Several = None,
        files: Annotated[Several, Field(description="Paths that it is about, from the project's root.")] = None,
        supersedes: Annotated[
            Several, Field(description="The ids of memories that this corrects. They are hidden.")
        ] = None,
        key: Annotated[
            str | None, Field(description="A name with one current value. Use `task` for the state of the work.")
        ] = None,
    ) -> Annotated[CallToolResult, Remembered]:
        """Save what a later conversation will need and the code does not show: a decision and why, a failure and its
        fix, a preference of the user's. Do not save guesses or what you have just recalled. Secrets are masked.
        A rule waits for the user's approval."""
        saved = self._memory.add(
            text,
            category,
            title=title,
            tags=_tags(tags),
            files=files or (),
            supersedes=supersedes or (),
            key=key or None,
        )
        return answer(
            Remembered(
                id=saved.id,
                status=saved.status,
                repeat=saved.repeat,
                masked=saved.masked,
                similar={each.id: each.kind for each in saved.similar},
                warnings=saved.warnings,
            )
        )

    def archive(self, id: Id) -> Annotated[CallToolResult, Archived]:
        """Hide a memory that no longer holds, or close a to-do. The user can restore it. To correct one, use
        `remember` with `supersedes`."""
        saved = self._memory.edit(id, status="archived")
        return answer(Archived(id=saved.id, status=saved.status))

    def status(self) -> Annotated[CallToolResult, Counted]:
        """Show where the store is and how much it holds, to tell an empty memory from a broken one."""
        status = self._memory.status()
        return answer(Counted(**{name: getattr(status, name) for name in Counted.__dataclass_fields__}))


def _tags(given: Several) -> list[str]:
    return [tag.strip() for tag in given.split(",") if tag.strip()] if isinstance(given, str) else given or []


def _item(found: Hit | Details) -> Item:
    assert found.created, "the catalog dates every memory"
    return Item(
        id=found.id,
        section="rule" if found.approved else "relevant",
        title="" if found.approved else found.title,
        text=found.text,
        category=found.category,
        created=found.created,
        path=found.path,
        line=found.line,
        status=found.status,
        scope=found.scope,
    )
