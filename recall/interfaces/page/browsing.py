"""The screens that find and show memories: search, one memory, its form, and the timeline."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request

from indexer.store.layout import Layout
from recall.api import Recall
from recall.arguments import choice
from recall.context.items import Pack
from recall.hosts import HOSTS
from recall.interfaces.hook.worker import ORIENTATION_BUDGET, PROMPT_BUDGET
from recall.interfaces.http.endpoints import MOST_ITEMS, MOST_QUERY_CHARS, MOST_SKIPPED, CallersMemory
from recall.interfaces.page import prose
from recall.interfaces.page.screen import Addresses, look_up, screen, show
from recall.results import OWN_SOURCE, Learned, day_of, opening

router = APIRouter()

_MOST_LINKS, _AROUND = 50, 2
_DAYS = {"week": 7, "month": 31, "year": 366}


@screen(router, "/")
def search(
    request: Request,
    memory: CallersMemory,
    q: Annotated[str, Query(max_length=MOST_QUERY_CHARS)] = "",
    view: Literal["hits", "pack", "ask"] = "hits",
    host: str = "claude-code",
    category: str = "",
    tag: str = "",
    within: Literal["", "week", "month", "year"] = "",
    hidden: bool = False,
    limit: Annotated[int, Query(ge=1, le=MOST_ITEMS)] = 15,
) -> str:
    since = datetime.now(UTC) - timedelta(_DAYS[within]) if within else None
    categories, tags = [category] if category else [], [tag.strip()] if tag.strip() else []
    found: dict[str, object]
    if view == "pack":
        found, count = {"pack": _as_told(memory, host, q.strip())}, 0
    elif view == "ask":  # It may cost money, so neither typing nor an address asks.
        found, count = {"answer": memory.ask(q) if "recall-submit" in request.headers and q.strip() else None}, 0
    elif q.strip():
        result = memory.search(q, limit, since=since, category=categories, tags=tags, all=hidden, explain=True)
        found, count = {"result": result}, len(result.hits)
    else:
        status: Literal["all", "active"] = "all" if hidden else "active"
        pinned, recent = (
            memory.list(category=categories, tags=tags, since=since, status=status, pinned=pinned, limit=limit)
            for pinned in (True, False)
        )
        found, count = {"pinned": pinned, "recent": [each for each in recent if not each.pinned]}, len(recent)
    found |= {"has_more": count == limit, "host": host, "hosts": HOSTS}
    form = {"q": q, "view": view, "category": category, "tag": tag, "within": within, "hidden": hidden, "limit": limit}
    known = {} if "recall-part" in request.headers else totals(memory.timeline(), "category")
    return show(request, memory, "search.html", categories=dict.fromkeys([*known, *categories]), **form, **found)


def _as_told(memory: Recall, host: str, prompt: str) -> Pack:
    """Return what a host's hook tells for a first prompt, or without one at the start."""
    choice(host, HOSTS, "host")
    loaded = HOSTS[host].loaded(Layout.at(memory.path).project, [])
    trial = memory.for_agent().conversation("trial", loaded=loaded, hurry=False)
    return trial.context(prompt or None, budget=PROMPT_BUDGET if prompt else ORIENTATION_BUDGET, log=False)


@screen(router, "/memory")
def details(request: Request, memory: CallersMemory, id: str, q: str = "", line: int = 0, lines: int = 0) -> str:
    part = memory.get(id)  # PATH:LINE, as a pack has it, means one section.
    found = memory.get(Addresses.reference(part), around=_AROUND if part.thread or part.category == "document" else 0)
    if part.text != found.text:
        line, lines = part.line, part.text.count("\n") + 1
    body, line = prose.rendered(found, Addresses(request, memory).memory, q, range(line, line + lines))
    return show(
        request,
        memory,
        "memory.html",
        memory=found,
        name=prose.unformatted(found.title or opening(found)),
        body=body,
        line=line,
        times_told=memory.times_told().get(found.id, 0),
        links=[(link, look_up(memory, link.to)) for link in found.links[:_MOST_LINKS]],
    )


@screen(router, "/new")
@screen(router, "/edit")
@screen(router, "/supersede")
def form(request: Request, memory: CallersMemory, id: str = "", text: str = "") -> str:
    action = request.url.path.strip("/")
    return show(
        request, memory, "form.html", action=action, memory=None if action == "new" else memory.get(id), text=text
    )


_PAGE = 50
_MOST_BARS, _FEWEST_BARS = 90, 30
Day = Annotated[date | None, Query(gt=date(1, 1, 3), lt=date(9999, 12, 30))]


@screen(router, "/timeline")
def timeline(
    request: Request,
    memory: CallersMemory,
    category: str = "",
    source: str = "",
    status: Literal["", "active", "proposed", "superseded", "archived"] = "",
    until: Day = None,
    offset: Annotated[int, Query(ge=0, le=MOST_SKIPPED)] = 0,
) -> str:
    chosen = {"category": category, "source": source, "status": status}
    everything = memory.timeline()

    def rows(but: str = "") -> list[Learned]:
        wanted = [(name, value) for name, value in chosen.items() if value and name != but]
        return [row for row in everything if all(getattr(row, name) == value for name, value in wanted)]

    per_day = totals(rows(), "day")
    memories = memory.list(
        category=category or (),
        source=source or None,
        status=status or "all",
        before=datetime.combine(until + timedelta(1), time()).astimezone() if until else None,
        scope="project",
        limit=_PAGE + 1,
        offset=offset,
    )
    days = defaultdict(list)
    for each in memories[:_PAGE]:
        days[day_of(each.created or datetime.now(UTC))].append(each)
    return show(
        request,
        memory,
        "timeline.html",
        chosen=chosen,
        facets={name: totals(rows(but=name), name) for name in ("category", "source", "status")},
        own_source=OWN_SOURCE,
        bars=_bars(per_day) if per_day else [],
        until=until,
        per_day=per_day,
        days=[(day, days[day]) for day in sorted(days, reverse=True) if day <= (until or day)],
        newer=max(0, offset - _PAGE) if offset else None,
        older=offset + _PAGE if len(memories) > _PAGE else None,
    )


def _bars(per_day: dict[str, int]) -> list[tuple[date, date, int]]:
    """Return the first day, last day and memories of equal spans, up to the last day on which anything was learned."""
    days = {date.fromisoformat(day).toordinal(): count for day, count in per_day.items()}
    end, step = max(days), (max(days) - min(days)) // _MOST_BARS + 1
    ends = range(end, max(0, min(min(days) - 1, end - _FEWEST_BARS)), -step)
    spans = [(max(1, last - step + 1), last) for last in reversed(ends)]
    return [
        (date.fromordinal(first), date.fromordinal(last), sum(n for day, n in days.items() if first <= day <= last))
        for first, last in spans
    ]


def totals(rows: Iterable[Learned], by: Literal["day", "category", "source", "status"]) -> dict[str, int]:
    """Return the number of memories for each value, the commonest first."""
    counts: Counter[str] = Counter()
    for row in rows:
        counts[getattr(row, by)] += row.memories
    return dict(counts.most_common())
