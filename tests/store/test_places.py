"""A store in a worktree, in a folder that moves, and in a copy of that folder."""

import shutil
from pathlib import Path

import pytest
from claude_code import approve
from driving import write
from stores import commit_all, found, git, problems

from recall import Recall


def at(folder):
    return Recall(Path(folder, ".recall"), model="none")


def test_worktrees_share_what_is_private(committed, tmp_path):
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


def test_private_memories_of_an_older_worktree_move_to_the_main_checkout(committed, tmp_path):
    git("worktree", "add", tmp_path / "tree")
    write(tmp_path / "tree/.recall/state/private/mine.md", "---\nid: mine\nsensitivity: private\n---\nMy desk\n")
    assert found(at(tmp_path / "tree"), "desk") == ["mine"]
    git("worktree", "remove", "--force", tmp_path / "tree")
    assert found(committed, "desk") == ["mine"]


@pytest.mark.parametrize("moved", ["tree", "project"])
def test_a_worktree_that_a_move_has_cut_off_says_so_and_loses_nothing(committed, project, tmp_path, monkeypatch, moved):
    old = committed.add("My desk was upstairs", sensitivity="private")
    committed.edit(old.id, pin=True)
    committed.namespace("ana").add("Ana's desk is red")
    git("worktree", "add", tmp_path / "tree")
    places = {"tree": tmp_path / "tree", "project": project}
    places[moved] = places[moved].rename(tmp_path / "moved")
    monkeypatch.chdir(places["project"])

    with at(places["tree"]) as there:
        new, archived = (there.add(f"My desk is {where}", sensitivity="private") for where in ("here", "gone"))
        there.edit(archived.id, status="archived")
        for name in ("ana", "bob"):
            there.namespace(name).add("Their desk is blue")
        assert any("git worktree repair" in warning for warning in there.search("desk").warnings)
        assert any("git worktree repair" in each.remedy for each in problems(there))
    git("worktree", "repair", places["tree"])
    assert found(at(places["tree"]), "desk") == sorted([old.id, new.id])
    git("worktree", "remove", places["tree"])

    main = at(".")
    listed = {each.id: (each.status, each.pinned) for each in main.list(status="all")}
    assert listed == {old.id: ("active", True), new.id: ("active", False), archived.id: ("archived", False)}
    assert {name: len(main.namespace(name).list()) for name in main.namespaces()} == {"ana": 2, "bob": 1}


def test_a_store_made_on_a_branch_from_before_it_keeps_the_approvals(committed):
    rule = approve(committed, committed.add("Never shake apples down", "rule"))
    commit_all()
    git("switch", "--orphan", "before")
    at(".").create()
    git("checkout", "--force", "main")
    assert found(at("."), "apples") == [rule.id]


def test_a_checkout_with_windows_line_ends_keeps_its_approvals(committed):
    rule = approve(committed, committed.add("Never shake apples down.\n\nPick them.", "rule"))
    archived = committed.edit(committed.add("Apples are sour").id, status="archived")
    commit_all()
    for path in (rule.path, ".recall/ledger.jsonl", ".recall/config.toml"):
        Path(path).unlink()
    git("-c", "core.autocrlf=true", "checkout", ".")
    assert b"\r\n" in Path(rule.path).read_bytes()
    assert {each.id: each.status for each in at(".").list(status="all")} == {rule.id: "active", archived.id: "archived"}


def test_a_moved_project_says_so_and_init_restores_it(memory, project, tmp_path, monkeypatch):
    memory.index(write(tmp_path / "diary/day.md", "Apples were picked").parent)
    rule = approve(memory, memory.add("Never shake apples down", "rule"))
    other = at(tmp_path / "other")
    other.create()
    other.grant(project)
    monkeypatch.chdir(project.rename(tmp_path / "renamed"))
    moved = at(".")
    assert any("recall init" in warning for warning in moved.search("apples").warnings)
    assert any("has moved" in each.message for each in problems(moved))
    moved.init()
    assert found(moved, "apples") == [rule.id, "diary/day.md"]
    assert (moved.search("apples").warnings, other.grant()) == ([], [str(moved.path)])


def test_neither_a_copy_nor_a_clone_can_claim_a_projects_approvals(memory, project, tmp_path):
    approve(memory, memory.add("Never shake apples down", "rule"))
    copy = at(shutil.copytree(project, tmp_path / "copy"))
    copy.init()
    assert (found(copy, "apples"), len(found(memory, "apples"))) == ([], 1)
    shutil.rmtree(memory.path)
    write(copy.path / "state/place", f'["{memory.path}", "a guess"]')
    copy.init()
    assert found(copy, "apples") == []
