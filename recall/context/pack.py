"""A context pack, from top to bottom."""

import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from indexer.catalog.filters import Filter
from indexer.errors import RecallError, UsageError
from indexer.redaction import Redactor
from recall.arguments import DEFAULT_BUDGET, Strings, asking_time, strings
from recall.context.budget import Focus, fit, tokens
from recall.context.items import CUT, STANDING, Item, Pack, Section, mark_of, passage_item, render
from recall.context.listings import STAGES, Listings, Stage
from recall.context.log import log_pack
from recall.context.outline import hint, languages_of, nearest_titles, store_map
from recall.results import remark_on
from recall.search.likeness import repeats
from recall.search.passages import Passage
from recall.search.pipeline import Found, search
from recall.search.query import Request, phrases_in
from recall.stores.projects import granted_dependencies
from recall.stores.workspace import OWN_SCOPES, OpenStore, Workspace

# A passage with its heading seldom takes less, so more hits than this allows would not fit.
_TOKENS_PER_HIT = 70
_LEAST_HITS, _MOST_HITS = 5, 50
_NEAR_MISSES = 5
_MENTIONS = 5
_FACTS_ABOUT_THE_USER = 20
# A pack that tells passages has a hint unless they hold the answer with this probability, if any passage does.
_SURE = 0.95
# Who asks on purpose is told each passage that holds the answer with this probability, if any does.
_LEAST_SHARE = 0.004
_LEAST_FOR_REMARKS = 200
_MASKED_ADDRESS = "The files named have the masked addresses; `allow` under [redaction] shows them."
_MASKED = ("id", "reference", "title", "text", "category", "path", "heading", "newer")
_ONLY_NEAREST = "These are only the nearest passages: memory may not hold the answer."


@dataclass(frozen=True, kw_only=True)
class Reader:
    """Who a pack is for."""

    via: str = "context"
    is_logged: bool = True
    conversation: str | None = None
    """Set when nobody asked for the pack. A prompt then brings only what bears on it."""
    told: set[str] = field(default_factory=set)
    """The marks of what it has been told, to which those of this pack are added."""
    loaded: tuple[str, ...] = ()
    """Files that it has read by other means, such as `AGENTS.md`, as the stores name them. They are left out."""
    only: Filter = field(default_factory=Filter)
    """The thread, author and conditions that it has asked for. Approved rules hold whatever those are."""
    tempered: Callable[[str, Sequence[str]], str] = lambda hint, titles: hint
    """Shortens or drops a hint, given the titles that it names, so that hints do not nag."""


class _Draft(NamedTuple):
    """All that belongs in a pack, before it is fitted."""

    pack: Pack
    focus: Focus | None = None
    remarks: Sequence[str] = ()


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
    """Search, look up, and fit what was found into the budget. A store that cannot be read gives an `offline` pack."""
    if not isinstance(budget, int) or budget < 1:
        raise UsageError(f"the budget cannot be {budget!r}; give a number of tokens above 0")
    if stage is not None and stage not in STAGES:
        raise UsageError(f"there is no stage {stage!r}; choose one of {', '.join(STAGES)}")
    reader, now, needs = reader or Reader(), asking_time(now), STAGES.get(stage or "")
    task, queries, previous = "".join(strings(task)).strip() or None, strings(queries), strings(previous)
    paths = [workspace.layout.name_given(file) for file in strings(files) if file.strip()]
    is_about_user = bool(task and phrases_in(task[:200], "about me"))
    draft, found = _Draft(Pack(status="none")), None
    try:
        if task:
            request = Request(
                query=task,
                queries=queries,
                previous=previous,
                where=replace(reader.only, valid_at=now, outside_files=reader.loaded),
                limit=min(max(budget // _TOKENS_PER_HIT, _LEAST_HITS), _MOST_HITS),
                now=now,
                favour=needs.favour if needs else {},
            )
            found = _search(workspace, request, reader)
            draft = _of_search(found, is_on_purpose=bool(queries))
        if not task and not paths:
            draft = _orientation(workspace, needs, now, reader)
        elif not (task and reader.conversation) or is_about_user:
            draft = _with_listings(workspace, draft, paths, needs, now, reader, is_about_user=is_about_user)
        pack = fitted_pack(draft.pack, budget, reader, draft.focus, draft.remarks)
        if found and not queries and not is_about_user:
            pack = replace(pack, hint=_hint(workspace, found, pack, request.where, reader))
    except (RecallError, OSError) as error:
        pack = Pack(status="offline", degraded=Redactor().text(str(error)))
    if reader.is_logged:
        log_pack(
            workspace,
            reader.via,
            pack,
            task,
            why="already told" if draft.pack.items else "no answer",
            is_orientation=not task and not paths,
            is_overheard=bool(reader.conversation),
            previous=previous,
            stage=stage,
        )
    return pack


def _search(workspace: Workspace, request: Request, reader: Reader) -> Found:
    """Search for the passages that bear on a task, here and in the dependencies that have granted it."""
    where = replace(request.where, shareable=True, outside_thread=reader.conversation)
    others = granted_dependencies(workspace)
    found = search(workspace, workspace.layouts("all") | others, replace(request, where=where, by_passage=True))
    for layout in others.values():
        clean = workspace.open_store(layout).store.redactor.text
        found.warnings = [clean(warning, "cross-project") for warning in found.warnings]
    return found


def _of_search(found: Found, *, is_on_purpose: bool) -> _Draft:
    """Return what a search found. Who asks on purpose is told even weak passages."""
    told = [each for each in found.passages if not each.weak or (is_on_purpose and each.share >= _LEAST_SHARE)]
    items = {_relevant_item(each): each for each in told or found.passages[:is_on_purpose]}
    later = {item: list(map(_relevant_item, each.later)) for item, each in items.items()}
    pack = Pack(
        status="none",
        # A known update comes before its old value. A guess comes after.
        items=[
            each
            for item in later
            for each in (*(new for new in later[item] if new.id == item.newer), item, *later[item])
        ],
        missing=found.missing,
        chance=round(found.ranking.chance, 4) if found.ranking else 0.0,
        near_misses=[each.memory.id for each in found.passages if each.weak],
        mode=found.mode,
        degraded=found.degraded,
        warnings=found.warnings,
    )
    answers = [each for each in items.values() if not each.governs]
    remarks = [_ONLY_NEAREST] if answers and all(each.weak for each in answers) else []
    remarks += [remark_on(found.missing)] if answers and found.missing else []
    probabilities = {item: each.probability for item, each in items.items()}
    return _Draft(pack, Focus(later, probabilities, found.ranking.terms) if found.ranking else None, remarks)


def _orientation(workspace: Workspace, stage: Stage | None, now: datetime, reader: Reader) -> _Draft:
    def look_up(stores: list[OpenStore]) -> _Draft:
        listed = Listings(stores, now, reader.loaded, reader.only)
        items = listed.standing(preferences=True) + listed.work_in_progress(stage, reader.conversation)
        remarks = store_map(stores[0], listed.told(Filter()))
        if proposals := listed.proposals():
            remarks.append(f"Proposals that await `recall review`: {proposals}.")
        pack = Pack(status="none", items=listed.with_updates(items), proposals=proposals, warnings=warnings)
        return _Draft(pack, remarks=remarks)

    warnings: list[str] = []
    return workspace.read("all", look_up, warnings)


def _with_listings(
    workspace: Workspace,
    draft: _Draft,
    paths: list[str],
    stage: Stage | None,
    now: datetime,
    reader: Reader,
    *,
    is_about_user: bool,
) -> _Draft:
    """Add what belongs in a pack that was asked for without being searched for, in order of need."""
    mentions = [item for path in paths for item in _mentioning(workspace, path, now, stage, reader.only)]

    def look_up(stores: list[OpenStore]) -> list[Item]:
        listed = Listings(stores, now, reader.loaded, reader.only)
        about = [item for path in paths for item in listed.about(path)] + mentions + listed.for_stage(stage)
        about += listed.recent(_FACTS_ABOUT_THE_USER) if is_about_user else []
        return [*listed.standing(preferences=is_about_user), *draft.pack.items, *listed.with_updates(about)]

    items = workspace.read("all", look_up, draft.pack.warnings)
    return _Draft(replace(draft.pack, items=items), draft.focus, () if is_about_user else draft.remarks)


def _hint(workspace: Workspace, found: Found, pack: Pack, where: Filter, reader: Reader) -> str:
    """Return the hint, if memory may well hold something that the agent has not been told."""
    own = [each for each in found.passages if each.store.scope in OWN_SCOPES]
    untold = [each for each in own if reader.told.isdisjoint((mark := mark_of(each.text), f"part of {mark}"))]
    share_told = sum(each.share for each in own if each not in untold)
    if not (found.ranking and found.ranking.is_promising and untold) or share_told >= _SURE:
        return ""
    layouts = workspace.layouts("global" if untold[0].store.scope == "global" else "project")
    with workspace.unchecked():
        languages = workspace.read(layouts, lambda stores: languages_of(stores[0], replace(where, shareable=True)))
    titles, has_told = nearest_titles(untold), any(each.section == "relevant" for each in pack.items)
    return reader.tempered(hint(languages, titles, has_told=has_told), titles)


def fitted_pack(
    pack: Pack, budget: int, reader: Reader, focus: Focus | None = None, remarks: Sequence[str] = ()
) -> Pack:
    """Render those of the pack's items that fit and that the reader has not been told, and mark them as told."""
    # Passages share the room whether or not they have been told, or a repeated prompt would bring ever worse ones.
    wanted = [item for item in _without_repeats(pack.items) if focus or _mark(item, item, focus) not in reader.told]
    remarks = remarks if budget >= _LEAST_FOR_REMARKS else ()
    fitted, closing = fit(wanted, remarks, budget, focus), list[str]()
    if _closing(wanted, fitted):
        # Room is set aside for each remark that a second fit could call for, with its largest count.
        closing = _closing(wanted, {}) + _closing([], fitted)
        fitted = fit(wanted, [*remarks, *closing], budget, focus)
    items, ending = _news(fitted, reader.told, focus), _closing(wanted, fitted)[: len(closing)]
    text = render(items, [*(remarks if items or not focus else ()), *(ending if items or not fitted else ())])
    if tokens(text) > budget:
        text = ""
    shown = {item.id for item in fitted}
    omitted = list(dict.fromkeys(item.id for item in wanted if item.id not in shown))
    return replace(
        pack,
        status="hits" if items or (wanted and not fitted) else "none",
        text=text,
        tokens=tokens(text),
        items=items,
        omitted=len(omitted),
        near_misses=[name for name in dict.fromkeys(omitted + pack.near_misses) if name not in shown][:_NEAR_MISSES],
    )


def _closing(wanted: Sequence[Item], fitted: Mapping[Item, Item]) -> list[str]:
    """Return remarks that count what always holds and has no room, and that explain a mask."""
    shown = {item.id for item in fitted}
    absent = {item.id: item.section for item in wanted if item.section in STANDING and item.id not in shown}
    rules = sum(section == "rule" for section in absent.values())
    counts = {"approved rules": rules, "pinned memories and preferences": len(absent) - rules}
    remarks = [f"More {kind} exist than fit here: {count}." for kind, count in counts.items() if count]
    return remarks + [_MASKED_ADDRESS] * any(
        "[REDACTED:email]" in item.text for item in fitted.values() if item.reference
    )


def _mark(item: Item, shown: Item, focus: Focus | None) -> str:
    """Return what is noted once an item has been told.

    An excerpt may later be told whole. A rule from the orientation is told once more when it bears on a task.
    """
    if item.section == "relevant" and CUT.strip() in shown.text:
        return f"part of {item.mark}"
    return f"listed {item.mark}" if item.section in ("rule", "preference") and not focus else item.mark


def _news(fitted: dict[Item, Item], told: set[str], focus: Focus | None) -> list[Item]:
    """Return what is shown and has not been told, and add it to `told`. A later value is told again with an old one."""
    news = [item for item, shown in fitted.items() if told.isdisjoint((item.mark, _mark(item, shown, focus)))]
    told.update(_mark(item, fitted[item], focus) for item in news)
    later = {each.id for item in news for each in (focus.found.get(item, ()) if focus else ())}
    later |= {item.newer for item in news if item.newer}
    return [shown for item, shown in fitted.items() if item in news or item.id in later]


def _without_repeats(items: Sequence[Item]) -> list[Item]:
    """Keep the first of those that are one memory, or say nearly the same.

    A search may find several passages of one memory. Two rules, and a value and its update, may differ by a word.
    What always holds is kept beside its like, since only one of the two may find room.
    """
    sections: dict[tuple[str, str], Section] = {}
    others = [item for item in dict.fromkeys(items) if item.section not in STANDING]
    others = [item for item in others if sections.setdefault((item.path, item.id), item.section) == item.section]
    updates = {item.newer for item in others}
    counts = dict(zip(others, repeats(item.text for item in others), strict=True))
    return [
        item for item in dict.fromkeys(items) if item.section in STANDING or counts.get(item) == 0 or item.id in updates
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
    texts = {name: getattr(item, name) for name in _MASKED}
    masked: dict[str, Any] = {name: text and clean(text, "cross-project") for name, text in texts.items()}
    return replace(item, section="relevant", **masked)


def _mentioning(workspace: Workspace, path: str, now: datetime, stage: Stage | None, only: Filter) -> list[Item]:
    """Return the memories that name a file in their text alone. A bare word is too common to tell a folder by."""
    name = posixpath.basename(path)
    wanted = name if "." in name.strip(".") else path
    if wanted.isalnum() or not wanted.strip(". "):
        return []
    where, favour = replace(only, valid_at=now), stage.favour if stage else {}
    request = Request(query=path, where=where, limit=_MENTIONS, mode="keyword", now=now, favour=favour)
    return [passage_item(each, "file") for each in search_for_agent(workspace, request) if wanted in each.text]
