"""Dates in the future, from a wrong clock or a slip."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from claude_code import say
from driving import write
from stores import found, problems


def test_a_later_action_overrules_a_line_from_a_wrong_clock(memory):
    saved = memory.add("Deploy on Mondays")
    memory.edit(saved.id, status="archived")
    ledger = memory.path / "ledger.jsonl"
    write(ledger, [json.loads(ledger.read_text()) | {"at": "2999-01-01T09:00:00+09:00"}])
    for status in ("active", "archived", "active"):
        assert memory.edit(saved.id, status=status).status == status
    memory.reindex()
    assert found(memory, "deploy") == [saved.id]
    (finding,) = (each for each in problems(memory) if each.check == "ledger")
    assert "ledger.jsonl:1" in finding.message


def test_a_value_dated_in_the_future_gives_way_to_the_next(memory):
    memory.add("The release day is Sunday", key="day")
    slip = memory.add("The release day is Monday", created="2999-12-01", key="day")
    assert ("in the future" in slip.warnings[0], found(memory, "release")) == (True, [slip.id])
    for day in ("Tuesday", "Wednesday"):
        saved = memory.add(f"The release day is {day}", key="day")
        assert (saved.status, found(memory, "release")) == ("active", [saved.id])


def test_a_misdated_note_is_named_and_is_not_the_newest(memory):
    write("notes/slip.md", "---\ndate: 2962-03-01\n---\nThe queue is Redis")
    write("notes/true.md", f"---\ndate: {datetime.now(UTC).date() - timedelta(7)}\n---\nThe queue is Postgres")
    (warning,) = memory.index("notes").warnings
    assert warning.startswith("notes/slip.md: it is dated in the future")
    assert [Path(each.path).name for each in memory.list(limit=1)] == ["true.md"]
    assert memory.search("what is the current queue?").hits[0].id == "notes/true.md"
    assert any("notes/slip.md" in each.message for each in problems(memory))


def test_a_forget_from_a_wrong_clock_stops_no_handoff(memory, project):
    write(memory.path / "ledger.jsonl", [{"action": "forget", "ref": "0" * 16, "at": "2999-01-01T00:00:00Z"}])
    say(project, "user", "Please mend the rounding of invoices")
    memory.conversation("s1").save(next(project.parent.glob("*.jsonl")))
    assert "rounding of invoices" in memory.context().text
