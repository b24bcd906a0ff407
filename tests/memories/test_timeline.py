import time

import pytest
from driving import write

from recall import Recall, RecallError
from recall.api import global_store


@pytest.fixture
def zone(monkeypatch):
    def choose(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield choose
    monkeypatch.undo()
    time.tzset()


def test_pages_of_a_listing_join_up_across_stores_and_equal_dates(memory, project):
    write(project / "log.jsonl", [{"text": f"entry {n}", "created": f"2026-03-0{1 + n % 2}"} for n in range(9)])
    memory.index("log.jsonl")
    Recall(global_store(), model="none").add("I like tea", created="2026-03-01")
    memory.add("A note from the future", created="2099-01-01")

    whole = [each.text for each in memory.list()]
    pages = [each.text for offset in range(0, 12, 4) for each in memory.list(limit=4, offset=offset)]
    assert pages == whole
    assert (len(set(whole)), whole[0], whole[-1]) == (11, "entry 7", "A note from the future")
    with pytest.raises(RecallError, match="offset"):
        memory.list(offset=-1)


def test_the_timeline_counts_by_local_day_and_its_sources_filter_a_listing(memory, project, zone):
    zone("PST8")
    write(project / "notes/2026-03-02.md", "The boiler was serviced.")
    memory.index("notes")
    memory.add("Order more salt", "todo", "2026-03-02T03:00Z")

    rows = memory.timeline()
    assert [(row.day, row.memories) for row in rows] == [("2026-03-01", 1), ("2026-03-02", 1)]
    assert [[each.text for each in memory.list(source=row.source)] for row in rows] == [
        ["Order more salt"],
        ["The boiler was serviced."],
    ]


def test_the_timeline_follows_changes_and_hides_what_is_private_from_agents(memory):
    saved = memory.add("Order more salt")
    memory.add("My locker is 12", "fact", sensitivity="private")
    assert [row.category for row in memory.timeline()] == ["fact", "note"]
    memory.edit(saved.id, status="archived")
    assert [row.status for row in memory.timeline()] == ["active", "archived"]
    assert [row.category for row in memory.for_agent().timeline()] == ["note"]
