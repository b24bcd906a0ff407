"""A search, from top to bottom."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from indexer.catalog import totals
from indexer.errors import VectorsUnavailableError
from indexer.pipeline.vectorise import VectorStore
from indexer.store.layout import Layout
from indexer.vectors.segments import UnusableSegmentError
from recall.query.question import Question, understand
from recall.query.request import Request
from recall.ranking.fusion import rank
from recall.results import Mode, SearchResult
from recall.search.aliases import with_aliases
from recall.search.gather import Retrievers, gather
from recall.search.keywords import Bm25
from recall.search.shortlist import Found, shortlist
from recall.search.vectors import VectorLeg
from recall.workspace.stores import OpenStore, Workspace


@dataclass
class Outcome:
    result: SearchResult
    found: list[Found]
    """The memory and the evidence behind each hit."""


def search(workspace: Workspace, layouts: Mapping[str, Layout], request: Request) -> Outcome:
    notes: list[str] = []
    # A writer that merges vector files can take one from under a snapshot. Twice running, it is damage.
    for _ in range(2):
        with suppress(UnusableSegmentError):
            return workspace.read(layouts, notes, partial(_search, workspace, request, notes, None))
    workspace.wants_indexing = True
    reason = "the stored vectors are damaged; `recall index` restores them"
    return workspace.read(layouts, notes, partial(_search, workspace, request, notes, reason))


def _search(
    workspace: Workspace, request: Request, notes: list[str], damage: str | None, open_stores: list[OpenStore]
) -> Outcome:
    store, without = open_stores[0].store, request.without
    question = understand(store.redactor.text(request.query), request.now, headline="headline" not in without)
    question = with_aliases(question, open_stores, request.where)
    retrievers, mode, degraded = _retrievers(workspace, request, question, open_stores, damage)
    gathered = gather(retrievers, question, request)
    ranking = rank(question, gathered.pool, request)
    reranker = None
    if request.rerank:
        try:
            reranker = workspace.models.reranker()
        except VectorsUnavailableError as error:
            degraded = degraded or str(error)
    found = shortlist(question, retrievers, gathered, ranking, request, reranker)
    result = SearchResult(
        query=question.text,
        mode=mode,
        degraded=degraded and store.redactor.text(degraded),
        pending=_pending(workspace, open_stores, [] if damage else notes),
        hits=[each.hit for each in found],
        warnings=notes,
    )
    return Outcome(result, found)


def _retrievers(
    workspace: Workspace, request: Request, question: Question, open_stores: list[OpenStore], damage: str | None
) -> tuple[Retrievers, Mode, str | None]:
    """The legs that can run, the mode that they make, and why it is not the one asked for."""
    bm25 = Bm25(open_stores, question.terms, whole="document" not in request.without)
    keywords_only = Retrievers(open_stores, bm25, [], None)
    if request.mode == "keyword" or damage:
        return keywords_only, "keyword", damage
    try:
        embedder = workspace.models.embedder(open_stores[0].store)
        legs = [VectorLeg(open_store, embedder.fingerprint) for open_store in open_stores]
        if bm25.chunks and not any(leg.size for leg in legs):
            return (
                keywords_only,
                "keyword",
                f"there are no vectors of {embedder.name} yet; `recall index` makes them",
            )
        both = replace(
            keywords_only, vectors=legs, query_vector=embedder.embed_query(question.text), model=embedder.name
        )
    except VectorsUnavailableError as error:
        return keywords_only, "keyword", str(error)
    return replace(both, use_keywords=request.mode == "hybrid"), request.mode, None


def _pending(workspace: Workspace, open_stores: list[OpenStore], notes: list[str]) -> int:
    model = workspace.models.fingerprint(open_stores[0].store)
    pending = sum(totals.pending(open_store.catalog, model) for open_store in open_stores)
    workspace.wants_indexing |= bool(model and pending)
    for open_store in open_stores:
        if model and not pending and VectorStore(open_store.store, open_store.catalog, model).table_is_damaged():
            notes.append("the vector table has changed on disk; its view still answers, and `recall index` repairs it")
            workspace.wants_indexing = True
    return pending
