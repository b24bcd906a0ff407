"""Embedding through a server, which is a scripted one on loopback."""

import threading
import time

import pytest
from driving import ids, write
from endpoint import Server

from recall import Recall

NOTES = [{"id": "money", "text": "amounts are whole cents"}, {"id": "van", "text": "the van leaves at noon"}]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Server() as server:
        yield server, tmp_path_factory.mktemp("cache")
        server.shutdown()


@pytest.fixture
def server(running, monkeypatch):
    server, cache = running
    monkeypatch.setenv("RECALL_EMBED_URL", server.url)
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    server.script, server.requests, server.longest = [], [], 10_000
    return server


@pytest.fixture
def remote(project, server):
    memory = Recall(project / ".recall", model="bag-of-words")
    assert memory.index(write("notes.jsonl", NOTES)).degraded is None
    return memory


def test_the_server_embeds_all_but_private_text(remote, server):
    secret = remote.add("the quokka is in the van", sensitivity="private")
    remote.add("the password is hunter2x9Qz")
    assert (remote.reindex().pending, ids(remote.search("quokka"))[0]) == (0, secret.id)
    remote.add("the quokka is in the shed", sensitivity="secret", when=["quokka is where?"])
    remote.estimate()
    remote.consolidate()
    remote.context("the van")
    remote.get(secret.id)
    assert "quokka is" not in server.sent
    assert "hunter2" not in server.sent
    server.requests.clear()
    assert ids(Recall(remote.path).search("whole cents", mode="vector"))[0] == "money"
    assert [each["model"] for each in server.requests] == ["bag-of-words"]
    remote.edit(secret.id, sensitivity="internal")
    assert remote.index().pending == 0
    assert "quokka is" in server.sent


def test_batches_are_concurrent_and_what_is_too_long_is_split(remote, server):
    both = threading.Barrier(2, timeout=20)
    server.script, server.longest = [lambda _: (both.wait(), (429, ""))[1]] * 2, 400
    notes = [{"text": f"note {at}"} for at in range(60)] + [{"id": "long", "text": "and so on " * 70 + "zebra"}]
    report = remote.index(write("more.jsonl", notes))
    assert (report.embedded, report.pending, both.broken) == (61, 0, False)
    assert ids(remote.search("and so on zebra", mode="vector"))[0] == "long"


def test_a_changed_model_is_noticed(remote, server):
    server.weights += 1
    result = remote.search("whole cents")
    assert (result.mode, ids(result)[0], "another model" in result.degraded) == ("keyword", "money", True)
    assert (remote.index().embedded, remote.search("whole cents").degraded) == (2, None)


@pytest.mark.parametrize(
    "fault",
    [
        (503, ""),
        (200, {"data": []}),
        (200, {"data": [{"index": at, "embedding": [0.0]} for at in range(2)]}),
        (200, {"data": [{"index": at, "embedding": "text"} for at in range(2)]}),
    ],
)
def test_after_a_fault_keywords_answer(remote, server, fault):
    server.script = [fault]
    result = remote.search("whole cents")
    assert (result.mode, ids(result)[0], "server" in result.degraded) == ("keyword", "money", True)
    assert remote.search("whole cents").degraded is None


def test_a_hook_does_not_wait_for_a_slow_server(remote, server):
    server.script = [lambda _: time.sleep(5)]
    pack = remote.conversation("s1").context("are amounts whole cents?")
    assert ("no answer in 0.7 s" in pack.degraded, "whole cents" in pack.text) == (True, True)
