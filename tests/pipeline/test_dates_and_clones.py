"""An undated memory keeps its age, and a store serves clones and worktrees."""

import os
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from driving import write
from forked import recall, recall_json
from stores import commit_all, found, git

from indexer.pipeline import reading
from recall import Recall

COMMITTED = datetime(2020, 1, 1, tzinfo=UTC)


def dated(memory, name):
    got = memory.get(name)
    return got.created, got.date_source


@pytest.fixture
def a_year_on(monkeypatch):
    class Later(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days=365)

    return lambda: monkeypatch.setattr(reading, "datetime", Later)


def test_first_sight_survives_an_edit_a_rename_a_reindex_and_a_deleted_index(memory, a_year_on):
    memory.index(write("notes/a.md", "Apples.").parent)
    first = dated(memory, "notes/a.md")
    assert first[1] == "first seen"
    a_year_on()
    write("notes/a.md", "Apples, and more.")
    assert dated(memory, "notes/a.md") == first
    os.rename("notes/a.md", "notes/b.md")
    assert dated(memory, "notes/b.md") == first
    memory.reindex()
    assert dated(memory, "notes/b.md") == first
    shutil.rmtree(".recall/index")
    assert dated(memory, "notes/b.md") == first
    write("notes/new.md", "Nectarines.")
    assert dated(memory, "notes/new.md")[0] > first[0] + timedelta(days=300)


def test_a_line_appended_to_a_committed_file_is_the_only_new_one(memory):
    records = [{"id": "old", "text": "Apples."}, {"id": "new", "text": "Bananas."}]
    write("log.jsonl", records[:1])
    commit_all()
    memory.index("log.jsonl")
    write("log.jsonl", records)
    assert (dated(memory, "old"), dated(memory, "new")[1]) == ((COMMITTED, "git"), "first seen")


def test_a_damaged_record_of_dates_stops_nothing(memory):
    memory.index(write("notes/a.md", "Apples.").parent)
    write(".recall/state/sightings.db", "not a database, by any measure")
    write("notes/b.md", "Bananas.")
    assert memory.index().memories == 2


def test_a_clone_answers_at_once_with_the_dates_of_git(memory, tmp_path, monkeypatch):
    memory.index(write("notes/a.md", "Apples.").parent)
    told = memory.add("Apples are sold by weight")
    commit_all()
    git("mv", "notes/a.md", "notes/b.md")
    commit_all("2024-01-01T00:00:00Z")
    assert not [name for name in git("ls-files").split() if "/state/" in name or "/index/" in name]
    git("clone", ".", tmp_path / "clone")
    monkeypatch.chdir(tmp_path / "clone/notes")
    clone = Recall(model="none")
    result = clone.search("apples")
    assert ({hit.id for hit in result.hits}, result.warnings) == ({"notes/b.md", told.id}, [])
    assert dated(clone, "notes/b.md") == (COMMITTED, "git")
    assert git("status", "--short") == ""


def test_a_store_that_is_only_a_config_still_hides_its_state_from_git(project):
    write(".recall/config.toml", 'model = "none"\n')
    write(".recall/.gitignore", "")
    Recall().index(write("a.md", "Apples."))
    commit_all()
    assert not [name for name in git("ls-files").split() if "/state/" in name or "/index/" in name]


def test_a_worktree_without_a_store_uses_its_repositorys(project, tmp_path):
    write("notes/a.md", "Apples.")
    commit_all()
    git("worktree", "add", tmp_path / "tree")
    recall("index", "notes", RECALL_MODEL="none")
    (hit,) = recall_json("search", "apples", cwd=tmp_path / "tree/notes", RECALL_MODEL="none")["hits"]
    assert Path(hit["path"]) == project / "notes/a.md"
    assert not (tmp_path / "tree/.recall").exists()


def test_worktrees_share_trust_and_a_clone_does_not(memory, tmp_path):
    memory.index(write("a.md", "Apples."), write(tmp_path / "outside/b.md", "Bananas.").parent)
    assert "outside" not in Path(".recall/config.toml").read_text()
    commit_all()
    git("worktree", "add", tmp_path / "tree")
    git("clone", ".", tmp_path / "clone")
    write(tmp_path / "tree/a.md", "Apricots.")
    tree, clone = (Recall(tmp_path / name / ".recall", model="none") for name in ("tree", "clone"))
    assert found(tree, "apricots bananas") == ["a.md", "outside/b.md"]
    assert found(clone, "apples bananas") == ["a.md"]
    assert found(memory, "apricots") == []
