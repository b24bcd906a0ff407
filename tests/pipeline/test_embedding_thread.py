"""Embedding goes on during a long reading, where a core is free for it."""

import threading

import pytest
from bulk import records, sentences
from driving import write
from stores import problems
from tiny_model import Recording

from indexer.errors import VectorsUnavailableError
from recall import Recall

FILES, LINES = 4, 20


@pytest.fixture(autouse=True)
def long_reading(project, monkeypatch):
    monkeypatch.setattr("indexer.pipeline.sync._LONG_READING_BYTES", 0)
    monkeypatch.setattr("indexer.pipeline.sync._COMMIT_CHUNKS", LINES)
    monkeypatch.setattr("indexer.pipeline.vectorise._PAUSE_SECONDS", 0.01)
    monkeypatch.setattr("indexer.native.probing", False)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    for at in range(FILES):
        write(f"logs/{at}.jsonl", records(FILES * LINES)[at::FILES])


def pausing_until(begun):
    """Return a progress function that holds up the last file until the model has had a batch."""

    def progress(stage, done, total):
        if stage == "reading" and done == total - 1:
            assert begun.wait(200)

    return progress


@pytest.mark.parametrize("verb", ["index", "reindex"])
def test_each_passage_is_embedded_once_and_some_before_the_reading_ends(project, verb):
    Recall(project / ".recall", model="none").index(*["logs"] if verb == "reindex" else [])
    model = Recording(before_batch=(begun := threading.Event()).set)
    memory = Recall(project / ".recall", model=model)
    report = getattr(memory, verb)(*["logs"] if verb == "index" else [], progress=pausing_until(begun))
    assert (report.embedded, report.pending, report.degraded) == (FILES * LINES, 0, None)
    assert sorted(model.texts) == sorted(sentences(FILES * LINES))
    assert not problems(memory)


def test_a_model_that_fails_meanwhile_costs_no_keyword(project):
    begun = threading.Event()

    def fail():
        begun.set()
        raise VectorsUnavailableError("it broke")

    report = Recall(project / ".recall", model=Recording(before_batch=fail)).index(
        "logs", progress=pausing_until(begun)
    )
    assert (report.chunks, report.pending, report.degraded) == (FILES * LINES, FILES * LINES, "it broke")


def test_without_a_free_core_the_keywords_come_first(project, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    threads = set()
    model = Recording(before_batch=lambda: threads.add(threading.current_thread()))
    assert Recall(project / ".recall", model=model).index("logs").embedded == FILES * LINES
    assert threads == {threading.current_thread()}
