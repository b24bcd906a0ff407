"""The log of recalls, with the user's marks. A mark keeps what it needs of its recall, and so outlives the log."""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import get_args

from indexer.durable import write_atomically
from indexer.errors import NotFoundError, UsageError
from indexer.memory import digest, format_time
from indexer.store.logs import read_log
from indexer.store.store import Store
from recall.arguments import choice
from recall.memories.details import get
from recall.results import LoggedRecall, Verdict
from recall.workspace.stores import Workspace


@dataclass(frozen=True, kw_only=True)
class Mark:
    recall: str
    at: str
    verdict: Verdict
    prompt: str | None
    previous: list[str]
    chance: float | None
    answers: dict[str, int | None]
    """The memories that were or would have been useful, each with the line of its passage if that is known."""
    was_near: bool
    """What was missing would have been told at a lower threshold."""


def recalls(store: Store) -> list[LoggedRecall]:
    """Return the log, newest first. Lines that are damaged are left out."""
    marks, found, repeats = read_marks(store), [], Counter[str]()
    for record in read_log(store.layout, "recalls"):
        with suppress(KeyError, TypeError, ValueError):
            line = json.dumps(record)
            repeats[line] += 1
            name = digest(line, str(repeats[line]))[:12]
            recall = LoggedRecall(
                id=name,
                at=datetime.fromisoformat(record["at"]),
                via=record["via"],
                query=record["query"],
                previous=record.get("previous", []),
                status=record["status"],
                ids=list(record["ids"]),
                lines=record.get("lines", {}),
                near_misses=record.get("near_misses", []),
                chance=record.get("chance"),
            )
            found.append(_with_mark(recall, marks.get(name)))
    return found[::-1]


def mark(workspace: Workspace, name: str, verdict: Verdict | None, wanted: str | None) -> LoggedRecall:
    store = workspace.store
    recall = next((each for each in recalls(store) if each.id == name), None)
    if recall is None:
        raise NotFoundError(f"no recall in the log has the id {name!r}; list them again")
    made = None if verdict is None else _make(workspace, recall, verdict, wanted)
    with store.lock():
        marks = (each for each in (read_marks(store) | {name: made}).values() if each)
        # `forget` finds a text by its words, so none may be escaped.
        write_atomically(
            store.layout.marks, "".join(json.dumps(asdict(each), ensure_ascii=False) + "\n" for each in marks)
        )
    return _with_mark(recall, made)


def read_marks(store: Store) -> dict[str, Mark]:
    marks = []
    for line in store.layout.marks.read_bytes().splitlines() if store.layout.marks.is_file() else ():
        with suppress(TypeError, ValueError):
            marks.append(Mark(**json.loads(line)))
    return {each.recall: each for each in marks}


def _make(workspace: Workspace, recall: LoggedRecall, verdict: Verdict, wanted: str | None) -> Mark:
    choice(verdict, get_args(Verdict), "verdict")
    if verdict != "missing" and not recall.ids:
        raise UsageError(f"nothing was told, so it cannot be {verdict}; mark it as missing, or not at all")
    answers = {name: recall.lines.get(name) for name in recall.ids if verdict == "useful"}
    if wanted is not None and verdict != "noise":
        found, line = get(workspace, wanted), wanted.rpartition(":")[2]
        answers = {found.id: int(line) if line.isdecimal() and not found.id.endswith(line) else answers.get(found.id)}
    return Mark(
        recall=recall.id,
        at=format_time(recall.at),
        verdict=verdict,
        prompt=recall.query and " ".join(recall.query.split()),
        previous=[" ".join(each.split()) for each in recall.previous],
        chance=recall.chance,
        answers=answers,
        was_near=not answers.keys().isdisjoint(recall.near_misses),
    )


def _with_mark(recall: LoggedRecall, mark: Mark | None) -> LoggedRecall:
    wanted = next(iter(mark.answers), None) if mark and mark.verdict == "missing" else None
    return replace(recall, verdict=mark.verdict if mark else None, wanted=wanted)
