"""One transaction for many memories, at a cost that the store's size does not change."""

import os
from pathlib import Path

import pytest
from driving import write

from indexer import durable
from indexer.catalog import lookup
from indexer.redaction import Redactor
from recall import Recall, RecallError
from recall.memories.transaction import Transaction

TURNS = [
    {"text": "ok", "thread": "a", "valid_until": "2999-01-01"},
    {"text": "Staging is on port 1", "key": "staging"},
    {"text": "ok", "thread": "b"},
    {"text": "ok", "thread": "a", "tags": "again"},
    {"text": "Thanks", "thread": "a"},
    {"text": "Staging is on port 2", "key": "staging"},
    {"text": "Staging is on port 1", "key": "staging"},
    {"text": "Staging is on port 0", "key": "staging", "created": "2020-01-01"},
    {"text": "Thanks", "thread": "a", "sensitivity": "private", "pin": True},
    {"text": "Staging is on port 1", "key": "staging", "pin": True},
    {"text": "Staging is on port 3", "key": "staging"},
    *({"text": f"The standup is in {room}"} for room in ("Birch", "Cedar", "Birch")),
    *(
        {"text": "Done", **more}
        for more in ({"title": "x"}, {"title": "y"}, {"title": "x", "tags": "a"}, {"tags": "b"})
    ),
    {"text": "We use Redis"},
    {"text": "We no longer use Redis"},
]


def contents(memory):
    return [
        (
            each.text,
            each.thread,
            each.status,
            each.seen_count,
            each.tags,
            each.valid_until,
            each.pinned,
            Path(each.path).parent.name,
        )
        for each in memory.list(status="all")
    ]


def test_a_batch_leaves_the_store_as_single_adds_do(memory, tmp_path):
    other = Recall(tmp_path / "other", model="none")
    other.create()
    together, apart = memory.add_many(TURNS), [other.add(**turn) for turn in TURNS]
    assert [each.repeat for each in together] == [each.repeat for each in apart]
    assert contents(memory) == contents(other)
    memory.reindex()
    assert contents(memory) == contents(other)


def test_a_batch_that_cannot_be_written_leaves_nothing(memory, monkeypatch):
    def until_full(path, content, write_draft=durable.write_draft):
        if "port 2" in content:
            raise OSError(28, "No space left on device")
        return write_draft(path, content)

    monkeypatch.setattr(durable, "write_draft", until_full)
    with pytest.raises(RecallError, match="No space"):
        memory.add_many(TURNS)
    assert (memory.list(status="all"), os.listdir(memory.path / "memories")) == ([], [])


@pytest.mark.parametrize("field", ["author", "thread", "metadata"])
def test_one_text_from_many_is_not_compared_with_them_all(memory, monkeypatch, field):
    memory.index(write("notes.md", "Thanks"))
    seen = []
    for owner, name in ((Transaction, "twins_of"), (lookup, "by_content")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, real=real: seen.extend(found := real(*given)) or found)
    names = [{"user": number} if field == "metadata" else f"user {number}" for number in range(20)]
    saved = memory.add_many({"text": "Thanks", field: name} for name in names for _ in range(2))
    assert [each.repeat for each in saved] == [False, True] * 20
    assert len(seen) <= 2 * len(saved)


def test_an_add_lists_no_folder_of_memories(memory, monkeypatch):
    memory.add("The first value", key="k")
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(Path(path).name) or scandir(path))
    memory.add("The second value", key="k")
    Recall(memory.path, model="none").add("From a new process")
    assert "memories" not in listed


def test_a_write_does_not_undo_an_edit_by_hand(memory):
    saved = memory.add("Amounts are whole cents")
    file = Path(saved.path)
    with file.open("r+") as text:  # In place, so that the folder shows no change.
        edited = text.read().replace("cents", "pence")
        text.seek(0)
        text.write(edited)
    assert not memory.add("Amounts are whole cents", tags="money").repeat
    assert memory.get(saved.id).text == "Amounts are whole pence"


def test_a_text_that_its_source_has_lost_is_no_repeat(memory):
    memory.index(write("notes/a.md", "Amounts are whole cents").parent)
    os.remove("notes/a.md")
    assert not memory.add("Amounts are whole cents").repeat


def test_oversized_text_is_refused_before_it_is_read(memory, monkeypatch):
    monkeypatch.delattr(Redactor, "masked_in")
    with pytest.raises(RecallError, match="too large"):
        memory.add("word " * 7_000_000)
