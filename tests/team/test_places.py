"""A store in a worktree, in a folder that moves, and in a copy of that folder."""

import shutil
from pathlib import Path

from claude_code import approve
from driving import write
from stores import found, git, problems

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
