"""The decision record in the repository is the authority."""

from pathlib import Path

import pytest
from driving import write

OLD, NEW = "docs/adr/0003-cron.md", "docs/adr/0012-queues.md"
QUEUES = """\
# ADR-0012: Nightly jobs run on a queue, not on timers

Status: Accepted

## Context
The invoice export runs from cron on one machine.

## Decision
Nightly jobs are put on the Redis queue. A failed job is retried 3 times. Workers never share a database connection.

## Alternatives
Nightly jobs run on Kafka.
"""


@pytest.fixture
def records(memory):
    write(NEW, QUEUES)
    write(OLD, "# ADR-0003: Nightly jobs run from cron\n\nStatus: Accepted\n\nOne crontab holds them.")
    memory.index("docs")
    return memory


def test_consolidate_reports_only_what_the_decision_says(records):
    repeats = ["We decided that nightly jobs go on the Redis queue", "Failed jobs are retried three times."]
    others = [
        "Nightly jobs run on Kafka",
        "The invoice export runs from cron on one machine",
        "A failed job is retried 5 times",
        "Nightly jobs are put on the Kafka queue",
        "Nightly jobs run on timers",
        "The Redis queue is put on nightly jobs",
        "Workers share a database connection",
        "Nightly jobs are put on the Redis queue. Ask Ann before you drain it.",
    ]
    ids = [records.add(text).id for text in (*repeats, *others)]
    found = {tuple(each.ids) for each in records.consolidate().findings if each.kind == "recorded"}
    assert found == {(name, NEW) for name in ids[: len(repeats)]}


def test_a_repeat_becomes_a_pointer_and_can_be_restored(records):
    text = "Nightly jobs are put on the Redis queue"
    name = records.add(text, "decision").id
    pinned = records.add("A failed job is retried 3 times", pin=True).id
    assert records.consolidate(apply=True).archived == [name]
    pointer = records.get(name)
    assert (pointer.status, pointer.superseded_by, records.get(pinned).status) == ("superseded", NEW, "active")
    assert name not in [hit.id for hit in records.search("Redis queue").hits]
    restored = records.edit(name, status="active")
    assert (restored.status, restored.text) == ("active", text)


@pytest.mark.parametrize("by", ["status", "log"])
def test_a_superseded_record_is_hidden_and_leads_to_the_new_one(records, by):
    assert OLD in [hit.id for hit in records.search("crontab").hits]
    if by == "status":
        write(OLD, Path(OLD).read_text().replace("Accepted", "Superseded by 0012"))
    else:
        write("docs/adr/SUPERSEDED.log", f"# date, old, new\n2026-05-03\t{OLD}\t{NEW}\n")
    assert records.search("crontab").hits == []
    assert records.get(OLD).superseded_by == NEW
    assert [(each.id, each.kind) for each in records.get(NEW).backlinks] == [(OLD, "superseded-by")]


def test_a_playbook_is_found_by_its_triggers_once_it_is_no_draft(memory):
    header = "---\ncategory: playbook\ntriggerKeywords: [staging, restore]\nplaybookStatus: {}\n---\n"
    for state in ("draft", "active"):
        write(f".cursor/sw-memory/memories/{state}.md", header.format(state) + f"# Steps\nLoad the {state} dump.")
    memory.index(".cursor")
    assert [hit.id for hit in memory.search("restore staging").hits] == ["active"]
    assert memory.get("draft").status == "proposed"
