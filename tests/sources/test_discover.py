import hashlib
import re

import pytest
from other_tools import MEMORY_BANK, OPENCLAW, SHIPWRIGHT
from reading import git, write

from indexer.sources.discover import discover

ORIGIN = "https://example.com/farm/orchard.git"


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in ("MB_PATH", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_PROJECT_DIR_NAME"):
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
    assert set(stores) == set(ours)
    assert [name for name, store in stores.items() if store.transcripts or store.inside] == [claude]


def test_a_worktree_shares_its_repositorys_claude_memory(project, tmp_path):
    git(project, "init")
    git(project, "commit", "--allow-empty", "-m", "Start")
    git(project, "worktree", "add", "../branch")
    memory = "home/.claude/projects/" + re.sub(r"\W|_", "-", str(project)) + "/memory"
    write(tmp_path, f"{memory}/a.md", "x")
    assert list(found(tmp_path / "branch", tmp_path / "home")) == [memory]
