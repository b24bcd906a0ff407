"""`state/logs/recalls.jsonl`, by which a workflow can show that it searched before it worked."""

from collections.abc import Iterable
from contextlib import suppress

from indexer.errors import RecallError
from indexer.store.logs import append_log
from recall.workspace.stores import Workspace

_MAX_QUERY_CHARS = 200


def log_recall(
    workspace: Workspace, via: str, query: str | None, status: str, ids: Iterable[str], stage: str | None = None
) -> None:
    with suppress(RecallError):
        store = workspace.nearest_store
        # It is cut afterwards, since half of a secret is no longer recognised.
        query = query and store.redactor.text(query, "logs")[:_MAX_QUERY_CHARS]
        names = [store.redactor.text(name, "logs") for name in ids]
        append_log(
            store.layout, "recalls", {"via": via, "query": query, "stage": stage, "status": status, "ids": names}
        )
