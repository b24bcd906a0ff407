"""What agents were told, and the user's marks for it."""

from functools import cache
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request

from indexer.errors import NotFoundError
from recall.interfaces.http.bodies import MOST_QUERY_CHARS, MOST_SKIPPED
from recall.interfaces.http.calls import CallersMemory
from recall.interfaces.page.screen import look_up, screen, show

router = APIRouter()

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
