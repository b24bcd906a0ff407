"""A LangChain retriever."""

import asyncio
from typing import Any

from pydantic import Field

from recall.api import Recall
from recall.integrations import facts_of, needing

with needing("langchain"):
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever


class RecallRetriever(BaseRetriever):
    """Returns the best passage of each of `k` memories. `invoke` also takes `k`, and the options of `Recall.search`."""

    memory: Recall
    k: int = 4
    search_kwargs: dict[str, Any] = Field(default_factory=dict)
    """Options for every search, such as `where`. LangChain's usual `k` and `filter` will do too."""

    async def _aget_relevant_documents(self, query: str, *, run_manager: object, **options: Any) -> list[Document]:
        return await asyncio.to_thread(self._get_relevant_documents, query, run_manager=run_manager, **options)

    def _get_relevant_documents(self, query: str, *, run_manager: object, **options: Any) -> list[Document]:
        options.pop("verbose", None)  # It is for LangChain's callbacks, and `invoke` passes it on all the same.
        options = self.search_kwargs | {name: value for name, value in options.items() if value is not None}
        limit, where = options.pop("k", self.k), options.pop("filter", None)
        hits = self.memory.search(query, **{"limit": limit, "where": where} | options).hits
        return [Document(id=hit.id, page_content=hit.text, metadata=facts_of(hit)) for hit in hits]
