"""The systems by name. Importing this loads none of them."""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from eval.systems.base import System
    from eval.systems.corpus import Corpus
    from recall.results import Mode


class SystemName(StrEnum):
    HYBRID = "hybrid"
    KEYWORD = "keyword"
    VECTOR = "vector"
    RERANKED = "reranked"
    RRF = "rrf"
    TEXTBOOK = "textbook"
    LANCEDB = "lancedb"


RECALL_MODES: dict[SystemName, Mode] = {
    SystemName.HYBRID: "hybrid",
    SystemName.KEYWORD: "keyword",
    SystemName.VECTOR: "vector",
    SystemName.RERANKED: "hybrid",
    SystemName.RRF: "hybrid",
}
"""The systems that are Recall, and the mode in which each searches."""


def build(name: SystemName, corpus: Corpus, without: str | None = None) -> System:
    from eval.systems import baselines, shipped
    from recall.search.features import SIGNALS

    if name is SystemName.TEXTBOOK:
        return baselines.Textbook(corpus.documents, corpus.embedder(baselines.MODEL))
    if name is SystemName.LANCEDB:
        return baselines.LanceHybrid(corpus.documents, corpus.embedder(corpus.model), corpus.folder / "lancedb")
    off = {*SIGNALS} - {"rrf"} if name is SystemName.RRF else set()
    return shipped.Shipped(
        corpus.memory_for_ablation if without else corpus.memory,
        model=None if name is SystemName.KEYWORD else corpus.model,
        mode=RECALL_MODES[name],
        rerank=name is SystemName.RERANKED,
        without=frozenset(off | {without} if without else off),
    )
