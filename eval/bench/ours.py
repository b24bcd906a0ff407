"""The jobs that measure Recall as a library. Each runs in a process of its own."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from eval.bench.processes import BenchError
from eval.bench.results import Measure
from eval.bench.text import RARE_TAG
from eval.bench.vectors import Recorder, StandIn
from eval.bench.work import notes_of, recording_file, store_of
from indexer.embedding import DEFAULT_MODEL, load_embedder
from indexer.pipeline.opening import open_catalog
from indexer.pipeline.vectorise import VectorStore
from indexer.store.layout import Layout
from indexer.store.store import Store
from indexer.vectors.segments import map_segment
from recall import Recall
from recall.search.vectors import dots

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
    model = load_embedder(DEFAULT_MODEL)
    embedder = Recorder(model) if real else StandIn(model, recording_file(work))
    stages: dict[str, float] = {}

    def note(stage: str, done: int, total: int) -> None:
        stages.setdefault(stage, time.time())

    report = Recall(store_of(work, size), model=embedder).index(notes_of(work, size), progress=note)
    if report.degraded or report.pending or report.chunks != size:
        raise BenchError(report.degraded or f"{size} pieces made {report.chunks} chunks, {report.pending} pending")
    if isinstance(embedder, Recorder):
        embedder.save(recording_file(work))
    # Embedding starts once the last keywords are committed.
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


def approximate_searches(work: Path, size: int, queries: list[str]) -> dict[str, Any] | None:
    """The ANN index against an exact scan of the view. None if the table has no index."""
    store, embedder = Store(Layout.at(store_of(work, size))), load_embedder(DEFAULT_MODEL)
    vectors = VectorStore(store, open_catalog(store, []), embedder.fingerprint)
    if not vectors.table.has_ann_index():
        return None
    view = vectors.view
    segments = [map_segment(view.folder, each) for each in view.segments()]
    slots = np.concatenate([rows.slots for rows in segments])
    embedded = [embedder.embed_query(query) for query in queries]
    exact: list[set[int]] = []
    near: list[list[str]] = []

    def scan(query: Any) -> None:
        scores = dots([rows.vectors for rows in segments], query)
        exact.append(set(slots[np.argpartition(scores, -TOP)[-TOP:]].tolist()))

    seconds = {
        Measure.EXACT: timed(scan, embedded),
        Measure.APPROXIMATE: timed(lambda query: near.append(vectors.table.nearest(query, TOP)), embedded),
    }
    shared = [len(best.intersection(view.slots_with(hashes))) for best, hashes in zip(exact, near, strict=True)]
    return {"seconds": seconds, "agreement": float(np.mean(shared)) / TOP}
