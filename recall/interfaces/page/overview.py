"""How the store grows, what is recalled from it, and whether it is well."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import accumulate, islice

from fastapi import APIRouter, Request

from recall.interfaces import presence
from recall.interfaces.http.calls import CallersMemory
from recall.interfaces.page.charts import bars, totals
from recall.interfaces.page.screen import look_up, screen, show

router = APIRouter()

_LISTED = 6


@screen(router, "/overview")
def overview(request: Request, memory: CallersMemory) -> str:
    rows, recalls = memory.timeline(), memory.recalls()
    active = [row for row in rows if row.status == "active"]
    week_ago = datetime.now(UTC) - timedelta(days=7)
    times = Counter(name for each in recalls for name in set(each.ids))
    most = ((found, count) for name, count in times.most_common() if (found := look_up(memory, name)))
    newest = memory.list(scope="project", limit=len(times) + _LISTED) if recalls else []
    growth = bars(rows)
    return show(
        request,
        memory,
        "overview.html",
        categories=totals(active, "category"),
        this_week=sum(row.memories for row in rows if row.day > f"{week_ago:%Y-%m-%d}"),
        growth=growth,
        sizes=list(accumulate(bar.memories for bar in growth)),
        recalls=recalls,
        most=list(islice(most, _LISTED)),
        never=[each for each in newest if each.id not in times][:_LISTED],
        address=f"http://{request.headers['host']}",
        agent_token=request.app.state.tokens.agent,
    )


@screen(router, "/overview/indexing")
def indexing(request: Request, memory: CallersMemory) -> str:
    return show(request, memory, "indexing.html", status=memory.status())


@screen(router, "/overview/health")
def health(request: Request, memory: CallersMemory) -> str:
    """The doctor reads the whole index, so the overview does not wait for it."""
    findings = [*memory.doctor(), *presence.findings(memory)]
    return show(request, memory, "health.html", findings=sorted(findings, key=lambda each: each.level == "ok"))
