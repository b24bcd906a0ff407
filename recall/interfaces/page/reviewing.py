"""The screens that keep the user in charge: the inbox, what agents were told, and the overview."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request

from indexer.errors import NotFoundError, RecallError
from indexer.memory import Memory
from recall.api import Recall, redact_message
from recall.hosts import install
from recall.interfaces.http.endpoints import MOST_ITEMS, MOST_QUERY_CHARS, MOST_SKIPPED, CallersMemory
from recall.interfaces.page.browsing import totals
from recall.interfaces.page.screen import look_up, screen, show, waiting
from recall.memories.consolidation import Consolidation, Suggestion
from recall.memories.reading import related
from recall.memories.rules import RULE, is_rule, review_hash
from recall.results import Details, Learned, Related, opening

router = APIRouter()

_GROUPS = {"contradictions": ("contradiction",), "duplicates": ("duplicate", "recorded"), "stale": ("expired", "stale")}
_QUICK_SECONDS = 0.3
# Comparing more than this keeps a core busy for long enough that the user should ask for it.
_MOST_COMPARED_UNASKED = 5000


@screen(router, "/inbox")
def inbox(
    request: Request, memory: CallersMemory, again: bool = False, limit: Annotated[int, Query(ge=1, le=MOST_ITEMS)] = 20
) -> str:
    queue, survey = waiting(memory), _survey_of(memory.path)
    is_running = survey.renew(memory, asked=again)
    return show(
        request,
        memory,
        "inbox.html",
        rules=[entry for entry in queue if is_rule(entry[1])],
        proposals=[entry for entry in queue if not is_rule(entry[1])],
        review_hash=review_hash,
        effects=partial(_effects, memory),
        comparison="running" if is_running else "done" if survey.report else "not begun",
        degraded=survey.report and survey.report.degraded,
        limit=limit,
        **{name: list(islice(survey.unsettled(memory, kinds), limit + 1)) for name, kinds in _GROUPS.items()},
    )


def _effects(store: Recall, scope: str, proposal: Memory) -> dict[str, Related]:
    """Return the memories that accepting a proposal hides, and those that it is like, by their ids."""
    named = [found for name in proposal.supersedes if (found := look_up(store, name))]
    keyed = store.list(key=proposal.key, scope="global" if scope == "global" else "project") if proposal.key else []
    hidden = [related(each, "") for each in (*named, *keyed)] + [later for each in named for later in each.history]
    found = {each.id: each for each in itself.similar} if (itself := look_up(store, proposal.id)) else {}
    return found | {each.id: replace(each, kind="hidden") for each in hidden if each.status == "active"}


class _Survey:
    """The latest report of `consolidate`, which is made in the background."""

    def __init__(self) -> None:
        self.report: Consolidation | None = None
        self._began, self._running = datetime.now(UTC), threading.Lock()
        self._compared: list[Learned] | None = None
        """What the store held at a survey that was too slow to repeat for nothing."""

    def renew(self, memory: Recall, *, asked: bool) -> bool:
        """Start another if it is due, wait a moment, and return whether it is still running."""
        held = memory.timeline()
        is_due = asked or (held != self._compared and sum(row.memories for row in held) <= _MOST_COMPARED_UNASKED)
        if is_due and self._running.acquire(blocking=False):
            threading.Thread(target=self._make, args=[memory, held], daemon=True).start()  # Ctrl-C need not wait.
        if is_done := self._running.acquire(timeout=_QUICK_SECONDS):
            self._running.release()
        return not is_done

    def _make(self, memory: Recall, held: list[Learned]) -> None:
        began = datetime.now(UTC)
        try:
            self.report, self._began = memory.consolidate(), began
        except (RecallError, OSError) as error:
            self.report = Consolidation([], [], by_meaning=False, degraded=redact_message(str(error), memory))
        finally:
            self._compared = held if (datetime.now(UTC) - began).total_seconds() > _QUICK_SECONDS / 2 else None
            self._running.release()

    def unsettled(self, memory: Recall, kinds: Sequence[str]) -> Iterator[tuple[Suggestion, list[Details]]]:
        """Yield the findings whose memories are as they were found, and that the user has not answered since."""
        for finding in (each for each in (self.report.findings if self.report else ()) if each.kind in kinds):
            found = [each for name in finding.ids if (each := look_up(memory, name)) and each.status == "active"]
            if list(map(opening, found)) == finding.texts:
                since = max(each.created or self._began for each in found) if found[1:] else self._began
                if not all(any(it.action == "confirm" and it.at >= since for it in each.events) for each in found):
                    yield finding, found


@lru_cache(maxsize=8)
def _survey_of(store: Path) -> _Survey:
    return _Survey()


_PAGE = 20
_CHOICES = 8


@screen(router, "/recalls")
def recalls(
    request: Request,
    memory: CallersMemory,
    only: Literal["", "told", "silent", "marked", "unmarked"] = "",
    offset: Annotated[int, Query(ge=0, le=MOST_SKIPPED)] = 0,
) -> str:
    logged = memory.recalls()
    chosen = [
        each
        for each in logged
        if only in ("", "told" if each.ids or each.text else "silent", "marked" if each.verdict else "unmarked")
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
    """Ask which memory should have been told."""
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
    times = Counter(memory.times_told())
    most = ((found, count) for name, count in times.most_common() if (found := look_up(memory, name)))
    newest = memory.list(scope="project", limit=len(times) + _LISTED) if times else []
    return show(
        request,
        memory,
        "overview.html",
        categories=totals(active, "category"),
        this_week=sum(row.memories for row in rows if row.day > f"{week_ago:%Y-%m-%d}"),
        rules=sorted(memory.list(category=RULE), key=lambda each: -times[each.id]),
        times=times,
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
    """Show the doctor's findings. It reads the whole index, so the overview does not wait for it."""
    findings = [*memory.doctor(), *install.findings(memory)]
    return show(request, memory, "health.html", findings=sorted(findings, key=lambda each: each.level == "ok"))
