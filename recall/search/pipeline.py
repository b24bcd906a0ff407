"""A search, from top to bottom."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from indexer.catalog import totals
from indexer.errors import VectorsUnavailableError
from indexer.pipeline.vectorise import VectorStore
from indexer.store.layout import Layout
from indexer.vectors.segments import UnusableSegmentError
from recall.examples.vectors import example_vectors
from recall.ranking.evidence import Evidence
from recall.ranking.relevance import Ranking, rank
from recall.results import Mode, SearchResult
from recall.search.aliases import with_aliases
from recall.search.gather import EmbeddedQuestion, gather
from recall.search.query import Question, Request, understand
from recall.search.shortlist import Found, shortlist
from recall.search.spelling import with_spellings
from recall.search.vectors import VectorLeg
from recall.stores.workspace import OWN_SCOPES, OpenStore, Workspace

_RERANKED = 30


@dataclass
class Outcome:
    result: SearchResult
    found: list[Found]
    """The memory behind each hit."""
    ranking: Ranking | None
    """None if the legs found nothing."""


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
    store = open_stores[0].store
    redact = store.redactor.text
    if request.threshold is None:
        request = replace(request, threshold=store.config.threshold)
    question = understand(redact(request.query), request.now, request.previous, redact)
    question, corrections = with_spellings(question, open_stores, request.where)
    # A masked address is still found by its hash.
    question = replace(question, terms=question.terms | dict.fromkeys(store.redactor.address_terms(request.query), 1.0))
    question = with_aliases(question, open_stores, request.where)
    embedded, degraded = _embed(workspace, question, open_stores, request.mode, damage)
    mode: Mode = request.mode if embedded else "keyword"
    pool = gather(open_stores, question, embedded, request)
    ranking = rank(Evidence(question, pool, mode, request.half_life), request) if pool.passages else None
    if ranking and request.rerank:
        try:
            ranking = _reranked(workspace, ranking, request)
        except VectorsUnavailableError as error:
            degraded = degraded or str(error)
    found = shortlist(open_stores, ranking, request) if ranking else []
    notes += [f"searched for {each.found!r} in place of {each.typed!r}" for each in corrections]
    result = SearchResult(
        query=question.text,
        mode=mode,
        degraded=degraded and redact(degraded),
        pending=_pending(workspace, open_stores, [] if damage else notes),
        hits=[each.hit for each in found],
        warnings=notes,
    )
    return Outcome(result, found, ranking)


def _embed(
    workspace: Workspace, question: Question, open_stores: list[OpenStore], mode: Mode, damage: str | None
) -> tuple[EmbeddedQuestion | None, str | None]:
    """Return what the vector leg needs, or why it cannot run although it was asked to."""
    if mode == "keyword" or damage:
        return None, damage
    try:
        embedder = workspace.models.embedder(open_stores[0].store)
        legs = [VectorLeg(open_store, embedder.fingerprint) for open_store in open_stores]
        if not any(leg.size for leg in legs) and any(totals.chunks(each.catalog) for each in open_stores):
            return None, f"there are no vectors of {embedder.name} yet; `recall index` makes them"
        vectors = embedder.embed_queries([question.text, question.in_context] if question.earlier else [question.text])
        return EmbeddedQuestion(legs, vectors[0], vectors[-1], example_vectors(embedder)), None
    except VectorsUnavailableError as error:
        return None, str(error)


def _reranked(workspace: Workspace, ranking: Ranking, request: Request) -> Ranking:
    """Let a cross-encoder read the leading passages, and rank again with its verdicts."""
    evidence, leading = ranking.evidence, ranking.order()[:_RERANKED]
    passages = [f"{each.heading} {each.text}" for each in map(evidence.pool.passages.__getitem__, leading)]
    verdicts = workspace.models.reranker().scores(evidence.question.text, passages)
    judged = np.zeros(len(evidence.pool.passages))
    judged[leading] = np.array(verdicts) - min(verdicts)
    return rank(evidence, request, judged)


def _pending(workspace: Workspace, open_stores: list[OpenStore], notes: list[str]) -> int:
    model = workspace.models.fingerprint(open_stores[0].store)
    # Indexing from here would not reach the projects that this one depends on.
    open_stores = [each for each in open_stores if each.scope in OWN_SCOPES] or open_stores
    pending = sum(totals.pending(open_store.catalog, model) for open_store in open_stores)
    workspace.wants_indexing |= bool(model and pending)
    for open_store in open_stores:
        if model and not pending and VectorStore(open_store.store, open_store.catalog, model).table_is_damaged():
            notes.append("the vector table has changed on disk; its view still answers, and `recall index` repairs it")
            workspace.wants_indexing = True
    return pending
