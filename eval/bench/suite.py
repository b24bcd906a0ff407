"""The benchmark, from top to bottom. Systems run one after another, never at once."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from eval.bench import embedding, growth, ours, peers
from eval.bench.commands import RecallCommands, interleave
from eval.bench.machine import describe_machine
from eval.bench.mempalace import Mempalace
from eval.bench.plan import BenchPlan, Part
from eval.bench.processes import BenchError, run_job
from eval.bench.results import LANCEDB, MEMPALACE, RECALL, TEXTBOOK, Build, Measure, Results, Timing
from eval.bench.text import TAGGED_ONE_IN, Text, lay_out
from eval.bench.work import (
    build_of,
    claim,
    folder_of,
    kept_or_built,
    notes_of,
    recording_file,
    store_of,
    text_file,
)
from indexer.catalog.database import VERSION
from indexer.embedding import DEFAULT_MODEL, load_embedder
from indexer.memory import digest
from indexer.readers import READERS_VERSION
from indexer.redaction import Redactor

# rank-bm25 scores every chunk in Python and keeps a dictionary for each: a million take gigabytes, and seconds a query.
_TEXTBOOK_MAX_SIZE = 100_000
# Slow searches get this share of the queries.
_FEWER = 3
_NEED_STORES = {Part.INDEX, Part.COMMANDS, Part.WARM}


def measure(plan: BenchPlan, say: Callable[[str], None]) -> Results:
    suite = _Suite(plan, say)
    if plan.parts - {Part.GROWTH, Part.EMBEDDING}:
        suite.index()
    if Part.COMMANDS in plan.parts:
        suite.commands()
    for size in plan.sizes:
        if Part.WARM in plan.parts:
            suite.warm(size)
        if Part.PEERS in plan.parts:
            suite.lancedb(size)
        if Part.TEXTBOOK in plan.parts:
            suite.textbook(size)
    if Part.GROWTH in plan.parts:
        suite.growth()
    if Part.EMBEDDING in plan.parts:
        suite.embedding_rates()
    if plan.quality:
        suite.quality()
    return suite.results


class _Suite:
    def __init__(self, plan: BenchPlan, say: Callable[[str], None]) -> None:
        self._plan, self._work, self._say = plan, plan.work, say
        self._text = Text.read(plan.folders, plan.files)
        claim(plan.work)
        self._text.save(text_file(plan.work))
        self._queries = self._text.queries(ours.WARM_UPS + plan.queries)
        self._fewer = ours.WARM_UPS + max(1, plan.queries // _FEWER)
        # Loading the model downloads it and builds its graph, which no timing should include.
        self._stamp = digest(self._text.stamp(), load_embedder(DEFAULT_MODEL, download=True).fingerprint)
        self.results = Results(machine=describe_machine(), files=plan.files, notes=self._method())

    def index(self) -> None:
        plan, version = self._plan, f"{VERSION} {READERS_VERSION} {Redactor().stamp}"
        recorded = self._work / "real-vectors.stamp"
        wanted = f"{self._stamp} {plan.real_size}"
        if not (recording_file(self._work).exists() and recorded.exists() and recorded.read_text("utf-8") == wanted):
            (folder_of(self._work, RECALL, plan.real_size) / "build.json").unlink(missing_ok=True)
        others = (plan.main_size, *plan.sizes) if plan.parts & _NEED_STORES else ()
        for size in dict.fromkeys((plan.real_size, *others)):
            self._keep(RECALL, size, version, partial(self._index, size))
            recorded.write_text(wanted, "utf-8")
            RecallCommands(self._work, size).restore()

    def commands(self) -> None:
        plan, main = self._plan, RecallCommands(self._work, self._plan.main_size)
        commands = [each for size in plan.sizes for each in RecallCommands(self._work, size).searches()]
        if plan.mempalace:
            with self._step("mempalace"):
                peer = Mempalace(plan.mempalace, self._work, plan.main_size)
                version = peer.version()
                self._keep(MEMPALACE, plan.main_size, version, partial(peer.build, plan.real_size))
                commands.append(peer.search())
                self.results.machine["software"] += f", {version}"
                self.results.notes.append(
                    "mempalace was not mined: its library was given the same chunks, with vectors made as Recall's are."
                )
        self._say(f"whole processes, {plan.rounds} rounds")
        queries = self._text.queries(1 + plan.rounds)
        self.results.timings += interleave([*commands, *main.others()], self._work, queries)
        self.results.timings += interleave([main.add()], self._work, queries)[1:]
        main.restore()
        # A hook does not say how it searched, but the search beside it does.
        for size in plan.sizes:
            search, hook = (self.results.timing(each, size) for each in (Measure.SEARCH, Measure.HOOK))
            if search and hook:
                hook.fault = hook.fault or search.fault

    def warm(self, size: int) -> None:
        with self._step(f"Recall's warm searches at {size:,} chunks"):
            long_queries = self._text.long_queries(self._fewer)
            found, done = run_job(ours.warm_searches, self._work, size, self._queries, long_queries)
            for name, seconds in found["seconds"].items():
                self._record(RECALL, Measure(name), size, seconds, done.peak_mb).fault = found["fault"]
            if (share := run_job(ours.agreement, self._work, size, self._queries)[0]) is not None:
                self.results.agreement[size] = share

    def growth(self) -> None:
        for lines in (self._plan.log_lines, 10 * self._plan.log_lines):
            with self._step(f"a write beside a log of {lines:,} lines"):
                found, done = run_job(growth.costs, self._work, lines, lines // 8, self._plan.rounds)
                for name, seconds in found.items():
                    self._record(RECALL, Measure(name), lines + lines // 8, seconds, done.peak_mb)

    def lancedb(self, size: int) -> None:
        def build() -> Build:
            _, done = run_job(peers.build_lancedb, self._work, size)
            return build_of(LANCEDB, size, done, folder_of(self._work, LANCEDB, size))

        with self._step(f"LanceDB's hybrid search at {size:,} chunks"):
            self._keep(LANCEDB, size, "", build)
            found, done = run_job(peers.search_lancedb, self._work, size, self._queries)
            self._record(LANCEDB, Measure.WARM, size, found["seconds"], done.peak_mb)
            way = "its IVF_SQ index" if found["ann"] else "exact vector search"
            self.results.notes.append(f"At {size:,} chunks LanceDB was faster with {way}, which is what is shown.")

    def textbook(self, size: int) -> None:
        if size > _TEXTBOOK_MAX_SIZE:
            self.results.notes.append(f"The textbook pipeline is skipped at {size:,} chunks: rank-bm25 is too slow.")
            return
        with self._step(f"the textbook pipeline at {size:,} chunks"):
            seconds, done = run_job(peers.search_textbook, self._work, size, self._queries[: self._fewer])
            self._record(TEXTBOOK, Measure.WARM, size, seconds, done.peak_mb)

    def embedding_rates(self) -> None:
        texts = [piece.text for piece in self._text.pieces(self._plan.sample)]
        for backend in (embedding.ONNX, embedding.TORCH):
            with self._step(f"the embedding rate of {backend}"):
                rate, _ = run_job(embedding.chunks_per_second, self._work, backend, texts)
                self.results.chunks_per_second[backend] = rate
        self.results.notes.append(f"Embedding rates are of {len(texts):,} chunks.")

    def quality(self) -> None:
        assert self._plan.quality
        for backend in (embedding.ONNX, embedding.TORCH):
            with self._step(f"the recall of {backend}"):
                recall, _ = run_job(embedding.recall_at_10, self._work, backend, str(self._plan.quality))
                self.results.recall_at_10[backend] = recall
        self.results.notes.append(f"Recall@10 is of vectors alone, on {self._plan.quality.name}.")

    def _index(self, size: int) -> Build:
        lay_out(self._text.pieces(size), notes_of(self._work, size), self._plan.files)
        started = time.time()
        found, done = run_job(ours.first_index, self._work, size, size == self._plan.real_size)
        build = build_of(RECALL, size, done, store_of(self._work, size))
        build.embedding_seconds, build.keywords_seconds = found["embedding_seconds"], found["keywords_at"] - started
        return build

    def _keep(self, system: str, size: int, version: str, build: Callable[[], Build]) -> None:
        def announced() -> Build:
            self._say(f"building the index of {system} at {size:,} chunks")
            return build()

        stamp = f"{self._stamp} {min(size, self._plan.real_size)} {version}"
        self.results.builds.append(kept_or_built(folder_of(self._work, system, size), stamp, announced))

    def _record(self, system: str, measure: Measure, size: int, seconds: list[float], peak_mb: float) -> Timing:
        self.results.timings.append(timing := Timing.of(system, measure, size, seconds, peak_mb))
        return timing

    @contextmanager
    def _step(self, name: str) -> Iterator[None]:
        """One that fails does not cost the rest of a long run."""
        self._say(name)
        try:
            yield
        except BenchError as error:
            self._say(str(error))
            self.results.notes.append(f"Not measured: {name}, as {error}.")

    def _method(self) -> list[str]:
        plan, text = self._plan, self._text
        average = sum(len(each.encode()) for each in text.passages) / len(text.passages)
        return [
            f"The text is {len(text.sentences):,} real sentences from {', '.join(each.name for each in plan.folders)}. "
            f"The first {len(text.passages):,} chunks are passages of {average:.0f} bytes on average; "
            "further ones are those sentences recombined at random, "
            "with their rarest words replaced by made-up ones, so that the vocabulary grows as real text's does.",
            f"The first {plan.files:,} chunks are a Markdown file each, and the rest is JSON Lines. "
            f"The narrow filter is a tag on one chunk in {TAGGED_ONE_IN:,}. Each query is another real sentence.",
            f"{DEFAULT_MODEL} embeds {plan.real_size:,} chunks, once. Other sizes and LanceDB reuse those vectors, and "
            "above that size perturbed copies of them stand in, so only that build's time includes embedding. "
            "The textbook pipeline scans the same matrix. Queries are always really embedded: by the peers "
            "with sentence-transformers, and by the textbook pipeline with MiniLM.",
        ]
