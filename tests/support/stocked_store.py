"""A stocked store for the fault tests, and what must hold of it afterwards."""

import os
import shutil
from pathlib import Path
from random import Random

from driving import ids, write
from stores import problems, table_rows, word
from tiny_model import tiny_model

from recall import Recall

LONG = os.environ.get("RECALL_FAULTS") == "long"
SEED = int(os.environ.get("RECALL_FAULTS_SEED", "0"))


def some(cases, count):
    """Return all of them in the long run, and else a seeded sample."""
    cases = list(cases)
    return cases if LONG else Random(SEED).sample(cases, min(count, len(cases)))


def fact(number):
    return f"The fact is {word(number)}"


def stock():
    """Start the working directory afresh, with vectors for everything. Return each memory's id, by its number."""
    for folder in (".recall", "notes"):
        shutil.rmtree(folder, ignore_errors=True)
    known = {number: write(f"notes/{number}.md", fact(number)).as_posix() for number in range(4)}
    write("notes/log.jsonl", [{"id": f"r{number}", "text": fact(number)} for number in range(4, 8)])
    with Recall(model=tiny_model()) as memory:
        memory.index("notes")
        told = memory.add_many([fact(8), fact(9)])
    return known | {n: f"r{n}" for n in range(4, 8)} | {8: told[0].id, 9: told[1].id}


def numbers_in(texts, among):
    """Return the number of each fact, as often as it comes."""
    by_text = {fact(number): number for number in among}
    return sorted(by_text[text] for text in texts)


def facts(among=range(100), **options):
    """Return what a search by a newly opened store finds."""
    with Recall() as memory:
        result = memory.search("fact", 10_000, "keyword", **options)
    return numbers_in((hit.text for hit in result.hits), among)


def assert_whole(numbers, among=range(100)):
    """Assert that one `index` leaves exactly these facts, each with one vector, and nothing to mend."""
    memory = Recall()
    report = memory.index()
    assert (report.pending, report.degraded, report.skipped) == (0, None, [])
    assert facts(among) == sorted(numbers)
    assert problems(memory) == []
    (rows,) = table_rows()
    assert len(set(rows)) == len(rows) >= len(numbers)
    assert len(set(ids(memory.search("fact", 10_000, "vector")))) == len(numbers)
    assert memory.search(fact(max(numbers)), 1, "vector", decay=False).hits[0].text == fact(max(numbers))
    assert not list(Path(".recall").rglob("*.tmp"))
    memory.close()
