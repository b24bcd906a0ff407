"""What is measured inside a process. Each job gets one of its own, with the work folder as its first argument."""

import json
import os
import pickle
import shutil
import sysconfig
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from statistics import mean
from typing import Any, TypeVar

import numpy as np

from eval.bench import peers
from eval.bench.corpus import RARE_TAG, StandIn, Text, lay_out
from eval.bench.peers import TOP
from eval.bench.processes import BenchError, execute
from eval.bench.report import LANCEDB, ONNX, RECALL
from indexer import native
from indexer.catalog.database import Database
from indexer.embedding import DEFAULT_MODEL, load_embedder
from indexer.embedding.base import Passage, Vectors
from indexer.embedding.spec import describe
from indexer.pipeline.reading import Update, read_updates
from indexer.pipeline.repair import with_catalog
from indexer.pipeline.scan import Changed
from indexer.pipeline.sync import sync
from indexer.pipeline.vectorise import Batch, HashedVectors, VectorStore, locally
from indexer.store.layout import Layout
from indexer.store.store import Store
from indexer.vectors.table import SharedTable, import_lancedb
from indexer.vectors.view import Nearest, OpenView
from recall import Recall
from recall.examples import example_vectors

T = TypeVar("T")

WARM_UPS = 5
TEXT, RECORDING = "text.json", "real-vectors.npz"
Seconds = dict[str, list[float]]


def folder_of(work: Path, system: str, size: int) -> Path:
    return work / f"{system.lower()}-{size}"


def first_index(work: Path, size: int, real: bool) -> dict[str, float]:
    native.probing = True  # As the command does, it reads in child processes.
    example_vectors(model := load_embedder(DEFAULT_MODEL))  # They are cached, so no stand-in may make them.
    embedder, folder = StandIn(model, None if real else work / RECORDING), folder_of(work, RECALL, size)
    started, stages = time.perf_counter(), dict[str, float]()

    def note(stage: str, done: int, total: int) -> None:
        stages.setdefault(stage, time.perf_counter() - started)

    report = Recall(folder / ".recall", model=embedder).index(folder / "notes", progress=note)
    if report.degraded or report.pending or report.chunks != size:
        raise BenchError(report.degraded or f"{size} pieces made {report.chunks} chunks, {report.pending} pending")
    if not real:
        return {}
    embedder.save(work / RECORDING)
    # The embedding's progress is first reported once the last keywords are committed.
    return {"first index until keywords work, s": stages["embedding"], "first index's embedding, s": embedder.seconds}


def publish(work: Path, size: int) -> None:
    """Put all of a store's vectors in the work folder's shared table, for a clone of it."""
    shutil.rmtree(work / "clone", ignore_errors=True)
    shutil.copytree(folder_of(work, RECALL, size) / "notes", work / "clone" / "notes")
    embedder = load_embedder(DEFAULT_MODEL)
    view = _vectors_of(folder_of(work, RECALL, size), embedder.fingerprint).view
    SharedTable(str(work / "shared"), "clone", embedder.fingerprint).replace(view.batches(), view.segments()[0].width)


def driver(work: Path, size: int) -> dict[str, float]:
    """Return the pace of Ray's driver when it never waits for a worker, and its pace if it had to read too."""
    shutil.rmtree(work / "driver", ignore_errors=True)
    store, seconds = Store.create(Layout.at(work / "driver" / ".recall")), dict.fromkeys(("reading", "embedding"), 0.0)
    lay_out(Text.load(work / TEXT).pieces(size), work / "driver" / "notes", files=1)
    store.add_source(work / "driver" / "notes", transcripts=False)
    embedder = StandIn(load_embedder(DEFAULT_MODEL), work / RECORDING)
    import_lancedb()

    def as_if_sent(stage: str, results: Iterable[T]) -> Iterator[T]:
        """Do a worker's part here, and note its time, which is not the driver's."""
        started = time.perf_counter()
        for message in map(pickle.dumps, results):
            seconds[stage] += time.perf_counter() - started
            yield pickle.loads(message)
            started = time.perf_counter()

    def read(store: Store, catalog: Database, changes: list[Changed]) -> Iterator[Iterable[Update]]:
        return (as_if_sent("reading", read_updates(store, catalog, changed)) for changed in changes)

    def embed(batches: Iterator[Batch]) -> Iterator[HashedVectors]:
        return (each for batch in batches for each in as_if_sent("embedding", locally(embedder)(iter([batch]))))

    def reindex(catalog: Database) -> None:
        sync(store, catalog, reader=read)
        VectorStore(store, catalog, embedder.fingerprint).fill(embed)

    own = _seconds(partial(with_catalog, store, []), reindex) - sum(seconds.values())
    return {
        "chunks a second read and committed": size / (own + seconds["reading"]),
        "chunks a second committed": size / own,
    }


def build_lancedb(work: Path, size: int, queries: list[str]) -> None:
    embedder = StandIn(load_embedder(DEFAULT_MODEL), work / RECORDING)
    table = peers.Lance.build(folder_of(work, LANCEDB, size), Text.load(work / TEXT).pieces(size), embedder)
    table.tune(embedder.embed_queries(queries))


def warm_searches(work: Path, size: int, queries: list[str], long_queries: list[str]) -> Seconds:
    """Time Recall alone, the query's embedding included. No two kinds of search share a query, and so a cache."""
    memory, kinds = Recall(folder_of(work, RECALL, size) / ".recall"), 7
    plain, filtered, alone, *wordings = (queries[at::kinds] for at in range(kinds))
    return _in_turns(
        {
            "warm search": (partial(_search, memory), plain),
            "warm search, 300 words": (partial(_search, memory), long_queries),
            "warm search, narrow filter": (partial(_search, memory, tags=[RARE_TAG]), filtered),
            "warm context": (memory.context, alone),
            "warm context, three queries": (
                lambda texts: memory.context(texts[0], queries=texts[1:]),
                list(zip(*wordings, strict=False)),
            ),
        }
    )


def beside_lancedb(work: Path, size: int, queries: list[str]) -> tuple[dict[str, Seconds], dict[str, float]]:
    """Time both systems in turns, given the same query vectors, with their files in the cache and then dropped."""
    folders = {system: folder_of(work, system, size) for system in (RECALL, LANCEDB)}
    embedder = StandIn(load_embedder(DEFAULT_MODEL), work / RECORDING)
    vectors = embedder.embed_queries(queries)
    memory, table = Recall(folders[RECALL] / ".recall", model=embedder), peers.Lance(folders[LANCEDB])
    hybrid: dict[str, Callable[[str], object]] = {
        RECALL: partial(_search, memory),
        LANCEDB: lambda query: table.hybrid(query, embedder.embed_query(query)),
    }
    keyword: dict[str, Callable[[str], object]] = {
        RECALL: partial(_search, memory, mode="keyword"),
        LANCEDB: table.keyword,
    }
    files = [
        path for each in folders.values() for path in each.rglob("*") if path.is_file() and "notes" not in path.parts
    ]

    def race(
        searches: Mapping[str, Callable[[str], object]], part: int, before: Callable[[], None] = lambda: None
    ) -> Seconds:
        return _in_turns({system: (search, queries[part::3]) for system, search in searches.items()}, before)

    found = {RECALL: _share_found(folders[RECALL], embedder.fingerprint, vectors), LANCEDB: table.share_found(vectors)}
    _read_through(files)
    times = {"hybrid search": race(hybrid, 0), "keyword search": race(keyword, 1)}
    if hasattr(os, "posix_fadvise"):
        times["hybrid search, cold files"] = race(hybrid, 2, partial(_drop_from_cache, files))
    return times, found


def textbook_searches(work: Path, size: int, queries: list[str]) -> Seconds:
    """Time rank-bm25 with MiniLM. Its time does not depend on the values in its matrix, so ours stand in."""
    from eval.datasets import Document
    from eval.systems import TEXTBOOK_MODEL, Textbook

    embedder = StandIn(load_embedder(TEXTBOOK_MODEL, download=True, device="cpu"), work / RECORDING)
    documents = [Document(id=piece.id, text=piece.text) for piece in Text.load(work / TEXT).pieces(size)]
    system = Textbook(documents, embedder)
    return _in_turns({"warm search": (lambda query: system.search(query, TOP), queries)})


def writes(work: Path, lines: int, rounds: int) -> Seconds:
    """Time one more line of a log, and one more memory. It uses no model, whose constant time would hide the growth."""
    shutil.rmtree(folder := work / "growth", ignore_errors=True)
    (own := folder / ".recall" / "memories").mkdir(parents=True)
    sentences, log = Text.load(work / TEXT).sentences, folder / "log.jsonl"
    texts = (f"{sentences[number % len(sentences)]} ({number})" for number in count())
    log.write_text("".join(json.dumps({"text": next(texts)}) + "\n" for _ in range(lines)), "utf-8")
    for number in range(lines // 8):
        (own / f"m{number}.md").write_text(f"---\nid: m{number}\n---\n{next(texts)}\n", "utf-8")
    memory = Recall(folder / ".recall", model="none")
    memory.index(log)

    def search_after_appending(word: str) -> float:
        with log.open("a", encoding="utf-8") as file:
            print(json.dumps({"text": f"{next(texts)} {word}"}), file=file)
        done = execute([program(), "search", word, "--mode", "keyword", "--json"], folder)
        if not json.loads(done.stdout)["hits"]:
            raise BenchError("the new line was not found")
        return done.seconds

    appended = [search_after_appending(f"appended{number}") for number in range(rounds)]
    adding = _in_turns({"warm add": (memory.add, [next(texts) for _ in range(WARM_UPS + rounds)])})
    return {"search process after an appended line": appended} | adding


def embedding_rate(work: Path, backend: str, texts: list[str]) -> float:
    """Return chunks a second. sentence-transformers has its defaults, but float32, as bfloat16 would be slower."""
    embed: Callable[[Any], object]
    if backend == ONNX:
        embed, inputs = load_embedder(DEFAULT_MODEL).embed_passages, list[Any](Passage("", text) for text in texts)
    else:
        from sentence_transformers import SentenceTransformer

        spec = describe(DEFAULT_MODEL, download=False)
        model = SentenceTransformer(str(spec.folder), device="cpu", local_files_only=True).float()
        embed, inputs = partial(model.encode, prompt=spec.passage_prefix), texts
    embed(inputs[:WARM_UPS])
    return len(texts) / _seconds(embed, inputs)


def recall_at_10(work: Path, backend: str, dataset: str) -> float:
    """Score exact vector search alone, where no keyword can make up for a worse vector."""
    from eval.datasets import load_dataset
    from eval.metrics import recall_curve
    from eval.systems import embed_whole, timestamps

    embedder = load_embedder(DEFAULT_MODEL, device=None if backend == ONNX else "cpu")
    loaded, rankings = load_dataset(Path(dataset)), {}
    for scope in loaded.scopes:
        vectors, times = embed_whole(embedder, scope.documents), np.array(timestamps(scope.documents))
        for query in scope.queries:
            order = np.argsort(-(vectors @ embedder.embed_query(query.text)))
            if query.before:
                order = order[times[order] < query.before.timestamp()]
            rankings[query.id] = [scope.documents[row].id for row in order[:TOP]]
    return mean(recall_curve(loaded.queries, rankings, [TOP]))


def program() -> str:
    return shutil.which("recall", path=sysconfig.get_path("scripts")) or "recall"


def check_search(result: Mapping[str, Any], mode: str) -> None:
    """Refuse a search that did less than it was asked to, which would look faster than it is."""
    if result["mode"] != mode or result["degraded"]:
        raise BenchError(f"a search ran in {result['mode']} mode: {result['degraded']}")
    if result["pending"] or not (result["hits"] or mode == "keyword"):
        raise BenchError("a search found nothing, or some chunks had no vector")
    if warnings := [each for each in result["warnings"] if "behind the files" in each]:
        raise BenchError(warnings[0])


def _search(memory: Recall, query: str, mode: Any = "hybrid", **filters: Any) -> None:
    check_search(vars(memory.search(query, TOP, mode, **filters)), mode)


def _vectors_of(folder: Path, model: str) -> VectorStore:
    store = Store(Layout.at(folder / ".recall"))
    return with_catalog(store, [], lambda catalog: VectorStore(store, catalog, model))


def _share_found(folder: Path, model: str, queries: Vectors) -> float:
    """Return the share of the table's exact top ten that the view finds."""
    vectors = _vectors_of(folder, model)
    exact = peers.exact_top(queries, vectors.table.batches())
    view = OpenView(vectors.view.folder, vectors.view.segments())
    return mean(
        len({*Nearest(view, query).best(TOP)[0].tolist()} & {*vectors.view.slots_with(best)}) / TOP
        for query, best in zip(queries, exact, strict=True)
    )


def _in_turns(
    actions: Mapping[str, tuple[Callable[[Any], object], Sequence[Any]]], before: Callable[[], None] = lambda: None
) -> Seconds:
    """Time each action on each of its inputs. They take turns, so that a busy spell slows all of them alike."""
    seconds: Seconds = {name: [] for name in actions}
    for turn in range(min(len(inputs) for _, inputs in actions.values())):
        for name, (action, inputs) in actions.items():
            before()
            seconds[name].append(_seconds(action, inputs[turn]))
    return {name: times[WARM_UPS:] for name, times in seconds.items()}


def _seconds(action: Callable[[Any], object], argument: object) -> float:
    started = time.perf_counter()
    action(argument)
    return time.perf_counter() - started


def _read_through(files: Iterable[Path]) -> None:
    for path in files:
        with path.open("rb") as file, open(os.devnull, "wb") as nowhere:
            shutil.copyfileobj(file, nowhere)


def _drop_from_cache(files: Iterable[Path]) -> None:
    for path in files:
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
