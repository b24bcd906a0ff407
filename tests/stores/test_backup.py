"""One command saves all that cannot be rebuilt, and one brings it back."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from claude_code import approve
from driving import files_holding, write
from forked import recall
from stores import commit_all, git, snapshot, statuses

from recall import Recall, RecallError


def described(memory):
    listed = {each.text: (each.id, each.status, each.created, each.seen_count) for each in memory.list(status="all")}
    return listed, {name: described(memory.namespace(name)) for name in memory.namespaces()}


@pytest.mark.parametrize(("was_in_git", "is_in_git"), [(True, False), (False, True)])
def test_a_backup_brings_back_everything_on_a_new_machine(memory, tmp_path, monkeypatch, was_in_git, is_in_git):
    if was_in_git:
        commit_all()
    memory.index(write(tmp_path / "diary/day.md", "Apples were picked").parent)
    for text in ("Geese bite", "Geese bite"):
        memory.add(text)
    memory.edit(memory.add("My desk is by the door", sensitivity="private").id, status="archived")
    memory.add("My guess is tabs", propose=True)
    approve(memory, memory.add("Never shake apples down", "rule"))
    memory.namespace("../ana").namespace("work").add("Ana keeps the accounts")
    before = described(memory)
    assert (Path(memory.backup(tmp_path / "saved.zip").path).stat().st_mode & 0o077, len(before[0])) == (0, 5)

    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "new-data"))
    git("init", tmp_path / ("new" if is_in_git else "other"))
    new = Recall(tmp_path / "new/.recall", model="none")
    assert (new.restore(tmp_path / "saved.zip").warnings, described(new)) == ([], before)
    assert (new.restore(tmp_path / "saved.zip").files, described(new)) == (0, before)
    assert not is_in_git or files_holding(new.path, "desk") == []


def test_an_old_backup_overwrites_revives_and_publishes_nothing(memory, tmp_path):
    texts = ("Deploy on Mondays", "Geese bite visitors", "Staging is in my cellar", "Apples keep")
    edited, forgotten, hidden, lost = memory.add_many(texts)
    write(memory.path / "state/handoffs/last.md", "We said that geese bite visitors")
    memory.backup(tmp_path / "saved.zip")
    memory.edit(edited.id, text="Deploy on Fridays")
    memory.forget(forgotten.id)
    memory.edit(hidden.id, sensitivity="private")
    shutil.rmtree(memory.path / "state/handoffs")
    Path(lost.path).unlink()
    warnings = memory.restore(tmp_path / "saved.zip").warnings
    assert sorted(statuses(memory)) == ["Apples keep", "Deploy on Fridays", "Staging is in my cellar"]
    assert files_holding(memory.path, "geese") == files_holding(memory.path / "memories", "cellar") == []
    assert [any(each.id in warning for warning in warnings) for each in (edited, hidden, lost)] == [True, True, False]


def test_a_backup_goes_neither_over_another_file_nor_where_git_would_commit_it(memory, tmp_path):
    write(".gitignore", "/backups/\n")
    commit_all()
    for path, cause in ((write(tmp_path / "thesis.txt", "Mine"), "is no backup"), ("saved.zip", "git could commit")):
        with pytest.raises(RecallError, match=cause):
            memory.backup(path)
    for _ in range(2):
        memory.backup("backups/saved.zip")
    assert (git("status", "--porcelain"), (tmp_path / "thesis.txt").read_text()) == ("", "Mine")


def test_a_damaged_backup_is_refused_and_a_strange_one_writes_only_memories(memory, tmp_path):
    saved = Path(memory.backup(tmp_path / "saved.zip").path)
    (tmp_path / "cut.zip").write_bytes(saved.read_bytes()[:-30])
    for name, cause in (("cut.zip", "not a whole backup"), ("absent.zip", "there is no file")):
        with pytest.raises(RecallError, match=cause):
            memory.restore(tmp_path / name)
    with zipfile.ZipFile(saved, "a") as archive:
        for name in ("0/../out.md", "0/memories/../../out.md", "0/state/identity", "0/index/live"):
            archive.writestr(name, json.dumps("Planted"))
    before = snapshot(tmp_path)
    assert (memory.restore(saved).files, snapshot(tmp_path)) == (0, before)


def test_the_commands_save_and_restore(memory, tmp_path):
    memory.add("My desk is by the door", sensitivity="private")
    recall("backup", tmp_path / "saved.zip")
    recall("restore", tmp_path / "saved.zip", "--store", tmp_path / "new")
    assert list(statuses(Recall(tmp_path / "new", model="none"))) == ["My desk is by the door"]
    for forbidden in (memory.for_agent().backup, memory.for_agent().restore):
        with pytest.raises(RecallError, match="an agent cannot"):
            forbidden(tmp_path / "saved.zip")
