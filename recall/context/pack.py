"""A context pack, from top to bottom."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from indexer.catalog.filters import Filter
from indexer.errors import RecallError, UsageError
from indexer.redaction import Redactor
from recall.arguments import DEFAULT_BUDGET, Strings, asking_time, strings
from recall.context.budget import Focus, fit, tokens
from recall.context.items import Item, Section, passage_item
from recall.context.listings import STAGES, Listings, Stage
from recall.context.log import log_pack
from recall.context.render import CUT, render, size
from recall.results import Mode
from recall.search.passages import Passage
from recall.search.pipeline import search
from recall.search.query import Request
from recall.search.updates import newer_alike, repeats
from recall.stores.projects import granted_dependencies
from recall.stores.warming import STILL_LOADING
from recall.stores.workspace import OWN_SCOPES, OpenStore, Workspace

# An excerpt with its heading seldom takes less, so more hits than this allows would not fit.
_TOKENS_PER_HIT = 70
_LEAST_HITS, _MOST_HITS = 5, 50
_NEAR_MISSES = 5
_NOTE_BYTES = 400

_MENTIONS = 5


@dataclass(frozen=True, kw_only=True)
class Pack:
    status: Literal["hits", "none", "offline"]
    """Whether the store had something to say, had nothing, or could not be read."""
    text: str = ""
    """The Markdown block."""
    hint: str = ""
    """A line or two that ask the agent to search in its own words. They are not part of `text`."""
    missing: list[str] = field(default_factory=list)
    """The task's key words that no memory has."""
    tokens: int = 0
    items: list[Item] = field(default_factory=list)
    omitted: int = 0
    """Memories that did not fit."""
    chance: float | None = None
    """That the store has an answer to the task, if there was one."""
    near_misses: list[str] = field(default_factory=list)
    """The ids of the memories that came closest to being told."""
    proposals: int = 0
    """Awaiting review. Only an orientation counts them."""
    mode: Mode | None = None
    """Of the search, if there was one."""
    degraded: str | None = None
    """Why the search was less than hybrid, or why the store is offline."""
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Reader:
    """Who a pack is for."""

    via: str = "context"
    is_logged: bool = True
    mode: Mode = "hybrid"
    conversation: str | None = None
    """Set when nobody asked for the pack. A prompt then brings only what bears on it."""
    told: set[str] = field(default_factory=set)
    """The marks of what it has been told, to which those of this pack are added."""
    loaded: tuple[str, ...] = ()
    """Files that it has read by other means, such as `AGENTS.md`, as the stores name them. They are left out."""
    only: Filter = field(default_factory=Filter)
    """The thread, author and conditions that it has asked for. Approved rules hold whatever those are."""


def build(
    workspace: Workspace,
    task: str | None = None,
    *,
    queries: Strings = (),
    previous: Strings = (),
    budget: int = DEFAULT_BUDGET,
    stage: str | None = None,
    files: Strings = (),
    now: datetime | None = None,
    reader: Reader | None = None,
) -> Pack:
    """Wrong arguments raise an error. A store that cannot be read gives an `offline` pack."""
    if not isinstance(budget, int) or budget < 1:
        raise UsageError(f"the budget cannot be {budget!r}; give a number of tokens above 0")
    if stage is not None and stage not in STAGES:
        raise UsageError(f"there is no stage {stage!r}; choose one of {', '.join(STAGES)}")
    reader, now, needs = reader or Reader(), asking_time(now), STAGES.get(stage or "")
    task, previous = "".join(strings(task)).strip() or None, strings(previous)
    paths = [workspace.layout.name_given(file) for file in strings(files) if file.strip()]
    pack, focus, has_found = Pack(status="none"), None, False
    try:
        if task:
            request = Request(
                query=task,
                queries=strings(queries),
                previous=previous,
                where=replace(reader.only, valid_at=now, outside_files=reader.loaded),
                limit=min(max(budget // _TOKENS_PER_HIT, _LEAST_HITS), _MOST_HITS),
                mode=reader.mode,
                now=now,
                favour=needs.favour if needs else {},
            )
            pack, focus = _searched(workspace, request, reader)
        if not (task and reader.conversation):
            pack = _looked_up(workspace, pack, needs, paths, now, reader, orients=not task and not paths)
        has_found = bool(pack.items)
        pack = fitted_pack(pack, budget, reader, focus)
    except (RecallError, OSError) as error:
        pack = Pack(status="offline", degraded=Redactor().text(str(error)))
    if reader.is_logged:
        log_pack(
            workspace,
            reader.via,
            pack,
            task,
            why="already told" if has_found else "no answer",
            is_orientation=not task and not paths,
            is_overheard=bool(reader.conversation),
            previous=previous,
            stage=stage,
        )
    return pack


def _searched(workspace: Workspace, request: Request, reader: Reader) -> tuple[Pack, Focus | None]:
    """Search for the passages that bear on a task, here and in the dependencies that have granted it."""
    where = replace(request.where, shareable=True, outside_thread=reader.conversation)
    others = granted_dependencies(workspace)
    found = search(workspace, workspace.layouts("all") | others, replace(request, where=where, by_passage=True))
    for layout in others.values():
        clean = workspace.open_store(layout).store.redactor.text
        found.warnings = [clean(warning, "cross-project") for warning in found.warnings]
    strong = [each for each in found.passages if not each.weak]
    items = {_relevant_item(told): each.probability for each in strong for told in (each, *each.later)}
    pack = Pack(
        status="none",
        items=list(items),
        chance=round(found.ranking.chance, 4) if found.ranking else 0.0,
        near_misses=[each.memory.id for each in found.passages if each.weak],
        mode=found.mode,
        degraded=found.degraded or (STILL_LOADING if reader.mode == "keyword" else None),
        warnings=found.warnings,
    )
    likelihoods = {item.mark: probability for item, probability in items.items()}
    return pack, Focus(likelihoods, found.ranking.terms) if found.ranking else None


def _looked_up(
    workspace: Workspace,
    pack: Pack,
    stage: Stage | None,
    paths: list[str],
    now: datetime,
    reader: Reader,
    *,
    orients: bool,
) -> Pack:
    """Add what belongs in the pack without being searched for, in order of need."""
    favour = stage.favour if stage else {}
    mentions = [item for path in paths for item in _mentioning(workspace, path, now, favour, reader.only)]

    def look_up(open_stores: list[OpenStore]) -> Pack:
        listed = Listings(open_stores, now, reader.loaded, reader.only)
        if orients:
            items = listed.rules() + _with_updates(listed.orientation(stage, reader.conversation))
            return replace(pack, items=items, proposals=listed.proposals())
        about = [item for path in paths for item in listed.about(path)] + mentions
        return replace(pack, items=[*listed.rules(), *pack.items, *_with_updates(about + listed.for_stage(stage))])

    return workspace.read(workspace.layouts("all"), pack.warnings, look_up)


def fitted_pack(pack: Pack, budget: int, reader: Reader, focus: Focus | None = None) -> Pack:
    """Render those of the pack's items that fit and that the reader has not been told, and mark them as told."""
    # Passages share the room whether or not they have been told, or a repeated prompt would bring ever worse ones.
    wanted = [item for item in _without_repeats(pack.items) if focus or item.mark not in reader.told]
    remarks = [f"Proposals that await `recall review`: {pack.proposals}."] if pack.proposals else []
    fitted = fit(wanted, remarks, budget, focus)
    if sum(item.section == "rule" for item in wanted) > sum(item.section == "rule" for item in fitted):
        remarks.append("More approved rules exist than fit here; a larger budget shows them.")
        fitted = fit(wanted, remarks, budget, focus)
    items = _news(fitted, reader.told)
    text = render(items, remarks)
    if tokens(text) > budget:
        text = ""
    omitted = list(dict.fromkeys(item.id for item in wanted if item.id not in {each.id for each in fitted}))
    return replace(
        pack,
        status="hits" if items or (wanted and not fitted) else "none",
        text=text,
        tokens=tokens(text),
        items=items,
        omitted=len(omitted),
        near_misses=[
            name for name in dict.fromkeys(omitted + pack.near_misses) if name not in {item.id for item in fitted}
        ][:_NEAR_MISSES],
    )


def _news(fitted: dict[Item, Item], told: set[str]) -> list[Item]:
    """Return what is shown and has not been told, and add it to `told`. An update is told again with an old value."""

    def mark(item: Item, shown: Item) -> str:
        return f"part of {item.mark}" if item.section == "relevant" and CUT.strip() in shown.text else item.mark

    ids = {item.id for item in fitted}
    news = {
        item: shown
        for item, shown in fitted.items()
        if told.isdisjoint((item.mark, mark(item, shown)))
        and (item.newer in ids or item.section != "relevant" or not item.newer)
    }
    told.update(mark(*pair) for pair in news.items())
    updates = {item.newer for item in news}
    return [shown for item, shown in fitted.items() if item in news or item.id in updates]


def _with_updates(items: list[Item]) -> list[Item]:
    """Mark each short note that a later one among them may have updated."""
    notes = [item for item in items if size(item.text) <= _NOTE_BYTES and item.section not in ("todo", "handoff")]
    newer = newer_alike([item.text for item in notes], [item.created.timestamp() for item in notes])
    ids = {notes[old]: notes[new].id for old, new in newer.items()}
    return [replace(item, newer=ids.get(item)) for item in items]


def _without_repeats(items: Sequence[Item]) -> list[Item]:
    """Keep the first of those that are one memory, or say nearly the same.

    A search may find several passages of one memory. Two rules, and a value and its update, may differ by a word.
    """
    sections: dict[tuple[str, str], Section] = {}
    kept = [
        item for item in dict.fromkeys(items) if sections.setdefault((item.path, item.id), item.section) == item.section
    ]
    updates = {item.newer for item in kept}
    counts = repeats(item.text for item in kept)
    return [
        item
        for item, count in zip(kept, counts, strict=True)
        if not count or item.section == "rule" or item.id in updates
    ]


def search_for_agent(workspace: Workspace, request: Request) -> list[Passage]:
    """Return the best passages of the user's own stores that an agent may see."""
    where = replace(request.where, shareable=True)
    return search(workspace, workspace.layouts("all"), replace(request, where=where)).passages


def _relevant_item(passage: Passage) -> Item:
    item = passage_item(passage, "relevant")
    if item.section != "rule":
        # The innermost heading is enough, unless the passage opens with one. Its path tells the rest.
        heading = "" if passage.text.startswith("#") else passage.heading.rpartition(" > ")[2]
        item = replace(item, heading=passage.memory.author or heading, newer=passage.outdated_by)
    if passage.store.scope in OWN_SCOPES:
        return item
    # Another project's item is masked for this one. What was approved there is no rule here.
    clean = passage.store.store.redactor.text
    texts = {name: getattr(item, name) for name in ("id", "title", "text", "category", "path", "heading", "newer")}
    masked: dict[str, Any] = {name: text and clean(text, "cross-project") for name, text in texts.items()}
    return replace(item, section="relevant", **masked)


def _mentioning(
    workspace: Workspace, path: str, now: datetime, favour: Mapping[str, float], only: Filter
) -> list[Item]:
    """Memories that name a file in their text alone. A bare word is too common to tell a folder by."""
    name = posixpath.basename(path)
    wanted = name if "." in name.strip(".") else path
    if wanted.isalnum() or not wanted.strip(". "):
        return []
    where = replace(only, valid_at=now)
    request = Request(query=path, where=where, limit=_MENTIONS, mode="keyword", now=now, favour=favour)
    return [passage_item(each, "file") for each in search_for_agent(workspace, request) if wanted in each.text]
