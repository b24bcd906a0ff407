"""Measures how Recall treats facts that have changed, and statements that are alike."""

import json
from collections import Counter
from contextlib import chdir
from datetime import UTC, datetime, timedelta
from pathlib import Path

from eval.prompts.measure import BUDGET, scratch
from indexer.embedding.base import Embedder
from recall import Recall

Shares = dict[str, tuple[int, int]]
"""How many of how many, by the name of a measure."""


def changed_facts(path: Path, model: str | Embedder) -> Shares:
    """Add a set's memories in the order of their dates, and then ask its questions."""
    labelled, counts, of = json.loads(path.read_bytes()), Counter[str](), Counter[str]()
    replaced = set(map(tuple, labelled["replaced"]))

    def count(name: str, times: int) -> None:
        counts[name] += times
        of[name] += 1

    with scratch() as folder, chdir(folder), Recall(".recall", model=model) as memory:
        names: dict[str | None, str] = {}
        for at, each in enumerate(sorted(labelled["memories"], key=lambda each: each["date"])):
            saved = memory.add(each["text"], each["category"], datetime.fromisoformat(each["date"]) + timedelta(0, at))
            memory.review(accept=[saved.id] * (each["category"] == "rule"))
            names[saved.id] = each["id"]
            olds = [
                (names[old], each["id"]) in replaced for old in (*saved.supersedes, *(it.id for it in saved.similar))
            ]
            is_update = any(new == each["id"] for _, new in replaced)
            count(
                "add names what it replaces" if is_update else "add asks in vain",
                any(olds) if is_update else bool(olds),
            )
        marks, now = set(), (saved.created or datetime.now(UTC)) + timedelta(1)
        for question in labelled["questions"]:
            items = memory.context(question["prompt"], budget=BUDGET, now=now, log=False).items
            told = {names[item.id] for item in items}
            marks |= {(names[item.id], names[item.newer]) for item in items if item.newer}
            count("current value told", question["current"] in told)
            if told.intersection(question["old"]):
                count("old value without the new", question["current"] not in told)
            count("relevant memories in a pack", sum(item.section == "relevant" for item in items))
        for mark in marks:
            count("marks that are right", mark in replaced)
    return {name: (counts[name], of[name]) for name in sorted(of)}


def alike_pairs(path: Path, model: str | Embedder, half: str = "held-out") -> Shares:
    """Put one half of the labelled pairs in one store, and score what `consolidate` says of them."""
    pairs = [pair for pair in map(json.loads, path.read_text("utf-8").splitlines()) if pair["half"] == half]
    numbers = {text: str(at) for at, text in enumerate(dict.fromkeys(pair[side] for pair in pairs for side in "ab"))}
    with scratch() as folder, Recall(folder / ".recall", model=model) as memory:
        records = (json.dumps({"id": at, "text": text}) for text, at in numbers.items())
        (source := folder / "memories.jsonl").write_text("\n".join(records), "utf-8")
        memory.index(source)
        found = {frozenset(each.ids): each.kind for each in memory.consolidate().findings}
    said, labels = (
        [found.get(frozenset(numbers[it[side]] for side in "ab")) for it in pairs],
        [it["label"] for it in pairs],
    )
    agreed = [kind for kind, label in zip(said, labels, strict=True) if kind == label]
    return {
        f"{kind}: {name}": (agreed.count(kind), total)
        for kind in ("duplicate", "contradiction")
        for name, total in (("precision", said.count(kind)), ("recall", labels.count(kind)))
    }
