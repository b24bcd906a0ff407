"""A search, `--watch` and the background process all keep up with the files."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from driving import ids, run, write
from forked import Child, eventually, recall, recall_json
from stores import found, word
from tiny_model import tiny_model

from indexer.errors import BusyError
from indexer.store.layout import Layout
from indexer.store.logs import recent_failures
from indexer.store.store import Store
from recall import Recall
from recall.stores import workspace


@pytest.fixture
def notes(memory):
    memory.index(write("notes/a.md", "Apples.").parent)
    return memory


def test_a_search_sees_what_was_saved_and_deleted_a_moment_ago(notes):
    assert found(notes, "apples bananas") == ["notes/a.md"]
    write("notes/b.md", "Bananas.")
    os.remove("notes/a.md")
    assert found(notes, "apples bananas") == ["notes/b.md"]


def test_a_note_without_its_vector_is_found_in_a_hybrid_search(project):
    memory = Recall(model=tiny_model())
    memory.index(write("notes/a.md", "Apples.").parent)
    write("notes/b.md", "Bananas.")
    result = memory.search("bananas")
    assert (result.mode, result.pending, ids(result)[0]) == ("hybrid", 1, "notes/b.md")


@pytest.mark.parametrize("budget", [{"reading": -1}, {"file_bytes": 1}])
def test_a_search_says_when_its_budget_ran_out_and_deletes_nothing(notes, monkeypatch, budget):
    for number in range(3):
        write(f"notes/{number}.md", word(number))
    monkeypatch.setattr(workspace, "CHECK", workspace.CHECK._replace(**budget))
    result = notes.search("apples")
    assert ids(result) == ["notes/a.md"]
    assert ["time ran out" in warning for warning in result.warnings] == [True]
    assert notes.index().memories == 4


def test_searches_that_run_out_of_time_still_catch_up_bit_by_bit(notes, monkeypatch):
    for number in range(3):
        write(f"notes/{number}.md", word(number))
    monkeypatch.setattr(workspace, "CHECK", workspace.CHECK._replace(listing=60, reading=-1))
    assert [notes.status().memories for _ in range(3)] == [2, 3, 4]
    assert notes.search("apples").warnings == []


def test_a_long_lived_reader_follows_other_processes(notes):
    recall("add", "Cherries are in season", RECALL_MODEL="none")
    (cherries,) = found(notes, "cherries")
    recall("reindex", RECALL_MODEL="none")
    assert found(notes, "cherries") == [cherries]
    Recall(model="none").forget(cherries)
    shutil.rmtree(".recall/index")
    assert found(notes, "apples cherries") == ["notes/a.md"]


def test_watch_keeps_up_and_outlasts_trouble(notes):
    config = Path(".recall/config.toml").read_text()
    with Child("index", "--watch", RECALL_MODEL=tiny_model()) as watch:
        eventually(lambda: "Watching" in watch.stderr)
        write("notes/new/b.md", "Bananas.")
        eventually(lambda: "2 memories (1 added) in 2 chunks (1 embedded)" in watch.stdout)
        write("notes/binary.md", "\0" * 100)
        eventually(lambda: "skipped notes/binary.md" in watch.stderr)
        write(".recall/config.toml", "half = ")
        eventually(lambda: "not valid TOML" in watch.stderr)
        write("more/c.md", "Cherries.")
        write(".recall/config.toml", config.replace('"notes"', '"notes", "more"'))
        eventually(lambda: "3 memories" in watch.stdout)
        os.remove("more/c.md")
        eventually(lambda: "2 memories (1 removed)" in watch.stdout)
        os.rename("notes", "away")
        eventually(lambda: "notes: absent" in watch.stderr)
        watch.send(signal.SIGINT)
        assert watch.wait().returncode == 0
    assert watch.stderr.count("notes: absent") == 1


def background_has_ended():
    try:
        with Store(Layout.at(".recall")).background_lock(0):
            return True
    except BusyError:
        return False


def test_a_search_leaves_new_text_to_a_background_process(notes, project):
    write("subprocess.py", "raise SystemExit('a file of the project was imported')")
    assert recall_json("search", "apples", RECALL_MODEL=tiny_model(), RECALL_BACKGROUND="1")["pending"] == 1
    eventually(lambda: Recall(model=tiny_model()).status().pending == 0)
    eventually(background_has_ended)
    assert recall_json("status")["model"] != tiny_model()


def test_a_failure_in_the_background_is_kept_for_doctor_and_not_repeated(notes, tmp_path, monkeypatch):
    write(tmp_path / "stubs/lancedb.py", "raise OSError('a library is missing')")
    run("search", "apples", RECALL_MODEL=tiny_model(), RECALL_BACKGROUND="1", PYTHONPATH=str(tmp_path / "stubs"))
    eventually(lambda: recent_failures(Layout.at(".recall")))
    assert [each for each in notes.doctor() if each.check == "background" and "a library is missing" in each.message]
    started, memory = [], Recall(model=tiny_model(), background="process")
    memory.search("apples")
    monkeypatch.setenv("RECALL_BACKGROUND", "1")
    monkeypatch.setattr("subprocess.Popen", lambda *arguments, **_: started.append(arguments))
    memory.catch_up()
    assert started == []
    shutil.rmtree(".recall/state/logs")
    memory.search("apples")
    memory.catch_up()
    assert len(started) == 1
