"""What the benchmark builds and measures. Each job gets a process of its own, in the work folder."""

import json
import os
import pickle
import shutil
import sys
import sysconfig
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count, islice
from pathlib import Path
from statistics import mean
from typing import Any, TypeVar

from eval.bench import Plan, peers
from eval.bench.corpus import RARE_TAG, StandIn, lay_out
from eval.bench.peers import TOP
from eval.bench.processes import MEGABYTE, BenchError, Finished, execute, peak_mb, run_job, seconds_of
from eval.bench.report import LANCEDB, MEMPALACE, ONNX, PYTHON, RECALL, TEXTBOOK, Figure, Figures, Key, timed
from eval.datasets import load_dataset
from eval.metrics import recall_curve
from eval.systems import TEXTBOOK_MODEL, Cosine, Textbook
from indexer import native
from indexer.catalog.database import Database
from indexer.embedding import DEFAULT_MODEL, load_embedder
from indexer.embedding.base import Passage, Vectors
from indexer.embedding.spec import describe
from indexer.pipeline.reading import Update, read_updates
from indexer.pipeline.repair import open_catalog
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
Built = dict[str, float]
"""The figures of building a store, which are kept with it."""

WARM_UPS = 5
# Near its deadline a hook falls back to keywords without a word, which would cap the time that is measured.
_HOOK_DEADLINE_SECONDS = 120
_PROGRAM = shutil.which("recall", path=sysconfig.get_path("scripts")) or "recall"


def build_indexed(plan: Plan, size: int, folder: Path) -> Built:
    """Really index a store. One that is not the main store is deleted again, since `build_filled` makes those."""
    lay_out(plan.text().pieces(size), folder / "notes", plan.files)
    figures, done = run_job(partial(first_index, plan, size, folder), plan.work)
    figures |= {"first index, s": done.seconds, "memory while indexing, MB": done.anonymous_mb}
    if size == plan.main_size:
        return figures | _disk(folder / ".recall")
    for part in ("notes", ".recall"):
        shutil.rmtree(folder / part)
    return figures


def first_index(plan: Plan, size: int, folder: Path) -> Built:
    native.probing = True  # As the command does, it reads in child processes.
    example_vectors(model := load_embedder(DEFAULT_MODEL))  # They are cached, so no stand-in may make them.
    embedder = StandIn(model, None if size == plan.main_size else plan.recording)
    started, stages = time.perf_counter(), dict[str, float]()

    def note(stage: str, done: int, total: int) -> None:
        stages.setdefault(stage, time.perf_counter() - started)

    report = Recall(folder / ".recall", model=embedder).index(folder / "notes", progress=note)
    if report.degraded or report.pending or report.chunks != size:
        raise BenchError(report.degraded or f"{size} pieces made {report.chunks} chunks, {report.pending} pending")
    if size != plan.main_size:
        return {}
    embedder.save(plan.recording)
    # The embedding's progress is first reported once the last keywords are committed.
    return {"first index until keywords work, s": stages["embedding"], "first index's embedding, s": embedder.seconds}


def build_filled(plan: Plan, size: int, folder: Path) -> Built:
    """Index the pieces that are files, and add the others the quick way."""
    from eval.bench.filling import add_pieces

    text, embedder = plan.text(), plan.stand_in()
    lay_out(islice(pieces := text.pieces(size), plan.files), folder / "notes", plan.files)
    with Recall(folder / ".recall", model=embedder) as memory:
        memory.index(folder / "notes")
    with native.collecting_seldom():
        add_pieces(folder, text, pieces, embedder)
    return _disk(folder / ".recall")


def build_lancedb(queries: list[str], plan: Plan, size: int, folder: Path) -> Built:
    peers.Lance.fill(folder, plan.text().documents(size), embedder := plan.stand_in())
    peers.Lance(folder, embedder).tune(embedder.embed_queries(queries))
    return _disk(folder)


def build_mempalace(peer: peers.Mempalace, plan: Plan, size: int, folder: Path) -> Built:
    peer.fill(folder, plan.text().documents(size), plan.stand_in())
    return _disk(folder)


def restore(folder: Path) -> None:
    """Take out what a benchmark has added, and leave nothing for a timed command to catch up with."""
    layout = Layout.at(folder / ".recall")
    for own in (layout.memories, layout.private):
        shutil.rmtree(own, ignore_errors=True)
    _recall(folder, "index")


def commands(plan: Plan, queries: list[str]) -> Figures:
    """Time whole processes in turns, so that a busy spell slows all of them alike. The first round warms the caches."""
    main, folder = plan.main_size, plan.folder(plan.main_size)
    reading: dict[Key, Callable[[str], Finished]] = {
        Key("import lancedb", 0, PYTHON): lambda _: execute([sys.executable, "-c", "import lancedb"], plan.work),
        Key("--help process", main): lambda _: execute([_PROGRAM, "--help"], plan.work),
        Key("keyword search process", main): partial(_search_process, folder, "keyword"),
        Key("sync process", main): lambda _: _recall(folder, "index"),
    }
    for size in plan.sizes:
        reading[Key("search process", size)] = partial(_search_process, plan.folder(size), "hybrid")
        reading[Key("hook process", size)] = partial(_hook_process, plan.folder(size))
    if plan.mempalace:
        peer = peers.Mempalace(plan.mempalace)
        reading[Key("search process", main, MEMPALACE)] = partial(peer.search, plan.folder(main, MEMPALACE))
    # An `add` leaves a chunk without its vector, so it gets rounds of its own.
    adding = {Key("add process", main): lambda query: _recall(folder, "add", "--", f"Noted: {query}")}
    figures: Figures = {}
    for processes in (reading, adding):
        rounds = [[run(query) for run in processes.values()] for query in queries]
        for key, runs in zip(processes, zip(*rounds[1:], strict=True), strict=True):
            figures |= timed({key: [run.seconds for run in runs]}, max(run.peak_mb for run in runs))
    restore(folder)
    return figures


def warm_searches(plan: Plan, size: int, queries: list[str], long_queries: list[str]) -> Figures:
    """Time Recall alone, the query's embedding included. No two kinds of search share a query, and so a cache."""
    memory, kinds = Recall(plan.folder(size) / ".recall"), 7
    plain, filtered, alone, *wordings = (queries[at::kinds] for at in range(kinds))
    seconds = _in_turns(
        {
            Key("warm search", size): (partial(_search, memory), plain),
            Key("warm search, 300 words", size): (partial(_search, memory), long_queries),
            Key("warm search, narrow filter", size): (partial(_search, memory, tags=[RARE_TAG]), filtered),
            Key("warm context", size): (memory.context, alone),
            Key("warm context, three queries", size): (
                lambda texts: memory.context(texts[0], queries=texts[1:]),
                list(zip(*wordings, strict=False)),
            ),
        }
    )
    return timed(seconds, peak_mb())


def beside_lancedb(plan: Plan, size: int, queries: list[str]) -> Figures:
    """Time both systems in turns, given the same query vectors, with their files in the cache and then dropped.

    At a size that has no LanceDB table, Recall runs alone.
    """
    embedder, folder, peer = plan.stand_in(), plan.folder(size) / ".recall", plan.folder(size, LANCEDB)
    memory, vectors = Recall(folder, model=embedder), embedder.embed_queries(queries)
    found = {RECALL: _share_found(_vectors_of(folder, embedder.fingerprint), vectors)}
    hybrid: dict[str, Callable[[str], object]] = {RECALL: partial(_search, memory)}
    keyword: dict[str, Callable[[str], object]] = {RECALL: partial(_search, memory, mode="keyword")}
    if peer.exists():
        table = peers.Lance(peer, embedder)
        found[LANCEDB], hybrid[LANCEDB], keyword[LANCEDB] = table.share_found(vectors), table.hybrid, table.keyword
    # A search does not read Recall's table, which at the largest size would crowd the rest out of the cache.
    unread = {*(folder / "index" / "lance").rglob("*")}
    files = [path for path in (*folder.rglob("*"), *peer.rglob("*")) if path.is_file() and path not in unread]
    races = {"hybrid search": (hybrid, []), "keyword search": (keyword, list[Path]())}
    if hasattr(os, "posix_fadvise"):
        races["hybrid search, cold files"] = (hybrid, files)
    figures = {Key("share of the exact top ten", size, system): Figure(share) for system, share in found.items()}
    _read_through(files)
    for part, (name, (searches, cold)) in enumerate(races.items()):
        actions = {Key(name, size, system): (search, queries[part::3]) for system, search in searches.items()}
        figures |= timed(_in_turns(actions, cold))
    return figures


def textbook_searches(plan: Plan, size: int, queries: list[str]) -> Figures:
    """Time rank-bm25 with MiniLM. Its time does not depend on the values in its matrix, so ours stand in."""
    embedder = StandIn(load_embedder(TEXTBOOK_MODEL, download=True, device="cpu"), plan.recording)
    system = Textbook(list(plan.text().documents(size)), embedder)
    seconds = _in_turns({Key("warm search", size, TEXTBOOK): (partial(system.search, limit=TOP), queries)})
    return timed(seconds, peak_mb())


def clone(plan: Plan) -> Figures:
    """Time the first index of a copy of the main store's files, whose vectors are all in a shared table."""
    size, model = plan.main_size, load_embedder(DEFAULT_MODEL).fingerprint
    shutil.rmtree(folder := plan.work / "clone", ignore_errors=True)
    shutil.copytree(plan.folder(size) / "notes", folder / "notes")
    view, place = _vectors_of(plan.folder(size) / ".recall", model).view, str(plan.work / "shared")
    SharedTable(place, folder.name, model).replace(view.batches(), view.segments()[0].width)
    command = [_PROGRAM, "index", "notes", "--store", ".recall", "--json"]
    done = execute(command, folder, settings={"RECALL_SHARED_VECTORS": place})
    if [json.loads(done.stdout)[count] for count in ("chunks", "embedded", "pending")] != [size, 0, 0]:
        raise BenchError("the clone did not take all its vectors from the shared table")
    return {Key("first index with a shared table, s", size): Figure(done.seconds)}


def driver(plan: Plan, size: int) -> Figures:
    """Return the pace, in CPU time, of Ray's driver when it never waits for a worker, and if it had to read too."""
    shutil.rmtree(folder := plan.work / "driver", ignore_errors=True)
    store, workers = Store.create(Layout.at(folder / ".recall")), dict.fromkeys(("reading", "embedding"), 0.0)
    lay_out(plan.text().pieces(size), folder / "notes", files=1)
    store.add_source(folder / "notes", transcripts=False)
    catalog, embedder = open_catalog(store, []), plan.stand_in()
    import_lancedb()

    def as_if_sent(stage: str, results: Iterable[T]) -> Iterator[T]:
        """Do a worker's part here, and note its time, which is not the driver's."""
        started = time.process_time()
        for message in map(pickle.dumps, results):
            workers[stage] += time.process_time() - started
            yield pickle.loads(message)
            started = time.process_time()

    def read(store: Store, catalog: Database, changes: list[Changed]) -> Iterator[Iterable[Update]]:
        return (as_if_sent("reading", read_updates(store, catalog, changed)) for changed in changes)

    def embed(batches: Iterator[Batch]) -> Iterator[HashedVectors]:
        for batch in batches:  # Finding a batch is the driver's work.
            yield from as_if_sent("embedding", locally(embedder)(iter([batch])))

    started = time.process_time()
    sync(store, catalog, reader=read)
    VectorStore(store, catalog, embedder.fingerprint).fill(embed)
    own = time.process_time() - started - sum(workers.values())
    return {
        Key("chunks a second read and committed", size): Figure(size / (own + workers["reading"])),
        Key("chunks a second committed", size): Figure(size / own),
    }


def writes(plan: Plan, lines: int) -> Figures:
    """Time one more line of a log, and one more memory. It uses no model, whose constant time would hide the growth."""
    shutil.rmtree(folder := plan.work / "growth", ignore_errors=True)
    (own := folder / ".recall" / "memories").mkdir(parents=True)
    sentences, log, size = plan.text().sentences, folder / "log.jsonl", lines + lines // 8
    texts = (f"{sentences[number % len(sentences)]} ({number})" for number in count())
    log.write_text("".join(json.dumps({"text": next(texts)}) + "\n" for _ in range(lines)), "utf-8")
    for number in range(size - lines):
        (own / f"m{number}.md").write_text(f"---\nid: m{number}\n---\n{next(texts)}\n", "utf-8")
    memory = Recall(folder / ".recall", model="none")
    memory.index(log)

    def search_after_appending(word: str) -> float:
        with log.open("a", encoding="utf-8") as file:
            print(json.dumps({"text": f"{next(texts)} {word}"}), file=file)
        done = _recall(folder, "search", word, "--mode", "keyword")
        if not json.loads(done.stdout)["hits"]:
            raise BenchError("the new line was not found")
        return done.seconds

    appended = [search_after_appending(f"appended{number}") for number in range(plan.rounds)]
    adding = _in_turns({Key("warm add", size): (memory.add, list(islice(texts, WARM_UPS + plan.rounds)))})
    return timed({Key("search process after an appended line", size): appended} | adding, peak_mb())


def embedding_rate(texts: list[str], backend: str) -> Figures:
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
    return {Key("chunks a second", 0, backend): Figure(len(texts) / seconds_of(partial(embed, inputs)))}


def recall_at_10(dataset: Path, backend: str) -> Figures:
    """Score exact vector search alone, where no keyword can make up for a worse vector."""
    embedder = load_embedder(DEFAULT_MODEL, device=None if backend == ONNX else "cpu")
    loaded, rankings = load_dataset(dataset), dict[str, list[str]]()
    for scope in loaded.scopes:
        system = Cosine(scope.documents, embedder)
        rankings |= {query.id: system.search(query.text, TOP, before=query.before).ids for query in scope.queries}
    return {Key("recall@10", 0, backend): Figure(mean(recall_curve(loaded.queries, rankings, [TOP])))}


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


def _recall(folder: Path, verb: str, *arguments: str) -> Finished:
    return execute([_PROGRAM, verb, "--json", *arguments], folder)


def _search_process(folder: Path, mode: str, query: str) -> Finished:
    done = _recall(folder, "search", "--mode", mode, "--", query)
    check_search(json.loads(done.stdout), mode)
    return done


def _hook_process(folder: Path, query: str) -> Finished:
    """Send a prompt. A conversation is told nothing twice, so each opens a new one."""
    event = {"hook_event_name": "UserPromptSubmit", "session_id": str(uuid.uuid4()), "prompt": query}
    command = [_PROGRAM, "hook", "--deadline", _HOOK_DEADLINE_SECONDS]
    done = execute(command, folder, json.dumps(event | {"cwd": str(folder)}))
    if done.stderr.strip():  # A hook exits with 0 whatever happens.
        raise BenchError(f"the hook failed ({done.stderr.strip()[:300]})")
    return done


def _disk(folder: Path) -> Built:
    return {"disk, MB": sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / MEGABYTE}


def _vectors_of(root: Path, model: str) -> VectorStore:
    return VectorStore(store := Store(Layout.at(root)), open_catalog(store, []), model)


def _share_found(vectors: VectorStore, queries: Vectors) -> float:
    """Return the share of the table's exact top ten that the view finds."""
    exact = peers.exact_top(queries, vectors.table.batches())
    view = OpenView(vectors.view.folder, vectors.view.segments())
    return mean(
        len({*Nearest(view, query).best(TOP)[0].tolist()} & {*vectors.view.slots_with(best)}) / TOP
        for query, best in zip(queries, exact, strict=True)
    )


def _in_turns(
    actions: Mapping[Key, tuple[Callable[[Any], object], Sequence[Any]]], cold: Sequence[Path] = ()
) -> dict[Key, list[float]]:
    """Time each action on each of its inputs, with the `cold` files out of the cache. The actions take turns."""
    seconds: dict[Key, list[float]] = {key: [] for key in actions}
    for turn in range(min(len(inputs) for _, inputs in actions.values())):
        for key, (action, inputs) in actions.items():
            for path in cold:
                with path.open("rb") as file:
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            seconds[key].append(seconds_of(partial(action, inputs[turn])))
    return {key: times[WARM_UPS:] for key, times in seconds.items()}


def _read_through(files: Iterable[Path]) -> None:
    for path in files:
        with path.open("rb") as file, open(os.devnull, "wb") as nowhere:
            shutil.copyfileobj(file, nowhere)
