"""What one more line of a log, and one more memory, cost in a store and in one ten times its size."""

import json
import shutil
from itertools import count
from pathlib import Path

from eval.bench.commands import program
from eval.bench.ours import WARM_UPS, timed
from eval.bench.processes import BenchError, execute
from eval.bench.results import Measure
from eval.bench.text import Text
from eval.bench.work import text_file
from recall import Recall


def costs(work: Path, lines: int, memories: int, rounds: int) -> dict[str, list[float]]:
    """A job. It uses no model, whose constant time would hide the growth."""
    folder = work / "growth"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / ".recall" / "memories").mkdir(parents=True)
    sentences = Text.load(text_file(work)).sentences
    texts = (f"{sentences[number % len(sentences)]} ({number})" for number in count())
    log = folder / "log.jsonl"
    log.write_text("".join(json.dumps({"text": next(texts)}) + "\n" for _ in range(lines)), "utf-8")
    for number in range(memories):
        own = f"---\nid: m{number}\n---\n{next(texts)}\n"
        (folder / ".recall" / "memories" / f"m{number}.md").write_text(own, "utf-8")
    memory = Recall(folder / ".recall", model="none")
    memory.index(log)

    def search_after_appending(word: str) -> float:
        with log.open("a", encoding="utf-8") as file:
            print(json.dumps({"text": f"{next(texts)} {word}"}), file=file)
        done = execute([program(), "search", word, "--mode", "keyword", "--json"], folder)
        if fault := done.failure or (not json.loads(done.stdout)["hits"] and "the new line was not found"):
            raise BenchError(fault)
        return done.seconds

    return {
        Measure.APPENDED: [search_after_appending(f"appended{number}") for number in range(rounds)],
        Measure.WARM_ADD: timed(memory.add, [next(texts) for _ in range(WARM_UPS + rounds)]),
    }
