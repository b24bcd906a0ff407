"""Records what each agent was told, or why it was told nothing, and counts how often each memory was told.

A hook's watchdog imports this after a timeout, so it imports little itself.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal

from indexer.durable import write_atomically
from indexer.errors import RecallError
from indexer.memory import digest
from indexer.store.layout import Layout, global_layout
from indexer.store.logs import append_log, read_log

if TYPE_CHECKING:
    from recall.context.items import Item, Pack
    from recall.results import Hit
    from recall.stores.workspace import Workspace

Silence = Literal["no answer", "no subject", "already told", "no room", "timeout", "offline", "failed"]
"""Why an agent was told nothing."""

_MAX_QUERY_CHARS = 200
# A prompt that is kept is asked again in a prompt set, so more of it is needed.
_MAX_KEPT_CHARS = 1000
_MOST_PREVIOUS = 3
# Each time the file of counts has grown by this much, its lines are added up.
_SUMMING_BYTES = 64 * 1024
_GLOBAL_PART = re.compile("\0([0-9a-f]+)\0")


def log_pack(
    workspace: Workspace,
    via: str,
    pack: Pack,
    task: str | None = None,
    *,
    why: Silence = "no answer",
    is_orientation: bool = False,
    is_overheard: bool = False,
    previous: Sequence[str] = (),
    stage: str | None = None,
) -> None:
    """Log a pack, and `why` if it is empty. A task that `is_overheard` is left out unless the user keeps prompts."""
    from recall.context.items import entry, inline
    from recall.results import remark_on

    if pack.status != "none":
        why = "offline" if pack.status == "offline" else "no room"
    try:
        store = workspace.nearest_store
        keeps, clean, text = store.trust.keep_prompts, store.redactor.text, pack.text
    except RecallError:
        log_answer(workspace.layout, via, why="offline")
        return
    if is_overheard and not keeps:
        task, text = None, text.replace(inline(remark_on(pack.missing)), remark_on(["…"]))
    # A text is cut after it is masked, since half of a secret is no longer recognised.
    log_answer(
        store.layout,
        via,
        text,
        [(item, entry(item)) for item in pack.items],
        why=None if pack.items else why,
        counts=not is_orientation,
        query=task and clean(task, "logs")[: _MAX_KEPT_CHARS if keeps else _MAX_QUERY_CHARS],
        previous=[clean(each, "logs")[:_MAX_QUERY_CHARS] for each in previous[-_MOST_PREVIOUS:] if keeps],
        stage=stage,
        status=pack.status,
        hint=clean(pack.hint),
        degraded=pack.degraded and clean(pack.degraded, "logs"),
        near_misses=pack.near_misses,
        chance=pack.chance,
    )


def log_recall(workspace: Workspace, via: str, query: str, status: str, hits: Sequence[Hit]) -> None:
    """Log an agent's search, with the passages that it was given."""
    with suppress(RecallError):
        store = workspace.nearest_store
        told = [(hit, f"- [id {hit.id}] {hit.title}\n{hit.text}".replace("\n", "\n  > ")) for hit in hits]
        text = "\n".join(entry for _, entry in told)
        why: Silence | None = None if hits else "no answer"
        query = store.redactor.text(query, "logs")[:_MAX_QUERY_CHARS]
        log_answer(store.layout, via, text, told, why=why, counts=False, query=query, status=status)


def log_answer(
    layout: Layout,
    via: str,
    text: str = "",
    told: Sequence[tuple[Item | Hit, str]] = (),
    *,
    why: Silence | None = None,
    counts: bool = True,
    **more: Any,
) -> None:
    """Log a text that is redacted already, with each memory and its part of that. A hook's `via` is `hook/HOST/EVENT`.

    `forget` clears the logs of the memory's own store. So a global memory's part is kept there, and this log only
    refers to it. Another project's is not kept at all.
    """
    for each, part in told:
        if each.scope not in ("project", "global"):
            text = text.replace(part, f"- [a memory of the project {each.scope}, which this log does not keep]")
        elif each.scope == "global" and layout != global_layout():
            append_log(global_layout(), "quoted", {"key": digest(part), "text": part})
            text = text.replace(part, f"\0{digest(part)}\0")
    via, host, event, *_ = *via.split("/", 2), None, None
    names, lines = list(dict.fromkeys(each.id for each, _ in told)), {each.id: each.line for each, _ in told[::-1]}
    status = "hits" if text else "offline" if why in ("timeout", "offline", "failed") else "none"
    record = {"via": via, "host": host, "event": event, "query": None, "stage": None, "status": status, "ids": names}
    append_log(layout, "recalls", record | {"lines": lines, "text": text, "why": why} | more)
    if counts and names:
        with suppress(OSError):
            _count(layout, names)


def read_answers(layout: Layout) -> list[dict[str, Any]]:
    """Return the log's records, oldest first. Each has its whole text under `told`."""
    quoted = {each.get("key"): str(each.get("text")) for each in read_log(global_layout(), "quoted")}

    def part(found: re.Match[str]) -> str:
        return quoted.get(found[1], "- [a global memory, whose text is no longer kept]")

    return [each | {"told": _GLOBAL_PART.sub(part, str(each.get("text", "")))} for each in read_log(layout, "recalls")]


def times_told(layout: Layout) -> dict[str, int]:
    """Return how often each memory was told for a task or at an action, by its id. Orientations do not count."""
    counts = Counter[str]()
    with suppress(OSError):
        for line in (layout.state / "told.jsonl").read_bytes().splitlines():
            with suppress(TypeError, ValueError):
                name, times = json.loads(line)
                counts[name] += times
    return dict(counts)


def _count(layout: Layout, ids: Sequence[str]) -> None:
    """Appending needs no lock, so hooks that run at once do not wait for each other."""

    def lines(counts: Mapping[str, int]) -> bytes:
        return "".join(json.dumps(pair, ensure_ascii=False) + "\n" for pair in counts.items()).encode(errors="replace")

    with (path := layout.state / "told.jsonl").open("ab") as file:
        before = file.tell()
        after = before + file.write(lines(dict.fromkeys(ids, 1)))
    if before // _SUMMING_BYTES != after // _SUMMING_BYTES:
        write_atomically(path, lines(times_told(layout)))
