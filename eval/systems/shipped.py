"""Recall itself, through the calls that its users make."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from eval.data.model import Document
from eval.systems.base import Answer
from indexer.errors import VectorsUnavailableError
from indexer.memory import format_time
from recall import Recall
from recall.results import Mode


@dataclass(frozen=True, slots=True)
class Shipped:
    """One way to search an indexed store. Several may share `memory`."""

    memory: Recall
    model: str | None = None
    mode: Mode = "hybrid"
    rerank: bool = False
    without: frozenset[str] = frozenset()

    def search(self, text: str, limit: int, *, now: datetime | None = None, before: datetime | None = None) -> Answer:
        self.memory._without = self.without
        result = self.memory.search(
            text, limit=limit, mode=self.mode, now=now, before=before, rerank=self.rerank, scope="project"
        )
        # A fallback is right for a user, but here it would put one system's figures under another's name.
        if result.mode != self.mode or result.degraded:
            raise VectorsUnavailableError(
                f"cannot measure {self.mode} search, as it ran degraded: {result.degraded} "
                "(--system keyword needs no model)"
            )
        if result.pending and self.mode != "keyword":
            raise VectorsUnavailableError(f"{result.pending} chunks have no vector yet; run `recall index`")
        return Answer([hit.id for hit in result.hits], frozenset(hit.id for hit in result.hits if hit.weak))


def write_corpus(documents: Iterable[Document], path: Path) -> None:
    """Write documents as JSON Lines for `Recall.index`."""
    with path.open("w", encoding="utf-8") as file:
        for document in documents:
            record = {
                "id": document.id,
                "text": document.text or document.title,
                "title": document.title,
                "created": document.created and format_time(document.created),
                "thread": document.thread,
                "author": document.author,
            }
            print(json.dumps({key: value for key, value in record.items() if value}), file=file)
