"""What agents were told, the user's marks for it, and the threshold that those marks suggest."""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime
from typing import Any, Literal, get_args

from indexer.durable import read_records, write_atomically
from indexer.errors import AmbiguousIdError, NotAllowedError, NotFoundError, UsageError
from indexer.memory import Memory, digest, format_time
from indexer.store.config import update_config
from indexer.store.store import Store
from indexer.store.trust import editing_trust
from indexer.text.structure import units
from recall.arguments import DEFAULT_THRESHOLD, choice
from recall.context.log import read_answers
from recall.memories.reading import get
from recall.results import LoggedRecall, Tuning, Verdict
from recall.stores.workspace import Workspace

_CLEARED = "cleared"
_UNLOGGED: dict[str, Any] = {"previous": [], "lines": {}, "near_misses": [], "chance": None}

_PASSAGE_CHARS = 600
# A shorter phrase could stand in another memory by chance.
_LEAST_CHARS = 25
_MOST_PHRASES = 40

# Of each side. Fewer marks would let one slip of the hand move the threshold.
_LEAST_MARKS = 3
_CANDIDATES = [percent / 100 for percent in range(5, 100)]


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
    """Return the log, newest first, with the marks that have outlived it. Damaged lines are left out."""
    marks, found, repeats = read_marks(store), [], Counter[str]()
    for record in read_answers(store.layout):
        with suppress(KeyError, TypeError, ValueError):
            told, line = record.pop("told"), json.dumps(record)
            repeats[line] += 1
            name = digest(line, str(repeats[line]))[:12]
            given = {spec.name: record[spec.name] for spec in fields(LoggedRecall) if spec.name in record}
            given |= {"id": name, "at": datetime.fromisoformat(record["at"]), "ids": list(record["ids"]), "text": told}
            found.append(_with_mark(LoggedRecall(**_UNLOGGED | given), marks.pop(name, None)))
    # A mark outlives the log and goes on setting the threshold, so it can still be seen and removed.
    for each in marks.values():
        with suppress(TypeError, ValueError):
            given = {"id": each.recall, "at": datetime.fromisoformat(each.at), "chance": each.chance}
            given |= {"query": each.prompt and store.redactor.text(each.prompt)}
            given |= {"via": "mark", "status": _CLEARED, "ids": list(each.answers) if each.verdict == "useful" else []}
            found.append(_with_mark(LoggedRecall(**_UNLOGGED | given), each))
    return sorted(found, key=lambda each: each.at)[::-1]


def mark(workspace: Workspace, name: str, verdict: Verdict | None, wanted: str | None) -> LoggedRecall:
    store = workspace.store
    recall = next((each for each in recalls(store) if each.id == name), None)
    if recall is None or (verdict and recall.status == _CLEARED):
        raise NotFoundError(f"no recall in the log has the id {name!r}; list them again")
    made = None if verdict is None else _make(workspace, recall, verdict, wanted)
    with store.lock():
        marks = filter(None, (read_marks(store) | {name: made}).values())
        # `forget` finds a text by its words, so none may be escaped.
        lines = (json.dumps(asdict(each), ensure_ascii=False) + "\n" for each in marks)
        write_atomically(store.layout.marks, "".join(lines))
    return _with_mark(recall, made)


def read_marks(store: Store) -> dict[str, Mark]:
    marks = {}
    for record in read_records(store.layout.marks):
        with suppress(TypeError, KeyError):
            marks[record["recall"]] = Mark(**record)
    return marks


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


def prompt_set(workspace: Workspace) -> list[dict[str, Any]]:
    """Return a record for each mark that has its prompt, and unless it is noise, a memory that agents can see."""
    clean, records = workspace.store.redactor.text, []
    for mark in read_marks(workspace.store).values():
        phrases = []
        for name, line in mark.answers.items():
            with suppress(NotFoundError, AmbiguousIdError, NotAllowedError):
                phrases += _phrases(get(workspace, name, shareable=True), line)
        if mark.prompt and (phrases or mark.verdict == "noise"):
            asked = {"id": mark.recall, "prompt": clean(mark.prompt), "previous": list(map(clean, mark.previous))}
            kind = "silent" if mark.verdict == "noise" else mark.verdict
            records.append({**asked, "now": mark.at, "kind": kind, "phrases": phrases})
    return records


def _phrases(memory: Memory, line: int | None) -> list[str]:
    """Return the sentences of the passage at a line, or of the whole memory. A pack may hold any one of them."""
    text = memory.text
    start = sum(len(each) + 1 for each in text.split("\n")[: max(0, (line or 0) - memory.line)])
    end = start + _PASSAGE_CHARS if line else len(text)
    found = [text[it.start : it.end] for it in units(text) if start <= it.start < end and it.kind != "heading"]
    return ([each for each in found if len(each) >= _LEAST_CHARS] or found)[:_MOST_PHRASES]


def tune(store: Store, threshold: float | Literal["default"] | None, keep_prompts: bool | None) -> Tuning:
    if threshold not in (None, "default") and not (isinstance(threshold, int | float) and 0 <= threshold <= 1):
        raise UsageError(f'the threshold cannot be {threshold!r}; give a number from 0 to 1, or "default"')
    if threshold is not None:
        with store.lock():
            update_config(store.layout.config, threshold=None if threshold == "default" else float(threshold))
    if keep_prompts is not None:
        with editing_trust(store.layout) as trust:
            trust.keep_prompts = bool(keep_prompts)
    return _tuning(store)


def _tuning(store: Store) -> Tuning:
    marks, own = read_marks(store).values(), store.config.threshold
    present = DEFAULT_THRESHOLD if own is None else own
    # A memory that was not even near says nothing about the threshold.
    judged = [
        (mark.chance, mark.verdict != "noise")
        for mark in marks
        if mark.chance is not None and (mark.verdict != "missing" or mark.was_near)
    ]

    def fits(threshold: float) -> int:
        return sum((chance >= threshold) == should_speak for chance, should_speak in judged)

    wanted = sum(should_speak for _, should_speak in judged)
    best = max([present, *_CANDIDATES], key=lambda threshold: (fits(threshold), -abs(threshold - present)))
    suggested = best if min(wanted, len(judged) - wanted) >= _LEAST_MARKS else None
    return Tuning(
        keep_prompts=store.trust.keep_prompts,
        threshold=present,
        is_default=own is None,
        marks=dict(Counter(mark.verdict for mark in marks)),
        judged=len(judged),
        fits=fits(present),
        suggested=suggested,
        would_fit=None if suggested is None else fits(suggested),
    )
