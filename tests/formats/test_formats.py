"""Every release opens the stores of all earlier ones, and leaves those of later ones alone.

`format-1/` is a project as the first release left it, and `format-1-namespaces/` one of the second, less its index.
Never change them. Their `.git*` files are named `dot.git*`, or they would hide `state/` from this repository, and
HOME stands for the folder that holds the project.
"""

import hashlib
import json
import shutil
import signal
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from driving import write
from forked import recall, recall_json
from stocked_store import some
from stores import commit_all, found, git, problems, snapshot, statuses

from indexer.store.config import FORMAT
from indexer.store.layout import Layout
from indexer.store.logs import record_failure
from indexer.store.store import Store
from recall import Recall

FIXTURES = Path(__file__).parent
OLD_CRATES, CRATES, LEASE = "20260201-f37f6657", "20260202-ec0b1dbe", "20260203-7247a89e"
RULE, BEES, CIDER = "20260204-421f10cf", "20260205-4cf0ff45", "20260206-744a046e"
ACTIVE = sorted([CRATES, LEASE, RULE, CIDER, "frost", "notes/plots.md", "notes/pruning.md", "diary/day.md"])
HIDDEN = {OLD_CRATES: "superseded", BEES: "proposed", "gate": "archived"}
APIARY = {
    "Apiary jars hold 250 g": "active",
    "The apiary opens at nine": "archived",
    "The apiary gate code is with Ana": "active",
    "My apiary suit is torn": "archived",
    "The apiary might move": "proposed",
    "Never open an apiary hive in the rain": "active",
    "The apiary has nine hives.": "active",
    "A day in the orchard.": "active",
}


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    """Returns a function that makes a fixture the working directory, in a repository if it is `committed`."""
    monkeypatch.setenv("RECALL_MODEL", "none")

    def unpack(fixture="format-1", *, committed=False, under="home"):
        home = tmp_path / under
        project = home / ("orchard" if fixture == "format-1" else "apiary")
        shutil.copytree(FIXTURES / fixture / "notes", project / "notes")
        shutil.copytree(FIXTURES / fixture / "store", project / ".recall")
        monkeypatch.chdir(project)
        monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
        for file in Path(".recall").rglob("dot.git*"):
            file.rename(file.with_name(file.name.removeprefix("dot")))
        for file in Path(".recall").rglob("place"):
            write(file, file.read_text().replace("HOME", home.as_posix()))
        write(home / "diary/day.md", "A day in the orchard.")
        for file in (FIXTURES / fixture).glob("trust*.json"):
            trust = file.read_text("utf-8").replace("HOME", home.as_posix())
            name = hashlib.sha256(json.loads(trust)["store"].encode()).hexdigest()[:32]
            write(home / f"data/recall/trust/{name}.json", trust)
        if committed:
            commit_all()
        return project

    return unpack


def assert_apiary_is_whole(folder="."):
    memory = Recall(Path(folder, ".recall"))
    assert statuses(memory) == APIARY
    assert (memory.get("20260301-6087621f").pinned, memory.get("20260301-b648626e").seen_count) == (True, 2)
    ana = memory.namespace("ana")
    assert statuses(ana) == {"Ana visits the apiary on Mondays": "active", "Never ring Ana at the apiary": "active"}
    assert statuses(ana.namespace("work")) == {"Ana keeps the apiary accounts": "active"}
    assert [Path(each).parent.name for each in memory.grant()] == ["shop"]
    assert '"hives"' in (Layout.at(memory.path).logs / "recalls.jsonl").read_text()


def test_the_present_format_has_a_fixture():
    assert (FIXTURES / f"format-{FORMAT}").is_dir()


@pytest.mark.parametrize("how", ["with its index", "without its index", "in a repository"])
def test_a_store_of_the_first_release_opens_whole(unpack, how):
    project = unpack(committed=how == "in a repository")
    if how == "without its index":
        shutil.rmtree(".recall/index")
    memory = Recall()
    assert found(memory, "orchard") == ACTIVE
    assert found(memory, "orchard", all=True) == sorted([*ACTIVE, *HIDDEN])
    assert {name: memory.get(name).status for name in HIDDEN} == HIDDEN

    crates = memory.get(CRATES)
    assert (crates.text, crates.title, crates.category) == ("Orchard crates hold 12 kg", "Crate size", "decision")
    assert (crates.tags, crates.files, crates.evidence) == (("packing",), ("src/crates.py",), ("The scale",))
    assert (crates.supersedes, crates.pinned, crates.confidence) == ((OLD_CRATES,), True, 0.9)
    assert crates.created == datetime(2026, 2, 2, tzinfo=UTC)
    assert (memory.get(LEASE).sensitivity, memory.get(CIDER).seen_count) == ("private", 3)
    assert memory.get("notes/pruning.md").created == datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)
    assert memory.get("notes/plots.md").text == "Orchard plums grow on [REDACTED:custom]."
    store = Store(Layout.at(".recall"))
    assert (store.config.project, store.model) == ("orchard", "intfloat/e5-small-v2")
    assert (store.trust.models, store.trust.grants) == (["someone/their-model"], [f"{project.parent}/cidery/.recall"])

    write("notes/again.md", "Orchard geese bite visitors")
    assert found(memory, "geese ladder", all=True) == [], "what it has forgotten stays so under another name"
    saved = memory.add("Orchard crates hold 15 kg", supersedes=[CRATES])
    memory.forget("frost")
    memory.reindex()
    assert found(memory, "orchard") == sorted({*ACTIVE, saved.id} - {CRATES, "frost"})


@pytest.mark.parametrize("how", ["in no repository", "committed", "moved", "from a worktree", "without git"])
def test_a_store_of_the_second_release_opens_whole(unpack, how, monkeypatch):
    project = unpack("format-1-namespaces", committed=how != "in no repository")
    if how == "moved":
        monkeypatch.chdir(project.rename(project.with_name("renamed")))
    elif how == "from a worktree":
        git("worktree", "add", "../tree")
        assert_apiary_is_whole("../tree")
    with monkeypatch.context() as patch:
        if how == "without git":
            patch.setenv("PATH", "")
        assert_apiary_is_whole()
    if how != "in no repository":
        assert git("status", "--porcelain", "--ignored") == ""


def test_a_kill_at_each_step_of_the_migration(unpack, tmp_path):
    unpack("format-1-namespaces", committed=True)
    recall("namespaces", fault_injection={"list_steps": [str(tmp_path / "steps")]})
    for step in some(range(len((tmp_path / "steps").read_text().splitlines())), 3):
        unpack("format-1-namespaces", committed=True, under=str(step))
        done = recall("namespaces", check=False, fault_injection={"signal_at_step": [signal.SIGKILL, step]})
        assert (done.returncode, git("status", "--porcelain")) == (-signal.SIGKILL, "")
        assert_apiary_is_whole()
        assert git("status", "--porcelain", "--ignored") == ""


def test_state_that_was_committed_by_force_is_named_and_is_taken_over_once_it_is_untracked(unpack):
    unpack("format-1-namespaces", committed=True)
    git("add", "--force", ".recall/state/private")
    memory = Recall()
    assert found(memory, "gate") == []
    assert any("git rm -r --cached" in each.remedy for each in problems(memory))
    git("rm", "-r", "--cached", ".recall/state")
    assert_apiary_is_whole()


def test_a_source_that_is_absent_at_the_upgrade_keeps_its_memories(unpack):
    unpack(committed=True)
    shutil.rmtree("notes")
    assert {"frost", "notes/plots.md"} <= set(found(Recall(), "orchard"))


@pytest.mark.parametrize("version", ["0 0 old", "999 999 new"])
def test_an_index_of_another_version_is_rebuilt(unpack, version):
    unpack()
    (file,) = Path(".recall/index").glob("*.db")
    with closing(sqlite3.connect(file)) as catalog, catalog:
        catalog.execute("UPDATE meta SET value = ? WHERE key = 'version'", [version])
        catalog.execute("ALTER TABLE memories RENAME TO something_else")
    result = Recall().search("orchard", 100)
    assert (sorted(hit.id for hit in result.hits), "being rebuilt" in result.warnings[0]) == (ACTIVE, True)
    assert not file.exists()


def test_a_newer_store_is_refused_untouched(unpack):
    project = unpack(committed=True)
    config = Path(".recall/config.toml")
    config.write_text(config.read_text().replace("format = 1", f"format = {FORMAT + 1}"))
    before = sorted(project.rglob("*")), snapshot(project)
    for command in (
        *(["init"], ["index", "."], ["reindex"], ["sources", "--remove", "notes"], ["status"], ["doctor"]),
        *(["search", "orchard"], ["context"], ["add", "Quinces"], ["forget", "frost", "--yes"], ["export"]),
    ):
        done = recall(*command, check=False)
        assert (done.returncode, "upgrade Recall" in done.stdout + done.stderr) == (1, True), command
    record_failure(Layout.at(".recall"), "background", "the store is too new")
    assert (sorted(project.rglob("*")), snapshot(project)) == before


def test_nobody_is_told_to_remove_state_that_merely_cannot_be_moved(unpack):
    unpack("format-1-namespaces", committed=True)
    Path(".git").chmod(0o555)
    warnings = " ".join(recall_json("search", "gate", fault_injection={"bound_by_permissions": []})["warnings"])
    assert ("make it and the repository writable" in warnings, "git rm" in warnings) == (True, False)
