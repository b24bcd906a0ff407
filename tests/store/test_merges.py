"""Two branches change one store, and git merges them."""

import shutil
import subprocess
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest
from driving import files_holding, ids, write
from stores import commit_all, found, git

from indexer.store.layout import Layout
from recall import Recall, RecallError

MARKERS = "\n".join(["<" * 7 + " HEAD", "port = 1", "=" * 7, "port = 2", ">" * 7 + " other"])


def merge(ours, theirs, *options):
    """Run each function on a branch of its own, and return whether they merge without a conflict."""
    with suppress(subprocess.CalledProcessError):
        commit_all()
    git("checkout", "-b", "other")
    theirs()
    commit_all()
    git("checkout", "main")
    ours()
    commit_all()
    try:
        git(*options, "merge", "other", "--no-edit")
    except subprocess.CalledProcessError:
        return False
    return True


def warnings(memory):
    return " ".join(f"{each.message}; {each.remedy}" for each in memory.doctor() if each.level != "ok")


@pytest.mark.parametrize(("is_old", "style"), [(False, "merge"), (False, "diff3"), (True, "merge")])
def test_sources_of_two_branches_merge(committed, is_old, style):
    for name in "abc":
        write(f"{name}/note.md", f"Apples of orchard {name}")
    if is_old:
        write(".recall/config.toml", '# Ours\nformat = 1\nproject = "p"\nsources = []\n')
        write(".recall/.gitattributes", "ledger.jsonl merge=union\n")
    assert merge(lambda: committed.index("a"), lambda: committed.index("b"), "-c", f"merge.conflictStyle={style}")
    assert found(committed, "apples") == ["a/note.md", "b/note.md"]
    assert committed.index("c").memories == 3
    assert not is_old or "# Ours" in Path(".recall/config.toml").read_text()


def test_two_choices_of_one_setting_are_left_to_a_person(committed):
    write(".recall/config.toml", 'model = "a"\nmodel = "b"\n')
    with pytest.raises(RecallError, match=r"line 2.*a merge has left a setting twice"):
        committed.list()
    write(".recall/config.toml", MARKERS)
    with pytest.raises(RecallError, match="conflict markers"):
        committed.list()


def test_of_two_memories_that_supersede_each_other_one_stays(committed):
    first, second = committed.add("Deploy on Mondays").id, committed.add("Deploy on Fridays").id
    assert merge(lambda: committed.edit(first, supersedes=second), lambda: committed.edit(second, supersedes=first))
    assert found(committed, "deploy") == [first]
    assert all(name in warnings(committed) for name in (first, second, "cycle"))
    committed.edit(first, status="active")
    assert (found(committed, "deploy"), "cycle" in warnings(committed)) == ([first], False)


def test_a_key_has_one_value_after_a_merge(committed):
    old = committed.add("Staging is on port 1", key="staging").id
    committed.add("Staging is on port 2", key="staging")
    assert merge(lambda: committed.edit(old, status="active"), lambda: committed.add("Staging is on 3", key="staging"))
    assert found(committed, "staging") == [old]


def test_a_file_with_conflict_markers_is_reported_and_not_told(committed):
    saved = committed.add("The freeze lasts all week", tags="a", valid_until="2020-01-01")
    assert not merge(lambda: committed.edit(saved.id, tags="b"), lambda: committed.edit(saved.id, tags="c"))
    pack = committed.context("how long does the freeze last?")
    assert (pack.text, committed.search("freeze", all=True).hits) == ("", [])
    assert all(
        f"{saved.id}.md: it holds the conflict markers" in text for text in (*pack.warnings, warnings(committed))
    )
    git("checkout", "--theirs", saved.path)
    assert committed.get(saved.id).tags == ("c",)


def test_markers_that_are_only_quoted_are_kept(memory):
    saved = memory.add(f"The merge left this:\n{MARKERS}")
    write("notes/howto.md", f"A conflict looks so:\n\n```\n{MARKERS}\n```\n")
    write("notes/broken.md", f"# Ports\n\n{MARKERS}\n")
    assert [each.path for each in memory.index("notes").skipped] == ["notes/broken.md"]
    assert found(memory, "port") == [saved.id, "notes/howto.md"]
    assert memory.get(saved.id).text == saved.text


def test_a_pulled_pattern_masks_what_is_shown_and_rewrites_nothing(committed):
    committed.add("Falcon ships in May", sensitivity="private")
    committed.namespace("ana").add("Falcon is Ana's")
    shared = committed.add("Falcon has two wings")
    write("notes/a.md", "Apples")
    config, layout = Path(".recall/config.toml").read_text(), Layout.at(".recall")
    files = {path: path.read_bytes() for folder in (layout.root, layout.state) for path in folder.rglob("*.md")}
    write(".recall/config.toml", f"{config}[redaction]\npatterns = ['Falcon']\n")
    committed.index("notes")
    committed.reindex(namespaces=True)
    assert committed.get(shared.id).text == "[REDACTED:custom] has two wings"
    assert "recall remask" in warnings(committed)
    assert committed.remask()[0].text == "[REDACTED:custom] has two wings"
    with pytest.raises(RecallError, match="recall remask"):
        committed.edit(shared.id, tags="birds")
    assert ({path: path.read_bytes() for path in files}, len(files)) == (files, 3)
    write(".recall/config.toml", config)
    assert committed.get(shared.id).text == "Falcon has two wings"


def test_a_forgotten_memory_that_a_merge_brings_back_stays_out_and_is_named(committed):
    saved = committed.add("Geese bite visitors")
    assert not merge(lambda: committed.forget(saved.id), lambda: committed.edit(saved.id, text="Geese bite everyone"))
    assert ids(committed.search("geese", all=True)) == []
    committed.index()
    assert ("everyone" in Path(saved.path).read_text(), f"{saved.id}.md" in warnings(committed)) == (True, True)


def test_a_clone_sees_nothing_of_what_is_private(committed, tmp_path):
    shared = committed.add("Staging is on port 1", key="staging")
    commit_all()
    mine = committed.add("Staging is on my laptop", key="staging", sensitivity="private")
    committed.edit(mine.id, pin=True, confirm=True)
    committed.review(reject=committed.add("Staging is slow", propose=True).id)
    committed.forget(committed.add("Staging has my cat's name", sensitivity="secret").id)
    assert (git("status", "--porcelain"), found(committed, "staging")) == ("", [mine.id])

    later = committed.add("Staging is on port 2", key="staging")
    committed.forget(later.id)
    commit_all()
    assert mine.id not in git("log", "-p")
    git("clone", ".", tmp_path / "clone")
    clone = Recall(tmp_path / "clone/.recall", model="none")
    assert [(each.id, each.status) for each in clone.list(status="all")] == [(shared.id, "superseded")]


def test_a_private_memory_that_is_published_takes_its_history_along(committed):
    committed.index(write("notes/a.md", "Staging is on port 1"))
    mine = committed.add("Staging is on port 2", supersedes="notes/a.md", sensitivity="private")
    committed.edit(mine.id, pin=True)
    committed.edit(mine.id, sensitivity="internal")
    shutil.rmtree(".git/recall")
    assert [(each.id, each.pinned) for each in Recall(model="none").list()] == [(mine.id, True)]


@pytest.mark.parametrize("text", [None, "Staging is in my attic"])
def test_a_memory_made_private_stays_so_on_a_branch_that_has_it_committed(committed, text):
    saved = committed.add("Staging is in my cellar")
    commit_all()
    git("checkout", "-b", "other")
    mine = committed.edit(saved.id, text=text, sensitivity="private")
    commit_all()
    git("checkout", "main")
    assert mine.text in [each.text for each in committed.list()]
    assert mine.text not in [each.text for each in committed.for_agent().list()]
    assert f"different versions of {saved.id}" in warnings(committed)
    committed.forget(f"{mine.path}#{mine.id}")
    assert (found(committed, "staging", all=True), Path(mine.path).exists()) == ([], False)


def test_a_pulled_forget_deletes_no_private_file(committed):
    saved = committed.add("Staging is in my cellar")
    ours, theirs = partial(committed.edit, saved.id, sensitivity="private"), partial(committed.forget, saved.id)
    assert merge(ours, theirs)
    committed.index()
    assert len(files_holding(".git/recall/state/private", "cellar")) == 1
    assert f"private/{saved.id}.md" in warnings(committed)
