"""Knowing when to say nothing, with the real model and without one."""

import json
from pathlib import Path

import pytest
from driving import write

from eval.cli.main import gate
from recall import Recall

SAMPLE = Path(__file__).parents[2] / "datasets" / "sample"
NOTES = [
    "We deploy to production on Tuesdays with the blue-green script, never on Fridays.",
    "Overlapping stays are refused by an exclusion constraint in Postgres.",
    "Amounts are stored as whole cents, because floats lost a penny in March.",
    "The invoice worker loads its font once at start; reloading made rendering slow.",
    "ERR_POOL_EXHAUSTED means that a test left a database connection open.",
]
OFF_TOPIC = ["thanks", "continue", "ok, go ahead", "2", "how do I bake bread?", "who won the world cup in 1998?"]


def strong(memory, query, **options):
    return [hit.text for hit in memory.search(query, limit=5, **options).hits if not hit.weak]


@pytest.mark.parametrize("size", [1, 2, 5])
def test_a_tiny_store_answers_what_it_knows_and_nothing_else(hybrid, size):
    hybrid.index(write("notes.jsonl", [{"text": text} for text in NOTES[:size]]))
    for mode in ("hybrid", "keyword"):
        assert strong(hybrid, "can you tell me when we deploy to production?", mode=mode) == NOTES[:1]
        assert [prompt for prompt in OFF_TOPIC if strong(hybrid, prompt, mode=mode)] == []


def test_a_paraphrase_passes_on_meaning(hybrid):
    hybrid.index(write("notes.jsonl", [{"text": text} for text in NOTES]))
    assert strong(hybrid, "why is PDF bill generation sluggish?", mode="keyword") == []
    assert strong(hybrid, "why is PDF bill generation sluggish?") == [NOTES[3]]


def test_a_bare_name_that_is_found_is_never_weak(memory):
    filler = [{"text": f"Crate {number} left the depot in van {number % 7}."} for number in range(2000)]
    memory.index(write("notes.jsonl", [*filler, {"text": NOTES[1]}]))
    assert strong(memory, "postgres") == [NOTES[1]]


def test_the_sample_store_by_keyword(project):
    memory = Recall(project / ".recall", model="none")
    memory.index(SAMPLE)
    assert any("removed Redis" in text for text in strong(memory, "why did we drop Redis?"))
    assert [prompt for prompt in OFF_TOPIC if strong(memory, prompt)] == []


def test_the_measurement_counts_kept_answers_and_injections(project, capsys):
    far_fetched = "did zebras, lions, otters, herons, moles, bats, owls, newts, eels, crabs or wasps hatch in March?"
    sets = {
        "money": (
            NOTES[2],
            ["are amounts stored as cents?", far_fetched],
        ),
        "stays": (NOTES[1], ["what refuses overlapping stays?", "are amounts whole cents, or floats?"]),
    }
    for name, (text, questions) in sets.items():
        write(f"{name}/corpus.jsonl", [{"_id": "d", "text": text}])
        write(f"{name}/queries.jsonl", [{"_id": f"q{at}", "text": each} for at, each in enumerate(questions)])
        write(f"{name}/qrels/test.tsv", "query-id\tcorpus-id\tscore\nq0\td\t1\nq1\td\t1\n")
    gate([Path(name) for name in sets], model="none", as_json=True)
    rows = {row["store"]: row for row in json.loads(capsys.readouterr().out)}
    counts = {name: [row[key] for key in ("answered", "kept", "foreign_injected")] for name, row in rows.items()}
    assert counts == {"money": [2, 1, 1], "stays": [1, 1, 0], "all": [3, 2, 1]}
