"""The last stages, which need the text of the leading candidates, and the hits that come of them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from indexer.catalog import lookup
from indexer.catalog.lookup import Stored
from indexer.text.analysis import count_terms
from indexer.text.chunking import Chunk
from recall.query.question import Question
from recall.query.request import Request
from recall.ranking.fusion import Ranking, reciprocal_ranks
from recall.ranking.gate import Evidence, is_relevant
from recall.ranking.wording import duplicate_factors, literal_bonus, named_bonus
from recall.results import Hit
from recall.search.gather import Gathered, Key, Retrievers, by_store
from recall.search.hits import make_hit
from recall.search.vectors import background
from recall.workspace.stores import OpenStore

if TYPE_CHECKING:
    from indexer.embedding.reranker import Reranker

SHORTLIST = 30
# The cross-encoder's ranks count as much as both legs' together. Alone, it does worse than they do.
RERANK_WEIGHT = 2.0


@dataclass
class Found:
    hit: Hit
    stored: Stored
    evidence: Evidence


@dataclass
class _Candidate:
    index: int
    """Its place in the pool."""
    key: Key
    stored: Stored
    passage: Chunk


def shortlist(
    question: Question,
    retrievers: Retrievers,
    gathered: Gathered,
    ranking: Ranking,
    request: Request,
    reranker: Reranker | None,
) -> list[Found]:
    leading = ranking.order()[: max(SHORTLIST, request.limit + SHORTLIST // 3)]
    candidates = _load(retrievers.open_stores, gathered, ranking, leading)
    memories = [each.stored.memory for each in candidates]
    scores = ranking.scores[[each.index for each in candidates]]
    changes = {}
    if "literals" not in request.without:
        changes["literals"] = literal_bonus(question, memories)
    if "names" not in request.without:
        changes["names"] = named_bonus(question, memories)
    if reranker and candidates:
        passages = [f"{each.passage.heading} {each.passage.text}" for each in candidates[:SHORTLIST]]
        judged = np.pad(
            np.array(reranker.scores(question.text, passages)),
            (0, len(candidates) - len(passages)),
            constant_values=np.nan,
        )
        changes["rerank"] = RERANK_WEIGHT * reciprocal_ranks(judged)
    scores = scores + sum(changes.values())
    if "duplicates" not in request.without:
        changes["duplicates"] = scores * (duplicate_factors([each.passage.text for each in candidates], scores) - 1)
        scores = scores + changes["duplicates"]
    best = np.argsort(-scores, kind="stable")[: request.limit].tolist()
    evidence = _evidence(question, retrievers, gathered, [candidates[at] for at in best])
    found = []
    for at, grounds in zip(best, evidence, strict=True):
        each = candidates[at]
        explain = None
        if request.explain:
            explain = ranking.explain(each.index) | {
                name: round(float(by[at]), 4) for name, by in changes.items() if by[at]
            }
        hit = make_hit(
            retrievers.open_stores[each.key[0]],
            each.stored,
            each.passage,
            float(scores[at]),
            not is_relevant(grounds),
            explain,
        )
        found.append(Found(hit, each.stored, grounds))
    return found


def _load(open_stores: list[OpenStore], gathered: Gathered, ranking: Ranking, indices: list[int]) -> list[_Candidate]:
    """Each with the passage that the leg which ranks it higher has matched."""
    loaded: dict[int, _Candidate] = {}
    for at, open_store in enumerate(open_stores):
        chunks = {}
        for index in indices:
            if (key := gathered.keys[index])[0] == at:
                legs = [name for name in ranking.legs_by_rank(index) if key in gathered.matches[name]]
                chunks[index] = gathered.matches[legs[0]][key].chunk if legs else key[1]
        stored = lookup.load(open_store.catalog, (gathered.keys[index][1] for index in chunks))
        passages = lookup.chunks(open_store.catalog, chunks.values())
        for (index, chunk), each in zip(chunks.items(), stored, strict=True):
            if not (open_store.behind and _is_deleted(open_store, each)):
                loaded[index] = _Candidate(index, gathered.keys[index], each, passages[chunk])
    # Each catalog has set its own copies aside, but two stores may hold the same memory.
    distinct: dict[object, _Candidate] = {}
    for candidate in (loaded[index] for index in indices if index in loaded):
        distinct.setdefault((candidate.stored.memory.id, candidate.stored.memory.text), candidate)
    return list(distinct.values())


def _is_deleted(open_store: OpenStore, stored: Stored) -> bool:
    path = open_store.store.layout.project / stored.memory.path
    return "[REDACTED" not in path.name and path.parent.is_dir() and not path.exists()


def _evidence(
    question: Question, retrievers: Retrievers, gathered: Gathered, candidates: list[_Candidate]
) -> list[Evidence]:
    query = retrievers.query_vector
    cosines: dict[Key, float] = {}
    sample = np.zeros(0, np.float32)
    if query is not None:
        keys = (each.key for each in candidates)
        cosines = by_store(keys, lambda at, numbers: retrievers.vectors[at].cosines(query, numbers))
        sample = background(query, retrievers.vectors)
    evidence = []
    for each in candidates:
        memory = each.stored.memory
        terms = count_terms(" ".join((each.passage.heading, each.passage.text, *memory.tags, *memory.files)))
        evidence.append(
            Evidence(
                question=question,
                idf=retrievers.bm25.idf,
                passage_terms=terms,
                chunks=retrievers.bm25.chunks,
                model=retrievers.model,
                cosine=cosines.get(each.key),
                background=sample,
            )
        )
    return evidence
