"""Namespaces: each is a store of its own, and nothing passes between them."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from driving import files_holding, write
from forked import recall, recall_json
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from stocked_store import LONG
from stores import commit_all, git, snapshot, word
from tiny_model import tiny_model

from recall import Recall, RecallError
from recall.api import global_store
from recall.stores import workspace

NAMES = ["alice", "Alice", "alice ", "../alice", "", "CON", "café", "cafe\u0301", "a/b\\c\0\n", "\ud83d", "x" * 5000]
needs_proc = pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="it lists open files as Linux does")


@pytest.fixture
def hybrid(project):
    return Recall(project / ".recall", model=tiny_model())


def texts(memory, **options):
    return sorted(each.text for each in memory.list(**options))


def open_files(folder):
    links = (os.path.realpath(f"/proc/self/fd/{number}") for number in os.listdir("/proc/self/fd"))
    return [link for link in links if link.startswith(str(folder))]


USER, TEXT = st.sampled_from(["alice", "Alice", "alice/.."]), st.sampled_from([f"likes {word(n)}" for n in range(3)])
STEP = st.tuples(st.sampled_from(["add", "add", "key", "key", "forget", "drop", "reopen"]), USER, TEXT)


@settings(max_examples=20 if LONG else 2, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(steps=st.lists(STEP, min_size=8, max_size=14))
def test_each_namespace_holds_what_it_was_told_whatever_the_others_do(tmp_path, steps):
    store = Path(tempfile.mkdtemp(dir=tmp_path))
    memory, watcher, told = Recall(store, model="none"), Recall(store, model="none"), {}
    memory.add("likes the project")
    for verb, user, text in steps:
        own, inner = told.setdefault(user, {}), memory.namespace(user)
        if verb == "add":
            assert inner.add(text).repeat == (text in own)
            own[text] = own.get(text, 0) + 1
        elif verb == "key":
            inner.add(f"now {text}", key="current")
            told[user] = {each: count for each, count in own.items() if not each.startswith("now")}
            told[user][f"now {text}"] = own.get(f"now {text}", 0) + 1
        elif verb == "forget" and own.pop(text, None):
            inner.forget([each.id for each in inner.list() if each.text == text], alone=True)
        elif verb == "drop":
            memory.drop_namespace(user)
            own.clear()
        elif verb == "reopen":
            memory.close()
        for name, expected in told.items():
            seen = watcher.namespace(name)
            assert {each.text: each.seen_count for each in seen.list()} == expected
            assert sorted(hit.text for hit in seen.search("likes").hits) == sorted(expected)
            assert {item.text for item in seen.context(log=False).items} <= set(expected)
            assert seen.status().by_status.get("active", 0) == len(expected)
    for name, expected in told.items():
        exported = memory.namespace(name).export().records
        assert sorted(each["text"] for each in exported if each.get("status", "active") == "active") == sorted(expected)
    assert [hit.text for hit in memory.search("likes").hits] == ["likes the project"]


def test_forgetting_and_statistics_stop_at_the_namespace(memory):
    alice, bob = memory.namespace("alice"), memory.namespace("bob")
    hers = alice.add("I am vegetarian and live in Oslo")
    (before,) = alice.search("vegetarian", decay=False, now=hers.created).hits
    his = bob.add_many(["I am vegetarian and live in Oslo", *(f"vegetarian dish {word(n)}" for n in range(9))])
    assert alice.search("vegetarian", decay=False, now=hers.created).hits == [before]
    bob.forget(his[0].id)
    memory.forget(all=True)
    assert (texts(alice), len(texts(bob))) == ([hers.text], 9)
    with pytest.raises(RecallError, match="no memory has the id"):
        bob.get(hers.id)


def test_a_namespace_sees_neither_the_project_nor_the_global_store(memory):
    Recall(global_store(), model="none").add("The wifi is called attic", pin=True)
    memory.add("The wifi is slow", pin=True)
    alice = memory.namespace("alice")
    saved = alice.add("My wifi is fine")
    assert [hit.id for hit in alice.search("wifi").hits] == [item.id for item in alice.context().items] == [saved.id]
    for reach in (lambda: alice.list(scope="global"), lambda: alice.edit(saved.id, to_global=True), alice.grant):
        with pytest.raises(RecallError, match="a namespace"):
            reach()


def test_any_text_is_a_name_of_its_own(memory):
    for number, name in enumerate(NAMES):
        memory.namespace(name).add(f"note {number}")
    assert memory.namespaces() == sorted(NAMES)
    assert [texts(memory.namespace(name)) for name in NAMES] == [[f"note {number}"] for number in range(len(NAMES))]
    with pytest.raises(RecallError, match="give a text"):
        memory.namespace(None)


def test_reading_makes_no_namespace_and_git_sees_none(project):
    write(".gitignore", "*.md\n")
    memory = Recall(".recall", model="none")
    assert memory.namespaces() == memory.namespace("nobody").search("anything").hits == []
    before, nobody = snapshot(project), memory.namespace("nobody").for_agent()
    assert (nobody.context("my diet").items, nobody.list(), nobody.status().memories) == ([], [], 0)
    assert (snapshot(project), memory.namespaces()) == (before, [])
    memory.namespace("alice").add("I am vegetarian")
    commit_all()
    assert "state" not in git("ls-files")
    assert texts(memory.namespace("alice")) == ["I am vegetarian"]


@needs_proc
def test_a_dropped_namespace_leaves_no_byte(hybrid, tmp_path):
    alice = hybrid.namespace("alice@example.org")
    alice.index(write(tmp_path / "diary.md", f"# Diary\n{word(1)}"))
    alice.namespace("work").add(f"I am {word(1)}")
    assert alice.for_agent().search(word(1)).mode == "hybrid"
    with ThreadPoolExecutor(1) as other:
        other.submit(alice.search, word(1)).result()
        assert hybrid.drop_namespace("alice@example.org")
        assert (open_files(alice.path), alice.path.exists()) == ([], False)
    for folder in (hybrid.path, os.environ["XDG_DATA_HOME"]):
        assert not [path for text in (word(1), "alice@", "diary") for path in files_holding(folder, text)]
    assert (alice.search(word(1)).hits, hybrid.namespaces(), hybrid.drop_namespace("nobody")) == ([], [], False)


@needs_proc
def test_open_files_are_bounded_and_close_closes_them(hybrid, monkeypatch):
    monkeypatch.setattr(workspace, "MOST_NAMESPACES", 2)

    def visit(number):
        user = hybrid.namespace(str(number % 8))
        user.add(f"I am number {number % 8}")
        return [hit.text for hit in user.search("who am I?", mode="vector").hits]

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(visit, range(16))) == [[f"I am number {number % 8}"] for number in range(16)]
        still_open = {Path(path).relative_to(hybrid.path).parts[2] for path in open_files(hybrid.path / "state")}
        assert 2 <= len(still_open) <= 4
        with hybrid:
            hybrid.list()
        assert open_files(hybrid.path) == []
    assert visit(0) == ["I am number 0"]


def test_a_namespace_follows_the_stores_rules_and_keeps_an_agents_rights(memory):
    alice = memory.namespace("alice")
    alice.add("Ticket ACME-1 is open")
    config = memory.path / "config.toml"
    plain = config.read_text()
    config.write_text(plain + '[redaction]\npatterns = ["ACME-\\\\d"]\n')
    assert "ACME" not in alice.add("Ticket ACME-2 is closed").text + str(texts(alice)) + alice.redact("ACME-3").text
    commit_all()
    alice.index()
    config.write_text(plain)  # As when another branch is checked out. Git cannot restore a namespace's files.
    assert "Ticket ACME-1 is open" in texts(alice)
    agent = memory.for_agent()
    for forbidden in (agent.namespaces, lambda: agent.drop_namespace("alice"), agent.namespace("alice").export):
        with pytest.raises(RecallError, match="an agent cannot"):
            forbidden()


def test_reindex_and_status_cover_them_all(memory):
    memory.namespace("alice").add_many(["I am vegetarian", "I live in Oslo"])
    memory.namespace("bob").namespace("work").add("I use vim")
    write(memory.namespace("broken").add("Anything").path.rpartition("memories")[0] + "config.toml", "[")
    hybrid = Recall(memory.path, model=tiny_model())
    assert {name: each.pending for name, each in hybrid.status(namespaces=True).namespaces.items()} == {
        "alice": 2,
        "bob": 0,
    }
    report = hybrid.reindex(namespaces=True)
    assert (report.memories, report.embedded, report.pending) == (3, 3, 0)
    assert ["namespace 'broken'" in warning for warning in report.warnings] == [True]
    assert hybrid.drop_namespace("broken")


def test_the_commands_work_in_a_namespace(memory, monkeypatch):
    monkeypatch.setenv("RECALL_MODEL", "none")
    recall("add", "I am vegetarian", "--namespace", "alice")
    assert [hit["text"] for hit in recall_json("search", "vegetarian", "--namespace", "alice")["hits"]] == [
        "I am vegetarian"
    ]
    assert (memory.list(), recall_json("status", "--all-namespaces")["namespaces"]["alice"]["memories"]) == ([], 1)
    assert recall_json("namespaces", "--drop", "alice") == {"namespaces": [], "dropped": "alice"}
    assert "there is no store" in recall("add", "x", "--namespace", "a", "--store", "nowhere", check=False).stderr


def test_writes_that_meet_a_drop_are_saved_whole_or_name_the_cause(memory):
    def add(number):
        try:
            return memory.namespace("alice").add(word(number)).text
        except RecallError as error:
            assert "dropped" in str(error)

    with ThreadPoolExecutor(2) as threads:
        writes = [threads.submit(add, number) for number in range(400 if LONG else 20)]
        for write_ in writes[::4]:
            write_.result()
            memory.drop_namespace("alice")
        saved = {each.result() for each in writes}
    assert set(texts(memory.namespace("alice"))) <= saved
    memory.drop_namespace("alice")
    assert [path for path in (memory.path / "state/namespaces").rglob("*") if path.is_file()] == []
