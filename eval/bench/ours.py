"""The jobs that measure Recall as a library. Each runs in a process of its own."""

import time
from collections.abc import Callable, Sequence
from heapq import nlargest
from pathlib import Path
from typing import Any

from eval.bench.processes import BenchError
from eval.bench.results import Measure
from eval.bench.text import RARE_TAG
from eval.bench.vectors import Recorder, StandIn
from eval.bench.work import notes_of, recording_file, store_of
from indexer import native
from indexer.embedding import DEFAULT_MODEL, load_embedder
from indexer.pipeline.opening import open_catalog
from indexer.pipeline.vectorise import VectorStore
from indexer.scores import highest
from indexer.store.layout import Layout
from indexer.store.store import Store
from indexer.vectors.view import Nearest, OpenView
from recall import Recall
from recall.examples import example_vectors

TOP = 10
WARM_UPS = 5


def timed(action: Callable[[Any], object], inputs: Sequence[Any]) -> list[float]:
    """The seconds for each input, except the first few, which only warm it up."""
    seconds = []
    for each in inputs:
        started = time.perf_counter()
        action(each)
        seconds.append(time.perf_counter() - started)
    return seconds[WARM_UPS:]


def first_index(work: Path, size: int, real: bool) -> dict[str, float | None]:
    native.probing = True  # As the command does, it reads in child processes.
    example_vectors(model := load_embedder(DEFAULT_MODEL))  # They are cached, so no stand-in may make them.
    embedder = Recorder(model) if real else StandIn(model, recording_file(work))
    stages: dict[str, float] = {}

    def note(stage: str, done: int, total: int) -> None:
        stages.setdefault(stage, time.time())

    report = Recall(store_of(work, size), model=embedder).index(notes_of(work, size), progress=note)
    if report.degraded or report.pending or report.chunks != size:
        raise BenchError(report.degraded or f"{size} pieces made {report.chunks} chunks, {report.pending} pending")
    if isinstance(embedder, Recorder):
        embedder.save(recording_file(work))
    # Its progress is reported once the last keywords are committed.
    return {"keywords_at": stages["embedding"], "embedding_seconds": getattr(embedder, "seconds", None)}


def warm_searches(work: Path, size: int, queries: list[str], long_queries: list[str]) -> dict[str, Any]:
    memory, faults = Recall(store_of(work, size)), set()

    def search(query: str, tags: Sequence[str] = ()) -> None:
        result = memory.search(query, TOP, tags=tags)
        if fault := search_fault(vars(result), "hybrid"):
            faults.add(fault)

    seconds = {
        Measure.WARM: timed(search, queries),
        Measure.LONG: timed(search, long_queries),
        Measure.FILTERED: timed(lambda query: search(query, [RARE_TAG]), queries),
    }
    return {"seconds": seconds, "fault": "; ".join(sorted(faults)) or None}


def search_fault(result: dict[str, Any], mode: str) -> str | None:
    """A search that did less than it was asked to would look faster than it is."""
    if result["mode"] != mode or result["degraded"]:
        return f"it ran in {result['mode']} mode: {result['degraded']}"
    if result["pending"]:
        return "some chunks had no vector"
    if result["warnings"]:
        return str(result["warnings"][0])
    return None if result["hits"] or mode == "keyword" else "it found nothing"


def agreement(work: Path, size: int, queries: list[str]) -> float | None:
    """Return the share of the table's exact top ten that the view finds. None if the view is exact itself."""
    store, embedder = Store(Layout.at(store_of(work, size))), load_embedder(DEFAULT_MODEL)
    vectors = VectorStore(store, open_catalog(store, []), embedder.fingerprint)
    if (view := OpenView(vectors.view.folder, vectors.view.segments())).is_exact:
        return None
    embedded = embedder.embed_queries(queries)
    exact: list[list[tuple[float, str]]] = [[] for _ in queries]
    for hashes, rows in vectors.table.batches():
        for best, scores in zip(exact, embedded @ rows.T, strict=True):
            best[:] = nlargest(TOP, best + [(scores[at], hashes[at]) for at in highest(scores, TOP)])
    found = (Nearest(view, query).best(TOP)[0].tolist() for query in embedded)
    shared = (
        set(slots) & set(vectors.view.slots_with(each for _, each in best))
        for slots, best in zip(found, exact, strict=True)
    )
    return sum(map(len, shared)) / (TOP * len(queries))
