"""Times whole processes. They take turns with `import lancedb`, so a busy spell slows all of them alike."""

import json
import shutil
import sys
import sysconfig
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from eval.bench.ours import search_fault
from eval.bench.processes import BenchError, Finished, execute
from eval.bench.results import PYTHON, RECALL, Measure, Timing
from eval.bench.work import store_of
from indexer.store.layout import Layout

# Near its deadline a hook falls back to keywords without a word, which would cap the time that is measured.
_HOOK_DEADLINE_SECONDS = 120


class Command(NamedTuple):
    system: str
    measure: Measure
    size: int
    run: Callable[[str], Finished]
    """Given a query."""
    fault: Callable[[Finished], str | None] = lambda done: None


def interleave(commands: Sequence[Command], work: Path, queries: Sequence[str]) -> list[Timing]:
    """One round for each query. The first only warms the caches. The import's own timing comes first."""
    baseline = Command(PYTHON, Measure.IMPORT, 0, lambda _: execute([sys.executable, "-c", "import lancedb"], work))
    rounds = [[command.run(query) for command in (baseline, *commands)] for query in queries][1:]
    timings = []
    for command, runs in zip((baseline, *commands), zip(*rounds, strict=True), strict=True):
        seconds, peak = [run.seconds for run in runs], max(run.peak_mb for run in runs)
        timings.append(timing := Timing.of(command.system, command.measure, command.size, seconds, peak))
        if faults := list(filter(None, (run.failure or command.fault(run) for run in runs))):
            timing.fault = f"in {len(faults)} of {len(runs)} runs, {faults[0]}"
        timing.import_ms = timings[0].p50_ms
    if timings[0].fault:
        raise BenchError(f"lancedb cannot be imported ({timings[0].fault}); reinstall it with pip")
    return timings


class RecallCommands:
    """The installed command, on one of the benchmark's stores."""

    def __init__(self, work: Path, size: int) -> None:
        self._work, self._size, self._store = work, size, store_of(work, size)

    def searches(self) -> Iterator[Command]:
        yield self._command(Measure.SEARCH, "search", fault=lambda done: _search_fault(done, "hybrid"))
        yield Command(RECALL, Measure.HOOK, self._size, self._hook, _hook_fault)

    def others(self) -> Iterator[Command]:
        yield Command(RECALL, Measure.HELP, 0, lambda _: execute([program(), "--help"], self._work))
        yield self._command(
            Measure.KEYWORD, "search", "--mode", "keyword", fault=lambda done: _search_fault(done, "keyword")
        )
        yield Command(RECALL, Measure.SYNC, self._size, lambda _: self._run("index"), _sync_fault)

    def add(self) -> Command:
        """It leaves a chunk without its vector, so it gets rounds of its own, and `restore` after them."""
        return Command(RECALL, Measure.ADD, self._size, lambda query: self._run("add", "--", f"We noted: {query}"))

    def restore(self) -> None:
        layout = Layout.at(self._store)
        for folder in (layout.memories, layout.private):
            shutil.rmtree(folder, ignore_errors=True)
        if failure := self._run("index").failure:
            raise BenchError(f"{self._store} cannot be brought up to date ({failure}); delete {self._store.parent}")

    def _command(self, measure: Measure, *arguments: str, fault: Callable[[Finished], str | None]) -> Command:
        return Command(RECALL, measure, self._size, lambda query: self._run(*arguments, "--", query), fault)

    def _run(self, verb: str, *arguments: str) -> Finished:
        return execute([program(), verb, "--json", "--store", self._store, *arguments], self._work)

    def _hook(self, query: str) -> Finished:
        # A conversation is told nothing twice, so each prompt opens a new one.
        event = {"hook_event_name": "UserPromptSubmit", "session_id": str(uuid.uuid4()), "prompt": query}
        command = [program(), "hook", "--deadline", _HOOK_DEADLINE_SECONDS]
        return execute(command, self._work, json.dumps(event | {"cwd": str(self._store.parent)}))


def program() -> str:
    return shutil.which("recall", path=sysconfig.get_path("scripts")) or shutil.which("recall") or "recall"


def _search_fault(done: Finished, mode: str) -> str | None:
    return search_fault(json.loads(done.stdout), mode)


def _hook_fault(done: Finished) -> str | None:
    """A hook exits with 0 whatever happens. Its silence is no fault, as that comes after the whole search."""
    return done.stderr.strip()[:300] or None


def _sync_fault(done: Finished) -> str | None:
    report = json.loads(done.stdout)
    changed = any(report[key] for key in ("added", "updated", "removed", "embedded", "pending", "degraded"))
    return "the store was not up to date" if changed else None
