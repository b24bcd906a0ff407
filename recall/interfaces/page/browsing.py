"""The screens that find and show memories: search, one memory, its form, and the timeline."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Literal, NamedTuple

from fastapi import APIRouter, Query, Request

from recall.interfaces.http.endpoints import MOST_ITEMS, MOST_QUERY_CHARS, MOST_SKIPPED, CallersMemory
from recall.interfaces.page import prose
from recall.interfaces.page.screen import Addresses, look_up, screen, show
from recall.results import OWN_SOURCE, Learned, day_of, opening

router = APIRouter()

_DAYS = {"week": 7, "month": 31, "year": 366}
_HOOK_BUDGET = 1000


@screen(router, "/")
def search(
    request: Request,
    memory: CallersMemory,
    q: Annotated[str, Query(max_length=MOST_QUERY_CHARS)] = "",
    view: Literal["hits", "pack"] = "hits",
    category: str = "",
    tag: str = "",
    within: Literal["", "week", "month", "year"] = "",
    hidden: bool = False,
    limit: Annotated[int, Query(ge=1, le=MOST_ITEMS)] = 15,
) -> str:
    since = datetime.now(UTC) - timedelta(_DAYS[within]) if within else None
    categories, tags = [category] if category else [], tag.replace(",", " ").split()
    found: dict[str, object]
    if view == "pack":
        found = {"pack": memory.context(q, budget=_HOOK_BUDGET, log=False)}
    elif q.strip():
        found = {
            "result": memory.search(q, limit, since=since, category=categories, tags=tags, all=hidden, explain=True)
        }
    else:
        status: Literal["all", "active"] = "all" if hidden else "active"
        pinned, recent = (
            memory.list(category=categories, tags=tags, since=since, status=status, pinned=pinned, limit=limit)
            for pinned in (True, False)
        )
        found = {"pinned": pinned, "recent": [each for each in recent if not each.pinned]}
    form = {"q": q, "view": view, "category": category, "tag": tag, "within": within, "hidden": hidden, "limit": limit}
    known = {} if "recall-part" in request.headers else totals(memory.timeline(), "category")
    return show(request, memory, "search.html", categories=dict.fromkeys([*known, *categories]), **form, **found)


_MOST_LINKS = 50
_TURNS_AROUND = 2


@screen(router, "/memory")
def details(request: Request, memory: CallersMemory, id: str, q: str = "", line: int | None = None) -> str:
    found = memory.get(id)
    if found.thread:
        found = memory.get(id, around=_TURNS_AROUND)
    return show(
        request,
        memory,
        "memory.html",
        memory=found,
        name=prose.unformatted(found.title or opening(found)),
        body=prose.rendered(found, Addresses(request).memory, q, line if line and line > found.line else None),
        links=[(link, look_up(memory, link.to)) for link in found.links[:_MOST_LINKS]],
    )


@screen(router, "/edit")
def edit(request: Request, memory: CallersMemory, id: str) -> str:
    return show(request, memory, "form.html", action="edit", memory=memory.get(id), text="")


@screen(router, "/supersede")
def supersede(request: Request, memory: CallersMemory, id: str) -> str:
    return show(request, memory, "form.html", action="supersede", memory=memory.get(id), text="")


@screen(router, "/new")
def new(request: Request, memory: CallersMemory, text: str = "") -> str:
    return show(request, memory, "form.html", action="add", memory=None, text=text)


_PAGE = 50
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

    matching = rows()
    memories = memory.list(
        category=category or (),
        source=source or None,
        status=status or "all",
        before=_end_of(until) if until else None,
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
        bars=bars(matching),
        until=until,
        per_day=totals(matching, "day"),
        days=[(day, days[day]) for day in sorted(days, reverse=True) if day <= (until or day)],
        newer=max(0, offset - _PAGE) if offset else None,
        older=offset + _PAGE if len(memories) > _PAGE else None,
    )


def _end_of(day: date) -> datetime:
    return datetime.combine(day + timedelta(1), time()).astimezone()


_MOST_BARS, _FEWEST_BARS = 90, 30


class Bar(NamedTuple):
    first: date
    last: date
    memories: int


def bars(rows: Sequence[Learned]) -> list[Bar]:
    """Return equal spans of days, oldest first, that end with the last day on which anything was learned."""
    if not rows:
        return []
    days = [date.fromisoformat(row.day) for row in rows]
    end, span = max(days), (max(days) - min(days)).days + 1
    step = -(-span // _MOST_BARS)
    counts: Counter[int] = Counter()
    for day, row in zip(days, rows, strict=True):
        counts[(end - day).days // step] += row.memories
    return [
        Bar(_before(end, (back + 1) * step - 1), _before(end, back * step), counts[back])
        for back in reversed(range(max(max(counts) + 1, _FEWEST_BARS)))
    ]


def totals(rows: Iterable[Learned], by: Literal["day", "category", "source", "status"]) -> dict[str, int]:
    """Return the number of memories for each value, the commonest first."""
    counts: Counter[str] = Counter()
    for row in rows:
        counts[getattr(row, by)] += row.memories
    return dict(counts.most_common())


def _before(day: date, days: int) -> date:
    return day - timedelta(min(days, day.toordinal() - 1))
