"""A search, from top to bottom."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise, zip_longest

import numpy as np

from indexer.catalog import totals
from indexer.errors import VectorsUnavailableError
from indexer.pipeline.vectorise import VectorStore
from indexer.store.layout import Layout
from indexer.text.analysis import count_terms
from indexer.text.structure import blocks
from indexer.vectors.segments import UnusableSegmentError
from recall.examples import example_vectors
from recall.results import Hit, Mode, SearchResult
from recall.search.legs import VectorLeg, derived
from recall.search.passages import Column, Passage, with_memories
from recall.search.query import Question, Request, parse
from recall.search.rank import Ranking, explain, rank
from recall.search.retrieve import Embedding, retrieve
from recall.search.spelling import missing_words, with_aliases, with_spellings
from recall.search.updates import note_updates
from recall.stores.workspace import OWN_SCOPES, OpenStore, Workspace

_RERANKED = 30
_DAMAGED = "the stored vectors are damaged; `recall index` restores them"


@dataclass(kw_only=True)
class Found:
    """The best passages, and how the search went."""

    query: str
    passages: list[Passage]
    ranking: Ranking | None
    """None if the legs found nothing."""
    missing: list[str]
    mode: Mode
    degraded: str | None
    pending: int
    warnings: list[str]

    def result(self, hits: list[Hit]) -> SearchResult:
        return SearchResult(
            query=self.query,
            mode=self.mode,
            degraded=self.degraded,
            pending=self.pending,
            hits=hits,
            missing=self.missing,
            warnings=self.warnings,
        )


def search(workspace: Workspace, layouts: Mapping[str, Layout], request: Request) -> Found:
    """Catch up with the files, and search a snapshot of the stores. A damaged index is replaced on the way."""
    warnings: list[str] = []
    attempt = partial(_search, workspace, request=request, warnings=warnings)
    # A writer that merges vector files can take one from under a snapshot. Twice running, it is damage.
    for _ in range(2):
        with suppress(UnusableSegmentError):
            return workspace.read(layouts, partial(attempt, is_damaged=False), warnings)
    workspace.wants_indexing = True
    return workspace.read(layouts, partial(attempt, is_damaged=True), warnings)


def _search(
    workspace: Workspace, stores: list[OpenStore], request: Request, warnings: list[str], *, is_damaged: bool
) -> Found:
    home = stores[0].store
    if request.threshold is None:
        request = replace(request, threshold=home.config.threshold)
    questions = understand(stores, request, warnings)
    embedding, degraded = (None, _DAMAGED) if is_damaged else _embed(workspace, stores, questions, request.mode)
    request = request if embedding else replace(request, mode="keyword")
    pool = retrieve(stores, questions, embedding, request)
    ranking = rank(pool, request) if pool.passages else None
    if ranking and request.rerank:
        try:
            ranking = rank(pool, request, _verdicts(workspace, ranking))
        except VectorsUnavailableError as error:
            degraded = degraded or str(error)
    passages = _leading(ranking, request) if ranking else []
    if ranking and not questions[0].periods:  # Who names a time does not ask what came of it later.
        legs = embedding.legs if embedding else [None] * len(stores)
        note_updates(passages, ranking.evidence, request, list(zip(stores, legs, strict=True)))
    return Found(
        query=questions[0].text,
        passages=passages,
        ranking=ranking,
        missing=missing_words(stores, pool, replace(request.where, outside_files=(), outside_thread=None)),
        mode=request.mode,
        degraded=degraded and home.redactor.text(degraded),
        pending=_pending(workspace, stores, [] if is_damaged else warnings),
        warnings=warnings,
    )


def understand(stores: list[OpenStore], request: Request, warnings: list[str]) -> list[Question]:
    """Read each wording of a request, redacted, and find its words in the forms that the stores have."""
    redactor, questions = stores[0].store.redactor, list[Question]()
    for text in dict.fromkeys(filter(str.strip, (request.query, *request.queries))):
        question = parse(redactor.text(text), request.now, () if questions else request.previous, redactor.text)
        question, corrections = with_spellings(question, stores, request.where)
        warnings += [f"searched for {found!r} in place of {typed!r}" for typed, found in corrections.items()]
        # A masked address is still found by its hash.
        question = replace(question, terms=question.terms | dict.fromkeys(redactor.address_terms(text), 1.0))
        question = replace(question, periods=[]) if "dates" in request.without else question
        questions.append(with_aliases(question, stores, request.where))
    return questions


def _embed(
    workspace: Workspace, stores: list[OpenStore], questions: list[Question], mode: Mode
) -> tuple[Embedding | None, str | None]:
    """Return what the vector leg needs, or why it cannot run although it was asked to."""
    if mode == "keyword":
        return None, None
    try:
        embedder = workspace.query_embedder(stores[0].store)
        legs = [VectorLeg(store, embedder.fingerprint) for store in stores]
        if not any(leg.size for leg in legs) and any(totals.chunks(each.catalog) for each in stores):
            return None, f"there are no vectors of {embedder.name} yet; `recall index` makes them"
        texts = [each.text for each in questions] + [each.in_context for each in questions if each.earlier]
        vectors = embedder.embed_queries(texts)
        in_context = vectors[-1] if questions[0].earlier else None
        return Embedding(legs, vectors[: len(questions)], in_context, example_vectors(embedder)), None
    except VectorsUnavailableError as error:
        return None, str(error)


def _verdicts(workspace: Workspace, ranking: Ranking) -> Column:
    """Let a cross-encoder read the leading passages."""
    passages, leading = ranking.evidence.pool.passages, ranking.order()[:_RERANKED]
    texts = [f"{passages[at].heading} {passages[at].text}" for at in leading]
    scores = workspace.models.reranker().scores(ranking.evidence.question.text, texts)
    verdicts = np.zeros(len(passages))
    verdicts[leading] = np.array(scores) - min(scores)
    return verdicts


def _leading(ranking: Ranking, request: Request) -> list[Passage]:
    """Return the best passages with their memories, and unless the request says otherwise only one of each memory."""
    leading: dict[object, tuple[int, Passage]] = {}
    for at, passage in _in_order(ranking, request):
        # Each catalog has set its own copies aside, but two stores may hold the same memory.
        identity = (passage.memory.id, passage.memory.text, request.by_passage and passage.text)
        if identity not in leading and not (passage.store.behind and _is_deleted(passage)):
            leading[identity] = (at, passage if request.by_passage else _best_section(passage, ranking))
        if len(leading) == request.limit:
            break
    places = [at for at, _ in leading.values()]
    for (at, passage), below in zip_longest(leading.values(), places[1:]):
        passage.probability, passage.share = float(ranking.probabilities[at]), float(ranking.likely[at])
        passage.governs, passage.weak = bool(ranking.governs[at]), bool(ranking.weak[at])
        passage.explanation = explain(ranking, at, below) if request.explain else None
    return [passage for _, passage in leading.values()]


def _in_order(ranking: Ranking, request: Request) -> Iterator[tuple[int, Passage]]:
    """Yield the passages with their places in the pool. Their memories are read a limit's worth at a time."""
    pool, order = ranking.evidence.pool, ranking.order()
    if not request.by_passage:
        memories = pool.places.memories.tolist()
        best = {memories[at]: at for at in reversed(order)}
        order = [at for at in order if best[memories[at]] == at]
    for start in range(0, len(order), request.limit):
        places = order[start : start + request.limit]
        yield from zip(places, with_memories([pool.passages[at] for at in places]), strict=True)


def _best_section(passage: Passage, ranking: Ranking) -> Passage:
    """Narrow a passage that joins small sections to the one that has the question's words, if only one has."""
    if "\n#" not in passage.text or not passage.memory.verbatim:
        return passage
    weights, text = ranking.terms, passage.text
    starts = sorted({0, *(unit.start for unit in blocks(text) if unit.kind == "heading")})
    sections = [(start, text[start:end].rstrip()) for start, end in pairwise([*starts, len(text)])]
    matching = [(start, each) for start, each in sections if any(map(weights.get, count_terms(each)))]
    if len(matching) == 1 and "\n" in matching[0][1]:
        start, passage.text = matching[0]
        passage.line += text.count("\n", 0, start)
    return passage


def _is_deleted(passage: Passage) -> bool:
    path = passage.store.store.layout.path_of(passage.memory.path)
    return "[REDACTED" not in path.name and path.parent.is_dir() and not path.exists()


def _pending(workspace: Workspace, stores: list[OpenStore], warnings: list[str]) -> int:
    model = workspace.models.fingerprint(stores[0].store)
    # Indexing from here would not reach the projects that this one depends on.
    stores = [each for each in stores if each.scope in OWN_SCOPES] or stores
    pending = sum(totals.pending(each.catalog, model) for each in stores)
    workspace.wants_indexing |= bool(model and pending)
    for each in stores:
        if model and not pending and _has_damaged_table(each, model):
            warnings.append(
                "the vector table has changed on disk; its view still answers, and `recall index` repairs it"
            )
            workspace.wants_indexing = True
    return pending


def _has_damaged_table(store: OpenStore, model: str) -> bool:
    """Look at the table's files as often as at the store's sources."""
    last_check = (model, store.checked_until or time.monotonic())
    return derived(store, "table", last_check, VectorStore(store.store, store.catalog, model).table_is_damaged)
