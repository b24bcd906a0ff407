"""Answers a question: the model words the searches, Recall retrieves, and the model answers from what was found."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.endpoint import BadReplyError, EndpointError
from indexer.errors import UsageError
from indexer.memory import is_shareable
from recall.llm import NEEDS_MODEL, ask_for, consult, has_model
from recall.memories.reading import Located, reference_to
from recall.results import Answer, day_of
from recall.search.passages import Passage, openings
from recall.search.pipeline import search
from recall.search.query import Request
from recall.stores.workspace import Scope, Workspace

_GLIMPSES, _GLIMPSE_CHARS = 5, 200
_QUERIES = 4
_PASSAGES = 60
# The reply to a turn often holds the answer, and none of the question's words.
_WITH_NEIGHBOURS = 10
# With the prompt and the reply, this fits the 4,096 tokens with which local servers often start.
_CONTEXT_BYTES = 12_000
_LABEL_BYTES = 35  # A passage's number and author, and its share of the dates.
_UNKNOWN = "The memories do not hold the answer."


@dataclass
class Conclusion:
    answer: str | None
    sources: list[int]
    known: bool


def ask(workspace: Workspace, question: str, where: Filter, now: datetime, scope: Scope = "all") -> Answer:
    where = replace(where, shareable=True, valid_at=now)
    request = Request(query=question, where=where, now=now, limit=_GLIMPSES, by_passage=True)
    if not has_model(workspace):
        raise UsageError(NEEDS_MODEL)
    layouts, asked = workspace.layouts(scope), {"today": f"{now:%A %Y-%m-%d}", "question": question}
    found = search(workspace, layouts, request)
    nearest = [each.hit() for each in found.passages]
    unknown = Answer(text=_UNKNOWN, known=False, warnings=[*found.warnings, *filter(None, [found.degraded])])
    try:
        with suppress(BadReplyError):  # The question alone still finds something.
            glimpses = [hit.text[:_GLIMPSE_CHARS] for hit in nearest]
            queries = ask_for(workspace, "queries", asked | {"found": glimpses}, "queries", str)
            request = replace(request, queries=tuple(queries[:_QUERIES]))
        ranked = search(workspace, layouts, replace(request, limit=_PASSAGES)).passages
        if not (shown := workspace.read(layouts, lambda _: _context(ranked, where))):
            return unknown
        reply = consult(workspace, "answer", asked | {"memories": _listed(list(shown))}, Conclusion)
        if not (reply.known and reply.answer):
            return unknown
        cited = [passage for number, passage in enumerate(shown, 1) if number in reply.sources]
        if not cited or len(cited) < len(set(reply.sources)):
            raise BadReplyError("the answer was refused, as it does not rest on what was retrieved; try a larger model")
    except EndpointError as error:
        return replace(unknown, text="The language model gave no answer.", hits=nearest, degraded=str(error))
    sources = list(dict.fromkeys(shown[each] for each in cited))
    return replace(unknown, text=reply.answer, known=True, sources=sources, hits=[each.hit() for each in cited])


def _context(ranked: list[Passage], where: Filter) -> dict[Passage, str]:
    """Return the passages that the model reads, oldest first, each with a name by which `get` finds its memory."""
    chosen: dict[tuple[str, int], Passage] = {}
    room = _CONTEXT_BYTES
    for rank, passage in enumerate(ranked):
        beside = []
        if passage.memory.thread and rank < _WITH_NEIGHBOURS:
            before, after = lookup.beside(passage.store.catalog, passage.stored.number, where, 1)
            beside = openings(passage.store, after + before, where)
        for each in (passage, *(each for each in passage.later if is_shareable(each.memory)), *beside):
            key, size = (each.store.scope, each.number), len((each.heading + each.text).encode()) + _LABEL_BYTES
            if key not in chosen and size <= room:
                chosen[key], room = each, room - size
    in_order = sorted(chosen.values(), key=lambda each: (each.facts.created, each.number))
    return {each: reference_to(Located(each.store, each.stored)) for each in in_order}


def _listed(passages: list[Passage]) -> list[dict[str, object]]:
    def place(numbered: tuple[int, Passage]) -> tuple[str, str]:
        passage = numbered[1]
        day = day_of(datetime.fromtimestamp(passage.facts.created, UTC))
        return f"{day:%A %Y-%m-%d}", "" if passage.heading.rstrip(":") == passage.memory.author else passage.heading

    return [
        {"date": day, **({"about": heading} if heading else {})}
        | {"passages": [[number, each.memory.author, each.text] for number, each in group]}
        for (day, heading), group in groupby(enumerate(passages, 1), place)
    ]
