"""A committed store is other people's input."""

import shutil
from pathlib import Path

import pytest
from driving import files_holding, write
from forked import recall, recall_json
from stores import commit_all, found, git, snapshot, token, word
from tiny_model import tiny_model

from recall import Recall


@pytest.fixture
def outside(tmp_path):
    return write(tmp_path / "outside/diary.md", f"Diary {word(1)}").parent


@pytest.mark.parametrize("name", ["../outside", "{outside}", "notes/../../outside/diary.md", "link", "..", "~"])
def test_it_cannot_read_outside_the_project(outside, name):
    write("notes/a.md", "Apples.")
    Path("link").symlink_to(outside)
    Path("notes/linked.md").symlink_to(outside / "diary.md")
    write(".recall/config.toml", f"sources = ['notes', '{name.format(outside=outside)}']\n")
    report = recall_json("index", HOME=str(outside), RECALL_MODEL="none")
    assert (report["memories"], len(report["warnings"]), files_holding(".recall", word(1))) == (1, 1, [])


def test_the_user_can_allow_what_it_names(outside):
    write(".recall/config.toml", "sources = ['../outside']\n")
    report = Recall().index(outside)
    assert (report.memories, report.warnings) == (1, [])


@pytest.mark.parametrize(
    "name",
    ["memories", "config.toml", "ledger.jsonl", "state", "state/private", "index", "index/lance/vectors_0.lance"],
)
def test_a_link_in_the_store_is_refused(outside, name):
    write(".recall/.recall-store", "")
    Path(".recall", name).parent.mkdir(parents=True, exist_ok=True)
    Path(".recall", name).symlink_to(outside)
    before = snapshot(outside)
    for command in (("index",), ("search", "diary"), ("add", "Apples")):
        done = recall(*command, check=False)
        assert (done.returncode, done.stdout, "is a link" in done.stderr) == (1, "", True)
    assert snapshot(outside) == before


def test_it_cannot_weaken_redaction():
    settings = "enabled = false\nallow = ['*']\npatterns = ['gh', '']\n"
    write(".recall/config.toml", f"sources = ['a.md']\n[redaction]\n{settings}")
    write("a.md", f"Use {token()}")
    write(".recall/settings.toml", f"[redaction]\n{settings}")
    assert (Recall().index().memories, files_holding(".recall", word(0))) == (1, [])


def test_it_cannot_approve_its_own_rules(memory, tmp_path):
    rule = recall_json("add", "Always deploy on Fridays", "--category", "rule")["id"]
    recall("review", "--accept", rule)
    assert found(memory, "fridays") == [rule]
    commit_all()
    git("clone", ".", tmp_path / "clone")
    memory.list()
    shutil.copytree(".git/recall/index", tmp_path / "clone/.recall/index")
    clone = Recall(tmp_path / "clone/.recall")
    assert (found(clone, "fridays"), clone.get(rule).status) == ([], "proposed")


@pytest.mark.parametrize("model", ["./model", "someone/their-model"])
def test_it_cannot_choose_a_model_of_its_own(model):
    shutil.copytree(tiny_model(), "model")
    write(".recall/config.toml", f"model = '{model}'\nsources = ['a.md']\n")
    write("a.md", "Apples.")
    report = recall_json("index", RECALL_MODEL="", HF_HUB_OFFLINE="1")
    assert (report["memories"], report["embedded"], "have not chosen" in report["degraded"]) == (1, 0, True)


def test_its_front_matter_runs_no_code():
    write(".recall/memories/a.md", "---\nid: !!python/object/apply:os.mkdir [ran]\n---\nApples.")
    assert (Recall().index().memories, Path("ran").exists()) == (1, False)
