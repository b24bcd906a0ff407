"""Turns marks into prompts that `recall-eval prompts` can score."""

from contextlib import suppress
from typing import Any

from indexer.errors import AmbiguousIdError, NotFoundError
from indexer.memory import Memory
from indexer.text.structure import units
from recall.feedback.marks import read_marks
from recall.memories.details import get
from recall.workspace.stores import Workspace

_PASSAGE_CHARS = 600
# A shorter phrase could stand in another memory by chance.
_LEAST_CHARS = 25
_MOST_PHRASES = 40


def prompt_set(workspace: Workspace) -> list[dict[str, Any]]:
    """Return a record for each mark that has its prompt, and unless it is noise, a memory that still exists."""
    clean, records = workspace.store.redactor.text, []
    for mark in read_marks(workspace.store).values():
        phrases = []
        for name, line in mark.answers.items():
            with suppress(NotFoundError, AmbiguousIdError):
                phrases += _phrases(get(workspace, name), line)
        if mark.prompt and (phrases or mark.verdict == "noise"):
            records.append(
                {
                    "id": mark.recall,
                    "prompt": clean(mark.prompt),
                    "previous": list(map(clean, mark.previous)),
                    "now": mark.at,
                    "kind": "silent" if mark.verdict == "noise" else mark.verdict,
                    "phrases": phrases,
                }
            )
    return records


def _phrases(memory: Memory, line: int | None) -> list[str]:
    """Return the sentences of the passage at a line, or of the whole memory. A pack may hold any one of them."""
    text = memory.text
    start = sum(len(each) + 1 for each in text.split("\n")[: max(0, (line or 0) - memory.line)])
    end = start + _PASSAGE_CHARS if line else len(text)
    found = [
        text[unit.start : unit.end] for unit in units(text) if start <= unit.start < end and unit.kind != "heading"
    ]
    return ([each for each in found if len(each) >= _LEAST_CHARS] or found)[:_MOST_PHRASES]
