"""What one more line of a log, and one more memory, cost in a store and in one ten times its size."""

import json
import shutil
from functools import partial
from itertools import count
from pathlib import Path

from eval.bench.ours import WARM_UPS, timed
from eval.bench.processes import BenchError
from eval.bench.results import Measure
from eval.bench.text import Text
from eval.bench.work import text_file
from recall import Recall

_ROUNDS = 15


def costs(work: Path, lines: int, memories: int) -> dict[str, list[float]]:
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
    open_store = partial(Recall, folder / ".recall", model="none")
    open_store().index(log)

    def search_after_appending(word: str) -> None:
        with log.open("a", encoding="utf-8") as file:
            print(json.dumps({"text": f"{next(texts)} {word}"}), file=file)
        result = open_store().search(word, mode="keyword")
        if result.warnings or not result.hits:
            raise BenchError(f"the new line was not found in time: {result.warnings}")

    words, memory = [f"appended{number}" for number in range(WARM_UPS + _ROUNDS)], open_store()
    return {
        Measure.APPENDED: timed(search_after_appending, words),
        Measure.WARM_ADD: timed(memory.add, [next(texts) for _ in words]),
    }
