"""Measures whether memories are told as they hold now: after facts change, and after the code does."""

import ast
import json
import random
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import chdir, suppress
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path
from typing import Any

from eval.corpus import scratch
from eval.datasets import some
from eval.prompts import BUDGET
from eval.report import Shares, shares_of
from indexer.embedding import NO_MODEL
from indexer.embedding.base import Embedder
from indexer.errors import UsageError
from recall import Recall

_WORDINGS = ("The logic is in {symbol} in {path}.", "Read {path} first.", "Take care with `{symbol}`.")


def changed_facts(path: Path, model: str | Embedder) -> Shares:
    """Add a set's memories in the order of their dates, and then ask its questions."""
    return dict(sorted(shares_of(_observations(json.loads(path.read_bytes()), model)).items()))


def _observations(labelled: dict[str, Any], model: str | Embedder) -> Iterator[tuple[str, int]]:
    replaced = set(map(tuple, labelled["replaced"]))
    with scratch() as folder, chdir(folder), Recall(".recall", model=model) as memory:
        names: dict[str | None, str] = {}
        for at, each in enumerate(sorted(labelled["memories"], key=lambda each: each["date"])):
            saved = memory.add(each["text"], each["category"], datetime.fromisoformat(each["date"]) + timedelta(0, at))
            memory.review(accept=[saved.id] * (each["category"] == "rule"))
            names[saved.id] = each["id"]
            olds = [names[old] for old in (*saved.supersedes, *(it.id for it in saved.similar))]
            if any(new == each["id"] for _, new in replaced):
                yield "add names what it replaces", any((old, each["id"]) in replaced for old in olds)
            else:
                yield "add asks in vain", bool(olds)
        marks, now = set(), (saved.created or datetime.now(UTC)) + timedelta(1)
        for question in labelled["questions"]:
            items = memory.context(question["prompt"], budget=BUDGET, now=now, log=False).items
            told = {names[item.id] for item in items}
            marks |= {(names[item.id], names[item.newer]) for item in items if item.newer}
            yield "current value told", question["current"] in told
            if told.intersection(question["old"]):
                yield "old value without the new", question["current"] not in told
            yield "relevant memories in a pack", sum(item.section == "relevant" for item in items)
        for mark in marks:
            yield "marks that are right", mark in replaced


def alike_pairs(path: Path, model: str | Embedder, half: str = "held-out") -> Shares:
    """Put one half of the labelled pairs in one store, and score what `consolidate` says of them."""
    pairs = [pair for pair in map(json.loads, path.read_text("utf-8").splitlines()) if pair["half"] == half]
    numbers = {text: str(at) for at, text in enumerate(dict.fromkeys(pair[side] for pair in pairs for side in "ab"))}
    with scratch() as folder, Recall(folder / ".recall", model=model) as memory:
        records = (json.dumps({"id": at, "text": text}) for text, at in numbers.items())
        (source := folder / "memories.jsonl").write_text("\n".join(records), "utf-8")
        memory.index(source)
        found = {frozenset(each.ids): each.kind for each in memory.consolidate().findings}
    said = [found.get(frozenset(numbers[pair[side]] for side in "ab")) for pair in pairs]
    labels = [pair["label"] for pair in pairs]
    agreed = [kind for kind, label in zip(said, labels, strict=True) if kind == label]
    return {
        f"{kind}: {name}": (agreed.count(kind), total)
        for kind in ("duplicate", "contradiction")
        for name, total in (("precision", said.count(kind)), ("recall", labels.count(kind)))
    }


def stale_marks(repository: Path, written: str, asked: str, count: int) -> Shares:
    """Write memories about one revision's definitions, check out another, and score what `consolidate` calls stale."""
    with scratch() as folder, chdir(folder):
        _git("clone", "--shared", "--no-checkout", str(repository), ".")
        _git("checkout", written)
        chosen = some(random.Random(0), sorted(_definitions()), count)
        cited = {}
        for wording, (path, symbol) in zip(cycle(_WORDINGS), chosen):
            text = wording.format(path=path, symbol=f"{symbol}()")
            cited[text] = path * ("{path}" in wording), symbol * ("{symbol}" in wording)
        with Recall(".recall", model=NO_MODEL) as memory:
            saved = memory.add_many([{"text": text, "category": "learning"} for text in cited])
            _git("checkout", asked)
            marked = {each.ids[0] for each in memory.consolidate().findings if each.kind == "stale"}
        there = {pair for path, symbol in _definitions() for pair in ((path, symbol), ("", symbol))}
        there |= {(path.as_posix(), "") for path in Path().rglob("*.py")}
    counts = Counter((cited[each.text] in there, each.id in marked) for each in saved)
    return {
        name: (counts[is_sound, True], counts[is_sound, True] + counts[is_sound, False])
        for name, is_sound in (("gone and marked", False), ("sound and marked", True))
    }


def _definitions() -> set[tuple[str, str]]:
    """Return the path and name of each function and class in the working directory, as Python's parser finds them."""
    found = set()
    for path in Path().rglob("*.py"):
        with suppress(SyntaxError, ValueError):
            nodes = ast.walk(ast.parse(path.read_bytes()))
            kinds = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
            found |= {(path.as_posix(), node.name) for node in nodes if isinstance(node, kinds)}
    return found


def _git(*arguments: str) -> None:
    if (done := subprocess.run(["git", *arguments], capture_output=True, text=True, check=False)).returncode:
        raise UsageError(f"git cannot {arguments[0]} that ({done.stderr.strip()}); check the folder and revisions")
