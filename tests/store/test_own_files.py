"""Files that a person has put among Recall's own."""

from pathlib import Path

import pytest
from driving import files_holding, write
from stores import found, problems, snapshot

from recall import RecallError

TEAM = [{"id": "one", "text": "Geese eat grass"}, {"id": "two", "text": "Geese sleep outside"}]


def test_a_forgotten_record_takes_no_other_with_it(memory):
    gone = memory.add("Geese bite visitors")
    records = memory.export().records
    memory.forget(gone.id)
    write(memory.path / "memories/team.jsonl", [*records, *TEAM])
    before = snapshot(memory.path / "memories")
    assert found(memory, "geese", all=True) == ["one", "two"]
    memory.index()
    assert snapshot(memory.path / "memories") == before
    assert any("team.jsonl: line 1: it was forgotten" in each.message for each in problems(memory))
    memory.forget("one")
    assert (found(memory, "geese"), files_holding(memory.path, "bite"), files_holding(memory.path, "grass")) == (
        ["two"],
        [],
        [],
    )


def test_a_file_is_not_split_if_a_part_of_it_cannot_be_read(memory):
    file = write(memory.path / "memories/team.jsonl", TEAM)
    write(file, file.read_text() + '{"id": "three", "text": "Geese need a po\n')
    with pytest.raises(RecallError, match="correct that first"):
        memory.edit("one", tags="birds")
    assert "need a po" in file.read_text()


def test_splitting_a_file_overwrites_no_other_and_publishes_nothing(memory):
    saved = memory.add("Geese lay in March")
    old = memory.export().records
    memory.edit(saved.id, text="Geese lay in April")
    write(memory.path / "memories/team.jsonl", [*old, TEAM[0]])
    write(memory.path / "state/private/mine.jsonl", [TEAM[1], {"id": "three", "text": "Geese scare me"}])
    for name in ("one", "two"):
        memory.edit(name, tags="birds")
    assert "April" in Path(saved.path).read_text()
    assert (len(memory.list()), files_holding(memory.path / "memories", "Geese s")) == (5, [])


def test_the_projects_ignore_files_hide_no_private_memory(memory):
    saved = memory.add("My desk is by the door", sensitivity="private")
    write(".recallignore", "2*.md\n")
    assert found(memory, "desk") == [saved.id]
