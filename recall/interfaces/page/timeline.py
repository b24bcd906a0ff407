"""What was learned when."""

from collections import defaultdict
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request

from recall.interfaces.http.bodies import MOST_SKIPPED
from recall.interfaces.http.calls import CallersMemory
from recall.interfaces.page.charts import bars, totals
from recall.interfaces.page.screen import screen, show
from recall.results import OWN_SOURCE, Learned, day_of

router = APIRouter()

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
