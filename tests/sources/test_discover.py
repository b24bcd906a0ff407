import hashlib
import re

import histories
import pytest
from other_tools import MEMORY_BANK, OPENCLAW, SHIPWRIGHT
from small_files import git, write

from indexer.discover import discover

ORIGIN = "https://example.com/farm/orchard.git"


@pytest.fixture
def project(tmp_path, monkeypatch):
    moved = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME", "OPENCODE_DB", "XDG_DATA_HOME")
    for name in (*moved, "MB_PATH", "CLAUDE_CODE_PROJECT_DIR_NAME", "OPENCLAW_STATE_DIR", "OPENCLAW_PROFILE"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "my orchard").mkdir()
    return tmp_path / "my orchard"


def found(project, home):
    return {str(store.path.relative_to(project.parent)): store for store in discover(project, home)}


def test_stores_in_the_project(project, tmp_path):
    for name, content in (SHIPWRIGHT | OPENCLAW | MEMORY_BANK | {"src/memory/README.md": "Code"}).items():
        write(project, name, content)
    stores = found(project, tmp_path / "home")
    assert {name.removeprefix("my orchard/") for name in stores} == {
        *(".cursor/sw-memory", ".cursor/sw-memory-local", ".memory-bank"),
        *("memory", "MEMORY.md", "SESSION-STATE.md", "RECENT_CONTEXT.md"),
    }
    assert all(store.inside and not store.transcripts for store in stores.values())


def test_only_this_projects_stores_in_the_home_folder(project, tmp_path, monkeypatch):
    git(project, "init")
    git(project, "remote", "add", "origin", ORIGIN)
    claude = "home/.claude/projects/" + re.sub(r"\W|_", "-", str(project))
    shipwright = "home/.shipwright/memory/" + hashlib.sha256(ORIGIN.encode()).hexdigest()[:12]
    ours = [f"{claude}/memory", claude, shipwright, "registered", "named", "home/clawd/memory"]
    for folder in (*ours, "home/.claude/projects/-other/memory", "home/.shipwright/memory/ffff", "other"):
        write(tmp_path, f"{folder}/a.jsonl", "")
    banks = {
        str(project): {"bank_path": str(tmp_path / "registered")},
        "/x": {"bank_path": str(tmp_path / "other")},
    }
    write(tmp_path, "home/.claude/memory-bank/registry.json", {"projects": banks})
    write(tmp_path, "home/.cursor/memory-bank/registry.json", "{broken")
    monkeypatch.setenv("MB_PATH", str(tmp_path / "named"))
    stores = found(project, tmp_path / "home")
    assert set(stores) == {*ours, "my orchard/.git"}
    assert [name for name, store in stores.items() if store.transcripts] == [claude]


def test_a_worktree_shares_its_repositorys_claude_memory(project, tmp_path):
    git(project, "init")
    git(project, "commit", "--allow-empty", "-m", "Start")
    git(project, "worktree", "add", "../branch")
    memory = "home/.claude/projects/" + re.sub(r"\W|_", "-", str(project)) + "/memory"
    write(tmp_path, f"{memory}/a.md", "x")
    assert list(found(tmp_path / "branch", tmp_path / "home")) == ["branch/.git", memory]


def test_openclaws_workspaces(project, tmp_path, monkeypatch):
    places = ["home/.openclaw/workspace/MEMORY.md", "home/.openclaw/workspace-ops/MEMORY.md", "home/moved/MEMORY.md"]
    for place in (*places, "home/.openclaw-work/workspace/MEMORY.md"):
        write(tmp_path, place, "x")
    write(tmp_path, "home/.openclaw/openclaw.json", "{agents: {defaults: {workspace: '~/moved',}}}")
    assert set(found(project, tmp_path / "home")) == set(places)
    monkeypatch.setenv("OPENCLAW_PROFILE", "work")
    assert set(found(project, tmp_path / "home")) == {"home/.openclaw-work/workspace/MEMORY.md"}


@pytest.mark.parametrize(
    ("folder", "is_ours"), [("my orchard", True), ("my orchard/src/app", True), ("my orchard-shop", False)]
)
def test_each_hosts_conversations_are_found_if_held_in_the_project(project, tmp_path, folder, is_ours):
    (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    places = histories.write_home(tmp_path / "home", tmp_path / folder)
    stores = discover(project, tmp_path / "home")
    assert {store.path for store in stores if store.transcripts} == (set(places) if is_ours else set())
