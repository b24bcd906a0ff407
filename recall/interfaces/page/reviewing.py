"""The screens that keep the user in charge: the inbox, what agents were told, and the overview."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from itertools import accumulate, islice
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request

from indexer.errors import NotFoundError
from recall.api import Recall
from recall.interfaces import presence
from recall.interfaces.http.endpoints import MOST_ITEMS, MOST_QUERY_CHARS, MOST_SKIPPED, CallersMemory
from recall.interfaces.page.browsing import bars, totals
from recall.interfaces.page.screen import look_up, screen, show
from recall.memories.consolidation import Suggestion
from recall.results import Details, opening

router = APIRouter()

_GROUPS = {"contradictions": ("contradiction",), "duplicates": ("duplicate", "recorded"), "stale": ("expired", "stale")}
# Nothing goes stale sooner than this after it was confirmed.
_FRESH = timedelta(days=30)


@screen(router, "/inbox")
def inbox(
    request: Request, memory: CallersMemory, again: bool = False, limit: Annotated[int, Query(ge=1, le=MOST_ITEMS)] = 20
) -> str:
    queue, survey = memory.review(), findings_of(memory.path).latest(memory, asked=again)
    findings = survey.result() if survey and survey.done() else None
    groups = {
        name: list(islice(_unsettled(memory, [each for each in findings or () if each.kind in kinds]), limit + 1))
        for name, kinds in _GROUPS.items()
    }
    return show(
        request,
        memory,
        "inbox.html",
        rules=[each for each in queue if each.category.casefold() == "rule"],
        proposals=[each for each in queue if each.category.casefold() != "rule"],
        comparison="not begun" if not survey else "running" if findings is None else "done",
        limit=limit,
        **groups,
    )


def _unsettled(memory: Recall, findings: Sequence[Suggestion]) -> Iterator[tuple[Suggestion, list[Details]]]:
    """Yield the findings whose memories are as they were found, with those memories."""
    for finding in findings:
        found = [each for name in finding.ids if (each := look_up(memory, name)) and each.status == "active"]
        if list(map(opening, found)) == finding.texts and not _is_confirmed(found):
            yield finding, found


def _is_confirmed(memories: Sequence[Details]) -> bool:
    """Return whether the user has said that a memory still holds, or each of a pair since the later was written."""
    since = datetime.now(UTC) - _FRESH
    if len(memories) > 1:
        since = max(each.created.replace(microsecond=0) for each in memories if each.created)
    return all(any(event.action == "confirm" and event.at >= since for event in each.events) for each in memories)


_QUICK_SECONDS = 0.3
# Comparing more than this keeps a core busy for long enough that the user should ask for it.
_MOST_COMPARED_UNASKED = 5000


class Findings:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._survey: Future[list[Suggestion]] | None = None
        self._compared: int | None = None
        """How many memories the store had at a survey that was too slow to repeat for nothing."""

    def latest(self, memory: Recall, *, asked: bool) -> Future[list[Suggestion]] | None:
        """Return the survey, which may still be running, or None if the store is large and nobody has `asked`."""
        size = sum(row.memories for row in memory.timeline())
        with self._lock:
            is_due = asked or (size != self._compared and size <= _MOST_COMPARED_UNASKED)
            if is_due and (self._survey is None or self._survey.done()):
                self._survey = Future()
                # A daemon, so that Ctrl-C need not wait for it.
                threading.Thread(target=self._make, args=[memory, size, self._survey], daemon=True).start()
            survey = self._survey
        wait([survey] if survey else [], _QUICK_SECONDS)
        return survey

    def _make(self, memory: Recall, size: int, survey: Future[list[Suggestion]]) -> None:
        start = time.monotonic()
        try:
            findings = memory.consolidate().findings
        except Exception as error:
            self._compared = None
            survey.set_exception(error)
        else:
            self._compared = size if time.monotonic() - start > _QUICK_SECONDS / 2 else None
            survey.set_result(findings)


@lru_cache(maxsize=8)
def findings_of(store: Path) -> Findings:
    return Findings()


_PAGE = 20
_CHOICES = 8


@screen(router, "/recalls")
def recalls(
    request: Request,
    memory: CallersMemory,
    only: Literal["", "told", "silent", "unmarked"] = "",
    offset: Annotated[int, Query(ge=0, le=MOST_SKIPPED)] = 0,
) -> str:
    logged = memory.recalls()
    chosen = [
        each
        for each in logged
        if {"": True, "told": each.ids, "silent": not each.ids, "unmarked": not each.verdict}[only]
    ]
    return show(
        request,
        memory,
        "recalls.html",
        only=only,
        is_empty=not logged,
        recalls=chosen[offset : offset + _PAGE],
        look_up=cache(lambda name: look_up(memory, name)),
        tuning=memory.tuning(),
        newer=max(0, offset - _PAGE) if offset else None,
        older=offset + _PAGE if len(chosen) > offset + _PAGE else None,
    )


@screen(router, "/recalls/missing")
def missing(
    request: Request, memory: CallersMemory, id: str, q: Annotated[str, Query(max_length=MOST_QUERY_CHARS)] = ""
) -> str:
    """Asks which memory should have been told."""
    recall = next((each for each in memory.recalls() if each.id == id), None)
    if recall is None:
        raise NotFoundError("this recall is no longer in the log; choose another")
    words = q.strip() or recall.query
    hits = memory.search(words, _CHOICES).hits if words else []
    return show(request, memory, "missing.html", recall=recall, q=q, words=words or "", hits=hits)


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
