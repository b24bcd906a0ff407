import numpy as np
import pytest
from driving import ids, write

from indexer.vectors.table import VectorTable
from recall.search.vectors import dots

THINGS = ["invoice", "parcel", "driver", "route", "label", "depot", "refund", "scanner", "timetable", "tariff"]
EVENTS = ["is late", "was lost", "needs review", "got faster", "crashed", "was renamed", "is cached", "expires"]


@pytest.fixture
def large(hybrid, monkeypatch):
    monkeypatch.setattr("indexer.vectors.table.ANN_MIN_ROWS", 300)
    monkeypatch.setattr("recall.search.approximate.SEARCHES_BEFORE_ANN", 2)
    texts = [
        f"The {thing} {event} {day}"
        for thing in THINGS
        for event in EVENTS
        for day in ("early", "now", "again", "late")
    ]
    records = [{"id": text, "text": text, "tags": ["rare"] * (n % 100 == 0)} for n, text in enumerate(texts)]
    hybrid.index(write("notes.jsonl", records))
    return hybrid


def test_a_long_lived_process_moves_to_the_ann_index_and_gets_the_same_answers(large, monkeypatch):
    asked, nearest = [], VectorTable.nearest
    monkeypatch.setattr(VectorTable, "nearest", lambda *arguments: asked.append(1) or nearest(*arguments))

    def answers():
        return [ids(large.search("a missing package", mode="vector", tags=tags)) for tags in ((), "rare")]

    exact = answers()
    assert (asked, len(exact[1])) == ([], 4)
    assert (answers(), asked) == (exact, [1, 1])

    for file in large._workspace.layout.index.glob("lance/*/data/*"):
        file.write_bytes(b"")
    large._workspace.open_store(large._workspace.layout).cache.pop("table")
    assert answers() == exact


@pytest.mark.parametrize("sizes", [[], [3], [20_000, 1, 20_000]], ids=["no rows", "one thread", "several threads"])
def test_an_exact_scan_scores_every_row_in_order(sizes):
    random = np.random.default_rng(0)
    parts, query = [random.random((size, 8), np.float32) for size in sizes], random.random(8, np.float32)
    expected = [score for part in parts for score in part @ query]
    np.testing.assert_allclose(dots(parts, query), expected, rtol=1e-5)
