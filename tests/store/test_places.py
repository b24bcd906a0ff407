"""Where local state lives: out of git's reach, and with its store through worktrees, moves, copies and clones."""

import os
import shutil
import stat
from pathlib import Path

import pytest
from claude_code import approve
from driving import files_holding, write
from stores import commit_all, found, git, problems, statuses

from indexer.store.layout import Layout, user_folder
from recall import Recall, RecallError

MINE = {"My desk is by the door": "active", "Never shake apples down": "active"}


def at(folder):
    return Recall(Path(folder, ".recall"), model="none")


def stock(memory):
    """Give a store a private memory, an approved rule and a namespace."""
    memory.add("My desk is by the door", sensitivity="private")
    approve(memory, memory.add("Never shake apples down", "rule"))
    memory.namespace("ana").add("Ana's desk is red")


def assert_stocked(memory):
    assert (statuses(memory), statuses(memory.namespace("ana"))) == (MINE, {"Ana's desk is red": "active"})
    assert memory.search("desk").warnings == []


@pytest.mark.parametrize("command", ["clean -ffdx", "stash --all"])
def test_no_git_command_erases_local_state(committed, command):
    stock(committed)
    commit_all()
    write("scratch.txt", "Something to stash")
    git(*command.split())
    assert_stocked(at("."))
    if "stash" in command:
        git("stash", "pop")
    git("add", "--force", "--all")
    assert "desk" not in git("diff", "--cached")


@pytest.mark.parametrize("command", ["clean -fdx", "stash --all"])
def test_private_memories_outlive_a_store_that_was_never_committed(project, command):
    write("notes/a.md", "Apples")
    commit_all()
    at(".").add("My desk is by the door", sensitivity="private")
    git(*command.split())
    os.chdir("notes")
    assert statuses(Recall(model="none")) == {"My desk is by the door": "active"}
    assert git("status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize("has_git", [True, False])
def test_state_and_an_index_that_came_with_a_clone_are_neither_read_nor_written(memory, tmp_path, monkeypatch, has_git):
    memory.index(write("gone/a.md", "A planted note").parent)
    memory.add("A planted secret", sensitivity="private")
    memory.close()
    shutil.rmtree("gone")
    git("init")
    git("add", "--force", "--all")
    git("commit", "-m", "Everything")
    git("clone", ".", tmp_path / "clone")
    with monkeypatch.context() as patch:
        if not has_git:
            patch.setenv("PATH", "")
        clone = at(tmp_path / "clone")
        clone.add("My desk is by the door", sensitivity="private")
    assert (list(statuses(clone)), git("status", "--porcelain", cwd=clone.path)) == (["My desk is by the door"], "")
    assert files_holding(clone.path, "desk") == []
    assert len([each for each in problems(clone) if "git rm -r" in each.remedy]) == 2


@pytest.mark.parametrize("store", ["memory", "committed"])
def test_only_its_owner_can_read_local_state(request, store):
    before = os.umask(0o022)
    try:
        stock(request.getfixturevalue(store))
    finally:
        os.umask(before)
    layout = Layout.at(".recall")
    files = [*layout.state.rglob("*.md"), *layout.index.glob("*.db*"), *user_folder().glob("trust/*.json")]
    for path in (layout.state, layout.index, user_folder(), *files):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    assert all(path.stat().st_mode & 0o004 for path in layout.memories.iterdir())


def test_a_store_in_no_repository_is_one_folder_that_can_be_copied(memory, tmp_path):
    stock(memory)
    copy = Recall(shutil.copytree(memory.path, tmp_path / "copy"), model="none")
    assert statuses(copy) == MINE | {"Never shake apples down": "proposed"}, "an approval is not copied"
    assert copy.namespaces() == ["ana"]
    assert_stocked(memory)


def test_git_init_under_a_store_that_is_open(memory):
    stock(memory)
    ana = memory.namespace("ana")
    ana.list()
    commit_all()
    assert (len(ana.list()), git("status", "--porcelain", "--ignored")) == (1, "")
    assert_stocked(memory)


def test_the_stores_of_one_repository_and_its_submodule_stay_apart(committed, tmp_path):
    at(tmp_path / "library").create()
    for command in (["init"], ["add", "-A"], ["commit", "-m", "Store"]):
        git(*command, cwd=tmp_path / "library")
    git("-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "library", "vendored")
    for folder in (".", "web", "vendored"):
        at(folder).add(f"The desk of {folder}", sensitivity="private")
    commit_all()
    git("submodule", "deinit", "--force", "vendored")
    git("clean", "-ffdx")
    git("-c", "protocol.file.allow=always", "submodule", "update", "--init")
    for folder in (".", "web", "vendored"):
        assert list(statuses(at(folder))) == [f"The desk of {folder}"]


@pytest.mark.parametrize("to", ["renamed", "../outside", "its own repository"])
def test_local_state_follows_a_folder_within_a_repository_and_out_of_it(committed, to):
    stock(at("web"))
    if to == "its own repository":
        git("init", to := "web")
    else:
        os.rename("web", to)
    assert_stocked(at(to))


def test_worktrees_share_what_is_local(committed, tmp_path):
    before = committed.add("My laptop is called Moth", sensitivity="private")
    git("worktree", "add", tmp_path / "tree")
    there = at(tmp_path / "tree")
    assert Path(there.get(before.id).path).is_file()
    added = [there.add("My desk is by the door", sensitivity="private"), there.add("My guess is tabs", propose=True)]
    there.edit(before.id, status="archived", tags="old")
    assert git("status", "--porcelain", cwd=tmp_path / "tree") == ""
    git("worktree", "remove", tmp_path / "tree")
    expected = {before.id: "archived", added[0].id: "active", added[1].id: "proposed"}
    assert {each.id: each.status for each in committed.list(status="all")} == expected


def test_what_is_added_in_a_worktree_is_shared_and_outlives_it(committed, tmp_path):
    old = committed.add("Deploy on Mondays")
    commit_all()
    git("worktree", "add", tmp_path / "tree")
    there = at(tmp_path / "tree")
    kept, dropped = there.add("Deploy from the main branch"), there.add("Geese bite")
    there.edit(kept.id, text="Deploy from a tag")
    there.edit(old.id, status="archived")
    there.forget(dropped.id)
    expected = {"Deploy on Mondays": "archived", "Deploy from a tag": "active"}
    assert (statuses(there), statuses(committed), git("status", "--porcelain")) == (expected, expected, "")
    git("worktree", "remove", "--force", tmp_path / "tree")
    assert statuses(committed) == expected
    committed.edit(kept.id, tags="release")
    assert (statuses(committed), git("status", "--porcelain")) == (expected, f"?? .recall/memories/{kept.id}.md\n")


def test_a_worktrees_memory_merges_and_is_then_an_ordinary_one(committed, tmp_path):
    git("worktree", "add", tmp_path / "tree")
    saved = at(tmp_path / "tree").add("Deploy from a tag")
    assert found(committed, "deploy") == [saved.id]
    for command in (["add", "-A"], ["commit", "-m", "Memory"]):
        git(*command, cwd=tmp_path / "tree")
    git("merge", "tree")
    assert committed.get(saved.id).path == f".recall/memories/{saved.id}.md"
    git("rm", f".recall/memories/{saved.id}.md")
    assert found(committed, "deploy") == []


def test_a_moved_worktree_needs_no_repair(committed, tmp_path):
    stock(committed)
    commit_all()
    git("worktree", "add", tmp_path / "tree")
    assert_stocked(at((tmp_path / "tree").rename(tmp_path / "moved")))


def test_a_worktree_whose_repository_has_moved_says_so_and_loses_nothing(committed, project, tmp_path, monkeypatch):
    old = committed.add("My desk was upstairs", sensitivity="private")
    committed.edit(old.id, pin=True)
    committed.namespace("ana").add("Ana's desk is red")
    git("worktree", "add", tree := tmp_path / "tree")
    monkeypatch.chdir(project.rename(tmp_path / "moved"))

    with at(tree) as there:
        new, archived = (there.add(f"My desk is {where}", sensitivity="private") for where in ("here", "gone"))
        there.edit(archived.id, status="archived")
        for name in ("ana", "bob"):
            there.namespace(name).add("Their desk is blue")
        assert any("git worktree repair" in warning for warning in there.search("desk").warnings)
        assert any("git worktree repair" in each.remedy for each in problems(there))
    git("worktree", "repair", tree)
    assert found(at(tree), "desk") == sorted([old.id, new.id])
    git("worktree", "remove", tree)

    main = at(".")
    listed = {each.id: (each.status, each.pinned) for each in main.list(status="all")}
    assert listed == {old.id: ("active", True), new.id: ("active", False), archived.id: ("archived", False)}
    assert {name: len(main.namespace(name).list()) for name in main.namespaces()} == {"ana": 2, "bob": 1}


def test_a_store_made_on_a_branch_from_before_it_keeps_the_approvals(committed):
    stock(committed)
    commit_all()
    git("switch", "--orphan", "before")
    at(".").create()
    git("checkout", "--force", "main")
    assert_stocked(at("."))


def test_a_checkout_with_windows_line_ends_keeps_its_approvals(committed):
    rule = approve(committed, committed.add("Never shake apples down.\n\nPick them.", "rule"))
    archived = committed.edit(committed.add("Apples are sour").id, status="archived")
    commit_all()
    for path in (rule.path, ".recall/ledger.jsonl", ".recall/config.toml"):
        Path(path).unlink()
    git("-c", "core.autocrlf=true", "checkout", ".")
    assert b"\r\n" in Path(rule.path).read_bytes()
    assert {each.id: each.status for each in at(".").list(status="all")} == {rule.id: "active", archived.id: "archived"}


@pytest.mark.parametrize("store", ["memory", "committed"])
def test_a_moved_project_keeps_what_it_was_allowed(request, store, project, tmp_path, monkeypatch):
    stock(memory := request.getfixturevalue(store))
    memory.index(write(tmp_path / "diary/day.md", "Apples were picked").parent)
    other = at(tmp_path / "other")
    other.create()
    other.grant(project)
    monkeypatch.chdir(project.rename(tmp_path / "renamed"))
    moved = at(".")
    assert moved.init().moved_from == str(project / ".recall")
    assert statuses(moved) == MINE | {"Apples were picked": "active"}
    assert (moved.search("apples").warnings, other.grant()) == ([], [str(moved.path)])


def test_trust_ends_with_the_repository(committed, project, tmp_path, monkeypatch):
    stock(committed)
    committed.index(write(tmp_path / "diary/day.md", "Apples were picked").parent)
    other = at(tmp_path / "other")
    other.add("Apples are stored in the cellar")
    other.grant(project)
    committed.grant(other.path)
    commit_all()
    git("clone", ".", tmp_path / "stranger")
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(project)
    newcomer = at((tmp_path / "stranger").rename(project))
    assert statuses(newcomer) == {"Never shake apples down": "proposed"}
    for asker, asked in ((newcomer, other), (other, newcomer)):
        with pytest.raises(RecallError, match="has granted"):
            asker.search("apples", project=str(asked.path))
