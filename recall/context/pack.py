"""A context pack, from top to bottom."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal

import numpy as np

from indexer.catalog.filters import Filter
from indexer.errors import RecallError, UsageError
from indexer.redaction import Redactor
from recall.arguments import DEFAULT_BUDGET, Strings, moment, strings
from recall.context.budget import fit, tokens
from recall.context.items import Item
from recall.context.listings import Listings
from recall.context.log import log_recall
from recall.context.matches import as_items, mentioning, shareable_hits
from recall.context.render import render
from recall.context.stages import STAGES, Stage
from recall.query.request import Request
from recall.ranking.wording import duplicate_factors
from recall.results import Mode
from recall.workspace.stores import OpenStore, Workspace
from recall.workspace.warming import STILL_LOADING

# A hit with its heading seldom takes less, so more hits than this allows would not fit.
_TOKENS_PER_HIT = 150
_LEAST_HITS, _MOST_HITS = 5, 50


@dataclass(frozen=True, kw_only=True)
class Pack:
    status: Literal["hits", "none", "offline"]
    """Whether the store had something to say, had nothing, or could not be read."""
    text: str = ""
    """The Markdown block."""
    tokens: int = 0
    items: list[Item] = field(default_factory=list)
    omitted: int = 0
    """Memories that did not fit."""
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
    mode: Mode = "hybrid"
    conversation: str | None = None
    """Set when nobody asked for the pack. A prompt then brings only what bears on it, and its words are not logged."""
    told: set[str] = field(default_factory=set)
    """The marks of what it has been told, to which those of this pack are added."""
    loaded: tuple[str, ...] = ()
    """Files that it has read by other means, such as `AGENTS.md`, as the stores name them. They are left out."""


def build(
    workspace: Workspace,
    task: str | None = None,
    *,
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
    reader, now = reader or Reader(), moment(now, "now") or datetime.now(UTC)
    task = "".join(strings(task)).strip() or None
    paths = [workspace.layout.name_given(file) for file in strings(files) if file.strip()]
    try:
        pack = fitted_pack(
            _gather(workspace, task, strings(previous), STAGES.get(stage or ""), paths, now, budget, reader),
            budget,
            reader,
        )
    except (RecallError, OSError) as error:
        pack = Pack(status="offline", degraded=Redactor().text(str(error)))
    asked = None if reader.conversation else task
    log_recall(workspace, reader.via, asked, pack.status, (item.id for item in pack.items), stage)
    return pack


def _gather(
    workspace: Workspace,
    task: str | None,
    previous: tuple[str, ...],
    stage: Stage | None,
    paths: list[str],
    now: datetime,
    budget: int,
    reader: Reader,
) -> Pack:
    """Everything that belongs in the pack, in order of need."""
    pack = Pack(status="none")
    favour = stage.favour if stage else {}
    if task:
        limit = _LEAST_HITS if reader.conversation else min(max(budget // _TOKENS_PER_HIT, _LEAST_HITS), _MOST_HITS)
        request = Request(
            query=task,
            previous=previous,
            where=Filter(valid_at=now, outside_files=reader.loaded),
            limit=limit,
            mode=reader.mode,
            now=now,
            favour=favour,
        )
        result, found = shareable_hits(workspace, request, reader.conversation)
        pack = replace(
            pack,
            items=as_items(workspace, [each for each in found if not each.hit.weak], "relevant"),
            mode=result.mode,
            degraded=result.degraded or (STILL_LOADING if reader.mode == "keyword" else None),
            warnings=result.warnings,
        )
        if reader.conversation:
            return pack
    mentions = [item for path in paths for item in mentioning(workspace, path, now, favour)]

    def look_up(open_stores: list[OpenStore]) -> Pack:
        listed = Listings(open_stores, now, reader.loaded)
        if not task and not paths:
            items = listed.rules() + listed.orientation(stage, reader.conversation)
            return replace(pack, items=items, proposals=listed.proposals())
        about = [item for path in paths for item in listed.about(path)] + mentions
        leading, rest = pack.items[:_LEAST_HITS], pack.items[_LEAST_HITS:]
        return replace(pack, items=[*listed.rules(), *leading, *about, *listed.for_stage(stage), *rest])

    return workspace.read(workspace.layouts("all"), pack.warnings, look_up)


def fitted_pack(pack: Pack, budget: int, reader: Reader) -> Pack:
    """Render those of the pack's items that the reader has not been told and that fit, and mark them as told."""
    wanted = [item for item in _without_repeats(pack.items) if item.mark not in reader.told]
    remarks = [f"Proposals that await `recall review`: {pack.proposals}."] if pack.proposals else []
    fitted = fit(wanted, remarks, budget)
    if sum(item.section == "rule" for item in wanted) > sum(item.section == "rule" for item, _ in fitted):
        remarks.append("More approved rules exist than fit here; a larger budget shows them.")
        fitted = fit(wanted, remarks, budget)
    reader.told.update(item.mark for item, _ in fitted)
    items = [shown for _, shown in fitted]
    text = render(items, remarks)
    if tokens(text) > budget:
        text = ""
    status: Literal["hits", "none"] = "hits" if wanted else "none"
    return replace(pack, status=status, text=text, tokens=tokens(text), items=items, omitted=len(wanted) - len(items))


def _without_repeats(items: Sequence[Item]) -> list[Item]:
    """The first of those that are one memory or say nearly the same. Two rules may differ by one word."""
    firsts: dict[tuple[str, str], Item] = {}
    for item in items:
        firsts.setdefault((item.path, item.id), item)
    factors = duplicate_factors([item.text for item in firsts.values()], -np.arange(len(firsts), dtype=np.float64))
    return [
        item for item, factor in zip(firsts.values(), factors, strict=True) if factor == 1 or item.section == "rule"
    ]
