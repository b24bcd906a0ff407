"""Measures how well duplicates and contradictions are found: `python -m eval.likeness datasets/pairs.jsonl`."""

import argparse
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from indexer.embedding import DEFAULT_MODEL, NO_MODEL
from indexer.embedding.base import Embedder
from indexer.embedding.profiles import E5
from recall import Recall

KINDS = ("duplicate", "contradiction")
HALVES = ("tuning", "held-out")


class LikenessScore(NamedTuple):
    right: int
    reported: int
    labelled: int


def reported_kinds(pairs: Sequence[dict[str, str]], model: str | Embedder) -> list[str]:
    """What `consolidate` says of each pair, with all of them in one store."""
    numbers = {text: str(at) for at, text in enumerate(dict.fromkeys(pair[side] for pair in pairs for side in "ab"))}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        source = Path(folder, "memories.jsonl")
        source.write_text("".join(json.dumps({"id": at, "text": text}) + "\n" for text, at in numbers.items()), "utf-8")
        memory = Recall(Path(folder, ".recall"), model=model)
        if (degraded := memory.index(source).degraded) and model != NO_MODEL:
            raise SystemExit(degraded)
        found = {frozenset(each.ids): each.kind for each in memory.consolidate().findings if each.kind in KINDS}
    return [found.get(frozenset(numbers[pair[side]] for side in "ab"), "neither") for pair in pairs]


def measure(path: Path, half: str, model: str | Embedder) -> dict[str, LikenessScore]:
    pairs = [pair for pair in map(json.loads, path.read_text("utf-8").splitlines()) if pair["half"] == half]
    said, labels = reported_kinds(pairs, model), [pair["label"] for pair in pairs]
    agreed = [kind for kind, label in zip(said, labels, strict=True) if kind == label]
    return {kind: LikenessScore(agreed.count(kind), said.count(kind), labels.count(kind)) for kind in KINDS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    path = parser.parse_args().pairs
    print(f"{'half':<10}{'model':<52}{'kind':<15}{'precision':<16}recall")
    for half in HALVES:
        for model in (NO_MODEL, DEFAULT_MODEL, E5):
            for kind, (right, *totals) in measure(path, half, model).items():
                precision, recall = (f"{right / max(1, total):.2f} ({right}/{total})" for total in totals)
                print(f"{half:<10}{model:<52}{kind:<15}{precision:<16}{recall}")


if __name__ == "__main__":
    main()
