"""`state/logs/recalls.jsonl`, by which the user sees what agents were told, and a workflow shows that it searched."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from indexer.errors import RecallError
from indexer.store.logs import append_log
from recall.context.items import Item
from recall.results import Hit
from recall.stores.workspace import Workspace

_MAX_QUERY_CHARS = 200
# A prompt that is kept is asked again in a prompt set, so more of it is needed.
_MAX_KEPT_CHARS = 1000
_MOST_PREVIOUS = 3


def log_recall(
    workspace: Workspace,
    via: str,
    query: str | None,
    status: str,
    told: Iterable[Item | Hit],
    *,
    stage: str | None = None,
    is_overheard: bool = False,
    previous: Sequence[str] = (),
    chance: float | None = None,
    near_misses: Sequence[str] = (),
) -> None:
    """Add a line to the log. A query that `is_overheard`, as by a hook, is left out unless the user keeps prompts."""
    with suppress(RecallError):
        store = workspace.nearest_store
        keeps = store.trust.keep_prompts

        def clean(text: str, most: int | None = None) -> str:
            # It is cut afterwards, since half of a secret is no longer recognised.
            return store.redactor.text(text, "logs")[:most]

        lines: dict[str, int] = {}
        for each in told:
            lines.setdefault(clean(each.id), each.line)
        most = _MAX_KEPT_CHARS if keeps else _MAX_QUERY_CHARS
        record = {
            "via": via,
            "query": query and clean(query, most) if keeps or not is_overheard else None,
            "previous": [clean(each, _MAX_QUERY_CHARS) for each in previous[-_MOST_PREVIOUS:] if keeps],
            "stage": stage,
            "status": status,
            "ids": list(lines),
            "lines": lines,
            "near_misses": list(map(clean, near_misses)),
            "chance": chance,
        }
        append_log(store.layout, "recalls", record)
