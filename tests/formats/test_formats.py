"""Every release opens the stores of all earlier ones, and leaves those of later ones alone.

`format-1/` is a project as the first release left it. Never change it: add a folder for a new format.
Its `.git*` files are named `dot.git*`, or they would hide `state/` and `index/` from this repository.
"""

import hashlib
import os
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from driving import write
from forked import recall
from stores import found, snapshot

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


@pytest.fixture(autouse=True)
def format_1(project, isolated, monkeypatch):
    monkeypatch.setenv("RECALL_MODEL", "none")
    shutil.copytree(FIXTURES / "format-1/notes", "notes")
    shutil.copytree(FIXTURES / "format-1/store", ".recall")
    for file in Path(".recall").rglob("dot.git*"):
        file.rename(file.with_name(file.name.removeprefix("dot")))
    write(project.parent / "diary/day.md", "A day in the orchard.")
    # The name and the place of the trust file are part of the format.
    name = hashlib.sha256(str(project / ".recall").encode()).hexdigest()[:32]
    trust = (FIXTURES / "format-1/trust.json").read_text("utf-8").replace("HOME", project.parent.as_posix())
    write(Path(os.environ["XDG_DATA_HOME"], f"recall/trust/{name}.json"), trust)


def test_the_present_format_has_a_fixture():
    assert (FIXTURES / f"format-{FORMAT}").is_dir()


@pytest.mark.parametrize("with_its_index", [True, False])
def test_a_store_of_format_1_opens_whole(with_its_index, project):
    if not with_its_index:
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


def test_what_it_has_forgotten_stays_forgotten_under_another_name():
    write("notes/again.md", "Orchard geese bite visitors")
    assert found(Recall(), "geese ladder", all=True) == []


def test_a_source_that_is_absent_at_the_upgrade_keeps_its_memories():
    shutil.rmtree("notes")
    assert {"frost", "notes/plots.md"} <= set(found(Recall(), "orchard"))


def test_it_can_be_written_to():
    memory = Recall()
    saved = memory.add("Orchard crates hold 15 kg", supersedes=[CRATES])
    memory.forget("frost")
    memory.reindex()
    assert found(memory, "orchard") == sorted({*ACTIVE, saved.id} - {CRATES, "frost"})


@pytest.mark.parametrize("version", ["0 0 old", "999 999 new"])
def test_an_index_of_another_version_is_rebuilt(version):
    (file,) = Path(".recall/index").glob("*.db")
    with closing(sqlite3.connect(file)) as catalog, catalog:
        catalog.execute("UPDATE meta SET value = ? WHERE key = 'version'", [version])
        catalog.execute("ALTER TABLE memories RENAME TO something_else")
    result = Recall().search("orchard", 100)
    assert (sorted(hit.id for hit in result.hits), "being rebuilt" in result.warnings[0]) == (ACTIVE, True)
    assert not file.exists()


def test_a_newer_store_is_refused_untouched(project):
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
