"""A LlamaIndex retriever."""

import asyncio
from typing import Any

from indexer.memory import digest
from recall.api import Recall
from recall.integrations import facts_of, needing
from recall.results import Hit

with needing("llama-index"):
    from llama_index.core.base.base_retriever import BaseRetriever
    from llama_index.core.callbacks import CallbackManager
    from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

_FOR_THE_MODEL = ("id", "title", "created", "author")


class RecallRetriever(BaseRetriever):
    """Returns the best passage of each of the best memories. `options` are those of `Recall.search`."""

    def __init__(
        self,
        memory: Recall,
        similarity_top_k: int = 4,
        *,
        callback_manager: CallbackManager | None = None,
        **options: Any,
    ) -> None:
        super().__init__(callback_manager=callback_manager)
        self._memory, self._options, self.similarity_top_k = memory, options, similarity_top_k

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        hits = self._memory.search(query_bundle.query_str, self.similarity_top_k, **self._options).hits
        return [NodeWithScore(node=_node(hit), score=hit.score) for hit in hits]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)


def _node(hit: Hit) -> TextNode:
    facts = facts_of(hit)
    hidden = [name for name, value in facts.items() if name not in _FOR_THE_MODEL or not value]
    return TextNode(
        # LlamaIndex drops a node whose id it has seen. Two files may use one id, and a memory has many passages.
        id_=f"{hit.id}#{digest(hit.path, hit.text)[:16]}",
        text=hit.text,
        metadata=facts,
        excluded_llm_metadata_keys=hidden,
        excluded_embed_metadata_keys=hidden,
    )
