"""A search's check of the files costs what has changed, and misses nothing."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest
from bulk import pad
from driving import write
from stores import found, word

from indexer.pipeline import children
from indexer.readers import json_files
from indexer.walk import Group, Walk
from recall import Recall
from recall.stores import workspace

FOLDERS, FILES = 12, 3


@pytest.fixture
def tree(memory):
    for number in range(FOLDERS * FILES):
        write(f"notes/{number // FILES:02}/{number}.md", word(number))
    # These sort among the folders, and among one folder's notes, and are so many that both split into groups.
    for number in range(600):
        Path(f"notes/{number % FOLDERS:02}-{number}.png").touch()
        Path(f"notes/01/{FILES + number % FILES}-{number}.png").touch()
    memory.index("notes")
    return memory


def spy(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(real(*arguments)) or calls[-1])
    return calls


def hurry(monkeypatch, **budget):
    monkeypatch.setattr(workspace, "CHECK", workspace.CHECK._replace(**budget))


def test_only_the_group_of_a_changed_file_is_listed_and_only_once(tree, monkeypatch):
    listed = spy(monkeypatch, Walk, "record")
    assert (found(tree, word(4)), listed) == (["notes/01/4.md"], [])
    write("notes/01/4.md", "Bananas.")
    assert found(tree, "bananas") == found(tree, "bananas") == ["notes/01/4.md"]
    assert [len(files) < FILES for files in listed] == [True]


@pytest.mark.parametrize(
    "change",
    [
        lambda: os.remove("notes/01/4.md"),
        lambda: shutil.rmtree("notes/01"),
        lambda: write("notes/.recallignore", "4.md"),
        lambda: write(".gitignore", "notes/01/4.md"),
        lambda: write("notes/01/pyvenv.cfg", ""),
    ],
    ids=["file", "folder", "recallignore", "gitignore above", "no longer entered"],
)
def test_what_leaves_a_source_leaves_the_results(tree, change):
    change()
    assert tree.status().memories in (FOLDERS * FILES - 1, FOLDERS * FILES - FILES)
    assert found(tree, word(4)) == []


def test_a_source_that_is_removed_and_named_again_is_read_again(tree):
    config = Path(".recall/config.toml").read_text()
    tree.sources(remove="notes")
    write(".recall/config.toml", config)
    assert found(tree, word(4)) == ["notes/01/4.md"]


def test_overlapping_sources_stay_as_they_are_when_a_neighbour_changes(tree):
    tree.index("notes/01")
    write("notes/01/new.md", "Bananas.")
    assert found(tree, "bananas") == ["notes/01/new.md"]
    report = tree.index()
    assert (report.added, report.updated, report.removed) == (0, 0, 0)


def test_a_new_note_shows_at_once_when_there_is_no_time_to_look_at_every_file(memory, monkeypatch):
    for number in range(60):
        write(f"notes/{number:02}/old.md", word(number))
    memory.index("notes")
    # On this disk a look at a folder's files takes a minute, and there is time for two thirds of the folders.
    looks, clock = [], time.monotonic
    monkeypatch.setattr(Group, "stamps", lambda it, real=Group.stamps, **how: looks.append(it) or real(it, **how))
    monkeypatch.setattr(time, "monotonic", lambda: clock() + 60 * len(looks))
    hurry(monkeypatch, listing=60 * 40)
    write("notes/50/new.md", "Bananas.")
    result = memory.search("bananas")
    assert ([hit.id for hit in result.hits], result.warnings) == (["notes/50/new.md"], [])


def test_scans_that_run_out_of_time_go_on_where_the_last_one_stopped(tree, monkeypatch):
    hurry(monkeypatch, listing=-1)
    searches = range(FOLDERS * FILES + 1)
    assert [warning for _ in searches for warning in Recall(model="none").search(word(4)).warnings] == []
    for path in ("notes/00/0.md", "notes/11/35.md"):
        Path(path).write_text("Bananas.")
    for _ in searches:
        tree.status()
    assert (len(found(tree, "bananas")), tree.status().memories) == (2, FOLDERS * FILES)


def test_a_line_added_to_a_log_is_read_without_parsing_the_others(memory, monkeypatch):
    memory.index(write("log.jsonl", [{"text": word(number)} for number in range(300)]))
    hurry(monkeypatch, file_bytes=100)
    parsed = spy(monkeypatch, json.JSONDecoder, "decode")
    with open("log.jsonl", "a") as log:
        print('{"text": "Bananas."}', file=log)
    assert len(found(memory, "bananas")) == 1
    assert sum(isinstance(each, dict) and list(each) == ["text"] for each in parsed) == json_files.SAMPLE_LINES + 1


def test_new_lines_that_repeat_earlier_ids_give_what_a_whole_reading_gives(memory):
    first = [{"id": "a", "text": "Apples."}, {"id": "b", "text": "Pears."}, {"id": "c", "text": "Plums."}]
    memory.index(write("log.jsonl", first))
    memory.forget("c")
    write("log.jsonl", [*first, first[0], {"id": "b", "text": "Figs."}, first[2], {"id": "c", "text": "Dates."}])

    def listed():
        return sorted((hit.id, hit.text, hit.line) for hit in memory.search("apples pears plums figs dates").hits)

    resumed = listed()
    memory.reindex()
    assert (resumed, len(resumed)) == (listed(), 4)


def test_a_long_rewritten_log_is_read_only_until_the_time_is_up(memory, monkeypatch):
    memory.index(write("log.jsonl", [{"text": "Apples."}]))
    write("log.jsonl", [{"text": word(number)} for number in range(300)])
    hurry(monkeypatch, reading=-1)
    assert memory.status().memories == 2
    assert memory.index().memories == 300


@pytest.mark.parametrize("python", [None, "false", "/no/such/python"], ids=["working", "failing", "absent"])
def test_children_read_what_one_process_would(memory, monkeypatch, python):
    for number in range(70):
        write(f"notes/{number}.md", f"{word(number)} uses the password=hunter2hunter2")
    pad(write("notes/log.jsonl", [{"text": word(number)} for number in range(100, 400)]))
    monkeypatch.setattr("indexer.native.probing", True)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    if python:
        monkeypatch.setattr("sys.executable", python)
    here = spy(monkeypatch, children, "read_updates")
    assert (memory.index("notes").added, len(here)) == (370, 71 if python else 0)
    assert "hunter2" not in memory.search(word(69)).hits[0].text
    report = memory.index()
    assert (report.added, report.updated, found(memory, word(69))) == (0, 0, ["notes/69.md"])


def test_a_conversation_is_answered_from_what_is_there_when_a_long_note_has_changed(memory):
    long = "".join(f"- Crate {word(number)} left the depot on time.\n" for number in range(5000))
    memory.index(write("notes/a.md", "We deploy to production on Tuesdays.").parent)
    write("notes/log.md", long)
    pack = memory.conversation("chat").context("when do we deploy to production?")
    assert ([item.id for item in pack.items], memory.status().memories) == (["notes/a.md"], 1)
