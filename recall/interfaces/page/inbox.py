"""What waits for the user: rules, proposals, contradictions, duplicates and stale memories."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Query, Request

from recall.api import Recall
from recall.interfaces.http.bodies import MOST_ITEMS
from recall.interfaces.http.calls import CallersMemory
from recall.interfaces.page.findings import findings_of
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
