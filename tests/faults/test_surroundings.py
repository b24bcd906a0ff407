"""A full disk, a read-only store, a suspended writer and a silent hub: a clear message, and nothing lost."""

import json
import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

import pytest
from driving import write
from forked import Child, eventually, recall, recall_json
from stocked_store import LONG, assert_whole, fact, facts, some, stock
from stores import snapshot

from indexer.durable import Lock
from indexer.store.layout import Layout
from indexer.store.store import Store
from recall import Recall

NO_MOUNTS = 77
BOUND = {"fault_injection": {"bound_by_permissions": []}}


def assert_one_line(done, remedy):
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert line.startswith("error: ")
    assert remedy in line


def disk(kind, room):
    if kind == "small disk":
        return {"on_a_small_disk": [str(Path(".recall").resolve()), room]}
    return {"files_limited_to": [room + 4096]}  # The test's own files, of the child's output, are limited too.


@pytest.mark.parametrize("kind", ["small disk", "size limit"])
@pytest.mark.parametrize("verb", ["add", "index", "reindex", "forget", "search"])
def test_a_full_disk(kind, verb, figure):
    rooms = [4096 * pages for pages in (0, 1, 8, 9, 12, 16, 24, 32, 48, 64, 96)]
    rooms = rooms if LONG else some(rooms[1:], 1) if kind == "small disk" else [0]
    for room in rooms:
        known = stock()
        write("notes/10.md", fact(10))
        arguments = {"add": [fact(11)], "forget": [known[9], "--yes"], "search": [fact(3), "-n", 1, "--json"]}
        done = recall(verb, *arguments.get(verb, ()), check=False, fault_injection=disk(kind, room))
        if done.returncode == NO_MOUNTS:
            pytest.skip("this system gives a process no mounts of its own")
        if verb == "search":
            assert json.loads(done.stdout)["hits"][0]["id"] == "notes/3.md"
        elif done.returncode:
            assert_one_line(done, "disk")
        before, now = set(range(11)), set(facts())
        after = {"add": before | {11}, "forget": before - {9}}.get(verb, before)
        assert now in ((before, after) if done.returncode else (after,)), room
        assert_whole(now)
    figure(f"{len(rooms)} cases")


@contextmanager
def read_only():
    # A new mode would make a memory's file look changed, and its folder's is enough to protect it.
    paths = [Path(".recall"), *(path for path in Path(".recall").rglob("*") if path.suffix != ".md")]
    for path in paths:
        path.chmod(0o555)
    before = snapshot(".recall")
    try:
        yield
        assert snapshot(".recall") == before
    finally:
        for path in paths:
            path.chmod(0o755)


def test_a_read_only_store_answers_and_refuses_writes():
    known = stock()
    with read_only():
        result = recall_json("search", "fact", **BOUND)
        assert (result["mode"], len(result["hits"]), result["warnings"]) == ("hybrid", 10, [])
        write("notes/10.md", fact(10))
        result = recall_json("search", "fact", **BOUND)
        assert (len(result["hits"]), "may be behind" in result["warnings"][0]) == (10, True)
        for command in (("add", fact(11)), ("index",), ("reindex",), ("forget", known[9], "--yes")):
            done = recall(*command, check=False, **BOUND)
            assert (done.returncode, "permissions" in done.stderr.splitlines()[-1]) == (1, True)
        assert "read-only" in recall("doctor", **BOUND).stdout
    assert_whole(range(11))


@pytest.mark.parametrize("index", ["missing", "zeroed", "zeroed within"])
def test_a_read_only_store_without_a_sound_index_answers_from_the_files(index):
    stock()
    (catalog,) = Path(".recall/index").glob("*.db")
    data = catalog.read_bytes()
    catalog.write_bytes(data[: 3 * 4096 * (index == "zeroed within")].ljust(len(data), b"\0"))
    if index == "missing":
        shutil.rmtree(".recall/index")
    with read_only():
        result = recall_json("search", "fact", **BOUND)
    assert (len(result["hits"]), "read directly" in result["warnings"][0]) == (10, True)


def test_a_suspended_writer_holds_up_no_search_and_no_other_writer_for_ever():
    stock()
    write("notes/10.md", fact(10))
    with Child("index", fault_injection={"signal_at": [signal.SIGSTOP, "BEGIN IMMEDIATE"]}) as holder:
        eventually(holder.is_suspended)
        with Child("add", fact(11)) as adding:
            result = recall_json("search", "fact")
            assert not adding.has_ended(), "the search has not waited as a writer does"
        assert (len(result["hits"]), "another process is writing" in result["warnings"][0]) == (10, True)
        assert "holds its lock" in recall("doctor").stdout
        for command in (("add", fact(11)), ("reindex",)):
            done = recall(*command, check=False, fault_injection={} if LONG else {"impatient": [0.1]})
            assert_one_line(done, "suspended")
        holder.send(signal.SIGCONT)
        assert holder.wait().returncode == 0
    assert_whole(range(11))


def test_a_suspended_embedder_holds_up_no_add():
    stock()
    with Store(Layout.at(".recall")).table_lock():
        recall("add", fact(10))
        assert facts() == list(range(11))
    assert_whole(range(11))


def test_forget_outwaits_a_rebuild_that_is_busy_with_the_vectors(monkeypatch):
    known = stock()
    monkeypatch.setattr(Lock.__call__.__wrapped__, "__defaults__", (0.2,))  # How long other writers wait.
    with ThreadPoolExecutor() as pool:
        with Store(Layout.at(".recall")).table_lock():
            forgetting = pool.submit(Recall().forget, known[9])
            while Path(f".recall/memories/{known[9]}.md").exists():
                assert not wait([forgetting], 0.05).done
            assert not wait([forgetting], 0.6).done
        assert forgetting.result().forgotten == [known[9]]
    assert_whole(range(9))


def test_a_hub_that_never_replies(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as hub:
        options = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}",
            "HF_HUB_CACHE": str(tmp_path / "empty"),
            "HF_HUB_OFFLINE": "0",
            "NO_PROXY": "127.0.0.1",
            "RECALL_MODEL": "",
        }
        hub.settimeout(60)
        with Child("index", write("notes/a.md", fact(1)), "--json", **options) as indexing, hub.accept()[0]:
            assert facts() == [1], "keywords answer while the hub is being asked"
            report = json.loads(indexing.wait().stdout)
        assert (indexing.returncode, "could not be downloaded" in report["degraded"]) == (0, True)
        for command in (("search", "fact"), ("add", fact(2)), ("status",), ("doctor",)):
            assert recall(*command, check=False, **options).stdout
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):
            hub.accept()
    assert_whole({1, 2})
