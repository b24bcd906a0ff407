"""A cross-encoder, which reads a query and a passage together."""

from collections.abc import Sequence

from indexer.embedding.profiles import RERANKER
from indexer.embedding.runtime import Runtime
from indexer.embedding.spec import describe
from indexer.embedding.tokenizer import whole_tokenizer


class Reranker:
    def __init__(self, *, download: bool) -> None:
        spec = describe(RERANKER, download=download)
        self._runtime = Runtime(spec)
        self._tokenizer = whole_tokenizer(spec)
        self._tokenizer.enable_truncation(spec.max_tokens)

    def scores(self, query: str, passages: Sequence[str]) -> list[float]:
        """Return how well each passage answers the query: higher is better."""
        pairs = [self._tokenizer.encode(query, passage) for passage in passages]
        logits = self._runtime.run([(pair.ids, pair.type_ids) for pair in pairs], "cls")
        return [float(logit) for logit in logits]
