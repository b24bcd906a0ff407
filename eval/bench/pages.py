"""Prints the CPU time of each screen of `recall serve` on a large store: `python -m eval.bench.pages FOLDER`.

The store is made in FOLDER, without a model, unless it is there already.
"""

import json
import random
import re
import sys
import time
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path
from statistics import median

from starlette.testclient import TestClient

from indexer.memory import format_time
from recall import Recall
from recall.interfaces.serve import Tokens, create

_MEMORIES = 100_000
_CATEGORIES = ("note", "fact", "decision", "learning", "failure")
_SPAN_SECONDS = 730 * 86_400
_REPEATS = 9
_SAMPLE = Path("datasets/sample")


def main(folder: Path) -> None:
    words = re.findall("[a-z]{2,}", " ".join(path.read_text("utf-8") for path in sorted(_SAMPLE.rglob("*.md"))))
    chance = random.Random(0)
    memory, source = Recall(folder / ".recall", model="none"), folder / "memories.jsonl"
    if not source.exists():
        _write_memories(source, words, chance)
    memory.index(source)
    questions = cycle(["+".join(chance.choices(words, k=5)) for _ in range(_REPEATS)])
    for _ in range(20):
        memory.for_agent().context(next(questions).replace("+", " "))
    screens = {
        "start": "/",
        "search": "/?q={}",
        "agent's view": "/?q={}&view=pack",
        "memory": "/memory?id=m50000",
        "timeline": "/timeline",
        "timeline, last page": f"/timeline?offset={_MEMORIES - 50}",
        "inbox": "/inbox",
        "recalls": "/recalls",
        "overview": "/overview",
    }
    tokens = Tokens.for_this_run()
    headers = {"Authorization": f"Bearer {tokens.owner}"}
    with TestClient(create(memory, tokens), "http://localhost", headers=headers) as client:
        print(f"{'CPU ms':<20}{'first':>8}{'median':>8}")
        for name, address in screens.items():
            times = []
            for _ in range(_REPEATS):
                start = time.process_time()
                client.get(address.format(next(questions))).raise_for_status()
                times.append(1000 * (time.process_time() - start))
            print(f"{name:<20}{times[0]:>8.0f}{median(times):>8.0f}")


def _write_memories(path: Path, words: list[str], chance: random.Random) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    now = datetime.now(UTC).replace(microsecond=0)
    with path.open("w", encoding="utf-8") as file:
        for number in range(_MEMORIES):
            record = {
                "id": f"m{number}",
                "text": " ".join(chance.choices(words, k=chance.randint(10, 24))),
                "category": chance.choice(_CATEGORIES),
                "created": format_time(now - timedelta(seconds=chance.randrange(_SPAN_SECONDS))),
            }
            print(json.dumps(record), file=file)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
