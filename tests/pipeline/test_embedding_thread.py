"""Embedding goes on during a long reading, where a core is free for it."""

import threading

import pytest
from bulk import pad, records, sentences
from driving import write
from stores import problems
from tiny_model import Recording

from indexer.errors import VectorsUnavailableError
from recall import Recall

FEW, ENOUGH_FOR_A_COMMIT, LAST = 60, 2000, 20


@pytest.fixture(autouse=True)
def two_cores(project, monkeypatch):
    monkeypatch.setattr("indexer.native.probing", False)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")


def write_logs(first):
    """Write two logs that make a long reading, and return how many passages they hold."""
    write("logs/first.jsonl", records(first))
    pad(write("logs/last.jsonl", records(first + LAST)[first:]))
    return first + LAST


def pausing_until(begun):
    """Return a progress function that holds up the last file until the model has had a batch."""

    def progress(stage, done, total):
        if stage == "reading" and done == total - 1:
            assert begun.wait(200)

    return progress


@pytest.mark.parametrize(("verb", "first"), [("index", ENOUGH_FOR_A_COMMIT), ("reindex", FEW)])
def test_each_passage_is_embedded_once_and_some_before_the_reading_ends(project, verb, first):
    count = write_logs(first)
    Recall(project / ".recall", model="none").index(*["logs"] if verb == "reindex" else [])
    model = Recording(before_batch=(begun := threading.Event()).set)
    memory = Recall(project / ".recall", model=model)
    report = getattr(memory, verb)(*["logs"] if verb == "index" else [], progress=pausing_until(begun))
    assert (report.embedded, report.pending, report.degraded) == (count, 0, None)
    assert sorted(model.texts) == sorted(sentences(count))
    assert not problems(memory)


def test_a_model_that_fails_meanwhile_costs_no_keyword(project):
    count, begun = write_logs(ENOUGH_FOR_A_COMMIT), threading.Event()

    def fail():
        begun.set()
        raise VectorsUnavailableError("it broke")

    report = Recall(project / ".recall", model=Recording(before_batch=fail)).index(
        "logs", progress=pausing_until(begun)
    )
    assert (report.chunks, report.pending, report.degraded) == (count, count, "it broke")


def test_without_a_free_core_the_keywords_come_first(project, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    count, threads, before, meanwhile = write_logs(FEW), set(), set(threading.enumerate()), set()

    def progress(stage, done, total):
        meanwhile.update(threading.enumerate() if stage == "reading" else ())

    model = Recording(before_batch=lambda: threads.add(threading.current_thread()))
    assert Recall(project / ".recall", model=model).index("logs", progress=progress).embedded == count
    assert (threads, meanwhile - before) == ({threading.current_thread()}, set())
