"""The benchmark, from top to bottom. The work folder keeps what was built, so that a second run only times it."""

import json
import shutil
import sys
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from eval.bench import Part, Plan, jobs
from eval.bench.corpus import StandIn, Text, lay_out
from eval.bench.jobs import RECORDING, TEXT, WARM_UPS, folder_of, program
from eval.bench.peers import Mempalace
from eval.bench.processes import MEGABYTE, BenchError, Finished, describe_machine, execute, run_job
from eval.bench.report import LANCEDB, MEMPALACE, ONNX, PYTHON, RECALL, TEXTBOOK, TORCH, Figure, Key, Results
from indexer.catalog.database import VERSION
from indexer.embedding import DEFAULT_MODEL, load_embedder
from indexer.errors import UsageError
from indexer.memory import digest
from indexer.readers import READERS_VERSION
from indexer.redaction import Redactor
from indexer.store.layout import Layout

_MARKER = ".recall-bench"
# rank-bm25 scores every chunk in Python and keeps a dictionary for each: a million take gigabytes, and seconds a query.
_TEXTBOOK_MAX_SIZE = 100_000
# Near its deadline a hook falls back to keywords without a word, which would cap the time that is measured.
_HOOK_DEADLINE_SECONDS = 120


def measure(plan: Plan, say: Callable[[str], None]) -> Results:
    suite = _Suite(plan, say)
    if plan.parts - {Part.GROWTH, Part.EMBEDDING}:
        for size in dict.fromkeys((plan.main_size, *plan.sizes)):
            suite.index(size)
    steps: list[tuple[Part, Callable[[], None]]] = [
        (Part.COMMANDS, suite.commands),
        *((Part.WARM, partial(suite.warm, size)) for size in plan.sizes),
        *((Part.PEERS, partial(suite.lancedb, size)) for size in plan.sizes),
        *((Part.TEXTBOOK, partial(suite.textbook, size)) for size in plan.sizes if size <= _TEXTBOOK_MAX_SIZE),
        (Part.SHARED, suite.shared),
        (Part.DRIVER, suite.driver),
        (Part.GROWTH, suite.growth),
        (Part.EMBEDDING, suite.embedding),
    ]
    for part, step in steps:
        if part in plan.parts:
            say(f"measuring: {part}")
            try:
                step()
            except BenchError as error:  # One that fails does not cost the rest of a long run.
                suite.results.notes.append(f"Some of `{part}` was not measured, as {error}.")
    if plan.quality:
        suite.backends("recall@10", jobs.recall_at_10, str(plan.quality))
    return suite.results


class _Suite:
    def __init__(self, plan: Plan, say: Callable[[str], None]) -> None:
        self._plan, self._work, self._say = plan, plan.work, say
        self._text = Text.read(plan.folders, plan.files)
        plan.work.mkdir(parents=True, exist_ok=True)
        if not (plan.work / _MARKER).exists() and any(plan.work.iterdir()):  # Outdated stores in it get deleted.
            raise UsageError(f"{plan.work} holds other files; give --work a new or empty folder")
        (plan.work / _MARKER).touch()
        self._text.save(plan.work / TEXT)
        self._turns = WARM_UPS + plan.queries
        # Loading the model downloads it and builds its graph, which no timing should include.
        self._model = load_embedder(DEFAULT_MODEL, download=True)
        self._stamp = digest(self._text.stamp(), self._model.fingerprint, str(plan.main_size))
        self.results = Results(describe_machine(), plan.files)
        self.results.notes.append(
            f"The text is {len(self._text.sentences):,} real sentences. {DEFAULT_MODEL} embeds {plan.main_size:,} "
            "chunks, and beyond those perturbed copies of their vectors stand in, for the peers too."
        )

    def index(self, size: int) -> None:
        folder, is_real = folder_of(self._work, RECALL, size), size == self._plan.main_size

        def build() -> dict[str, float]:
            lay_out(self._text.pieces(size), folder / "notes", self._plan.files)
            figures, done = run_job(jobs.first_index, self._work, size, is_real)
            whole = {"first index, s": done.seconds, "memory while indexing, MB": done.anonymous_mb}
            return {**figures, **whole, "disk, MB": _megabytes(folder / ".recall")}

        if is_real and not (self._work / RECORDING).exists():
            shutil.rmtree(folder, ignore_errors=True)
        self._keep(RECALL, size, f"{VERSION} {READERS_VERSION} {Redactor().stamp}", build)
        self._restore(size)

    def commands(self) -> None:
        plan, main = self._plan, self._plan.main_size
        commands: dict[Key, Callable[[str], Finished]] = {
            Key("import lancedb", 0, PYTHON): lambda _: execute([sys.executable, "-c", "import lancedb"], self._work),
            Key("--help process", main): lambda _: execute([program(), "--help"], self._work),
            Key("keyword search process", main): partial(self._search, main, "keyword"),
            Key("sync process", main): lambda _: self._recall(main, "index"),
        }
        for size in plan.sizes:
            commands[Key("search process", size)] = partial(self._search, size, "hybrid")
            commands[Key("hook process", size)] = partial(self._hook, size)
        if plan.mempalace:
            peer, folder = Mempalace(plan.mempalace), folder_of(self._work, MEMPALACE, main)
            self.results.machine["software"] += ", " + (version := peer.version(self._work))

            def build() -> dict[str, float]:
                peer.fill(folder, self._text.pieces(main), StandIn(self._model, self._work / RECORDING))
                return {"disk, MB": _megabytes(folder)}

            self._keep(MEMPALACE, main, version, build)
            commands[Key("search process", main, MEMPALACE)] = partial(peer.search, folder)
        self._in_rounds(commands)
        # An `add` leaves a chunk without its vector, so it gets rounds of its own.
        self._in_rounds({Key("add process", main): lambda query: self._recall(main, "add", "--", f"Noted: {query}")})
        self._restore(main)

    def warm(self, size: int) -> None:
        queries = self._text.queries(7 * self._turns), self._text.long_queries(self._turns)
        self._time(RECALL, size, jobs.warm_searches, size, *queries)

    def lancedb(self, size: int) -> None:
        folder, queries = folder_of(self._work, LANCEDB, size), self._text.queries(3 * self._turns)

        def build() -> dict[str, float]:
            run_job(jobs.build_lancedb, self._work, size, queries[::3])
            return {"disk, MB": _megabytes(folder)}

        self._keep(LANCEDB, size, "", build)
        self.results.notes.append(f"LanceDB's best settings at {size:,}: {(folder / 'settings.json').read_text()}.")
        times, shares = run_job(jobs.beside_lancedb, self._work, size, queries)[0]
        for system, share in shares.items():
            self.results.figures[Key("share of the exact top ten", size, system)] = Figure(share)
            for name, seconds in times.items():
                self.results.add_times(Key(name, size, system), seconds[system])

    def textbook(self, size: int) -> None:
        self._time(TEXTBOOK, size, jobs.textbook_searches, size, self._text.queries(self._turns))

    def shared(self) -> None:
        size, settings = self._plan.main_size, {"RECALL_SHARED_VECTORS": str(self._work / "shared")}
        run_job(jobs.publish, self._work, size)
        done = execute(
            [program(), "index", "notes", "--store", ".recall", "--json"], self._work / "clone", "", settings
        )
        if json.loads(done.stdout)["shared"] != size:
            raise BenchError("the clone did not take all its vectors from the shared table")
        self.results.figures[Key("first index with a shared table, s", size)] = Figure(done.seconds)

    def driver(self) -> None:
        size = min(max(self._plan.sizes), 10 * self._plan.files)
        for name, rate in run_job(jobs.driver, self._work, size)[0].items():
            self.results.figures[Key(name, size)] = Figure(rate)

    def growth(self) -> None:
        for lines in (self._plan.log_lines, 10 * self._plan.log_lines):
            self._time(RECALL, lines + lines // 8, jobs.writes, lines, self._plan.rounds)

    def embedding(self) -> None:
        texts = [piece.text for piece in self._text.pieces(self._plan.sample)]
        self.backends("chunks a second", jobs.embedding_rate, texts)

    def backends(self, name: str, job: Callable[..., float], argument: object) -> None:
        for backend in (ONNX, TORCH):
            self.results.figures[Key(name, 0, backend)] = Figure(run_job(job, self._work, backend, argument)[0])

    def _time(self, system: str, size: int, job: Callable[..., Any], *arguments: object) -> None:
        times, done = run_job(job, self._work, *arguments)
        for name, seconds in times.items():
            self.results.add_times(Key(name, size, system), seconds, done.peak_mb)

    def _in_rounds(self, commands: dict[Key, Callable[[str], Finished]]) -> None:
        """Time processes in turns, so that a busy spell slows all of them alike. The first round warms the caches."""
        rounds = [[run(query) for run in commands.values()] for query in self._text.queries(1 + self._plan.rounds)]
        for key, runs in zip(commands, zip(*rounds[1:], strict=True), strict=True):
            self.results.add_times(key, [run.seconds for run in runs], max(run.peak_mb for run in runs))

    def _keep(self, system: str, size: int, version: str, build: Callable[[], dict[str, float]]) -> None:
        """Build unless an earlier run has. The record is written last, so a build that was cut short starts afresh."""
        record, stamp = folder_of(self._work, system, size) / "build.json", f"{self._stamp} {version}"
        if record.exists() and json.loads(record.read_bytes()).get("stamp") == stamp:
            self.results.notes.append(f"An earlier run built and measured {system}'s index at {size:,}.")
        else:
            self._say(f"building {system}'s index at {size:,} chunks")
            shutil.rmtree(record.parent, ignore_errors=True)
            record.parent.mkdir()
            record.write_text(json.dumps({"stamp": stamp, "figures": build()}), "utf-8")
        for name, value in json.loads(record.read_bytes())["figures"].items():
            self.results.figures[Key(name, size, system)] = Figure(value)

    def _recall(self, size: int, verb: str, *arguments: str) -> Finished:
        return execute([program(), verb, "--json", *arguments], folder_of(self._work, RECALL, size))

    def _search(self, size: int, mode: str, query: str) -> Finished:
        done = self._recall(size, "search", "--mode", mode, "--", query)
        jobs.check_search(json.loads(done.stdout), mode)
        return done

    def _hook(self, size: int, query: str) -> Finished:
        """Send a prompt. A conversation is told nothing twice, so each opens a new one."""
        folder = folder_of(self._work, RECALL, size)
        event = {"hook_event_name": "UserPromptSubmit", "session_id": str(uuid.uuid4()), "prompt": query}
        command = [program(), "hook", "--deadline", _HOOK_DEADLINE_SECONDS]
        done = execute(command, folder, json.dumps(event | {"cwd": str(folder)}))
        if done.stderr.strip():  # A hook exits with 0 whatever happens.
            raise BenchError(f"the hook failed ({done.stderr.strip()[:300]})")
        return done

    def _restore(self, size: int) -> None:
        layout = Layout.at(folder_of(self._work, RECALL, size) / ".recall")
        for folder in (layout.memories, layout.private):
            shutil.rmtree(folder, ignore_errors=True)
        self._recall(size, "index")


def _megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / MEGABYTE
