import json
import subprocess
import sys
from pathlib import Path

import pytest

from eval.datasets import DataError
from eval.known_items import CAVEAT, known_items

TEXTS = [
    "The boiler in the north greenhouse is serviced every October by the plumber",
    "Seed potatoes are ordered from the cooperative before the end of January",
    "明天下午在东边的温室里给番茄浇水施肥",
]


def test_questions_are_made_of_a_memorys_words_and_are_the_same_each_time(memory):
    texts = {each.id: each.text.casefold() for each in memory.add_many([*TEXTS, "Too short"])}
    queries = known_items(100, memory.path).queries

    assert len(queries) == 9
    assert queries == known_items(100, memory.path).queries
    for query in queries:
        (answer,) = query.relevant
        own = [word for word in query.text.split() if word in texts[answer]]
        assert len(own) >= 3
        assert query.category == "misremembered" or own == query.text.split()
        assert "the" not in own


def test_a_store_without_words_is_refused_with_the_remedy(memory):
    with pytest.raises(DataError, match="index some text"):
        known_items(10, memory.path)


def test_a_run_without_labels_measures_the_store_and_says_how_far_to_trust_it(memory):
    memory.add_many(TEXTS)
    command = [Path(sys.executable).with_name("recall-eval"), "run", "--system", "keyword", "--json"]
    (run,) = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["runs"]
    assert (run["dataset"], run["caveat"]) == ("known-items", CAVEAT)
    assert run["metrics"]["recall@10"]["mean"] == 1
    assert set(run["categories"]) == {"distinctive", "ordinary", "misremembered"}
