"""Search, and the pack that an agent would get for the same words."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request

from recall.interfaces.http.bodies import MOST_ITEMS, MOST_QUERY_CHARS
from recall.interfaces.http.calls import CallersMemory
from recall.interfaces.page.charts import totals
from recall.interfaces.page.screen import screen, show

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
        status = "all" if hidden else "active"
        pinned, recent = (
            memory.list(category=categories, tags=tags, since=since, status=status, pinned=pinned, limit=limit)
            for pinned in (True, False)
        )
        found = {"pinned": pinned, "recent": [each for each in recent if not each.pinned]}
    form = {"q": q, "view": view, "category": category, "tag": tag, "within": within, "hidden": hidden, "limit": limit}
    known = {} if "recall-part" in request.headers else totals(memory.timeline(), "category")
    return show(request, memory, "search.html", categories=dict.fromkeys([*known, *categories]), **form, **found)
