"""`recall-eval bench`, from top to bottom. The work folder keeps what was built, so that a second run only times it."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from eval import require_extra
from eval.bench import PARTS, SIZES, TEXT, Part, Plan, jobs, report
from eval.bench.corpus import Text
from eval.bench.peers import Mempalace
from eval.bench.processes import BenchError, describe_machine, run_job
from eval.bench.report import LANCEDB, MEMPALACE, ONNX, RECALL, TORCH, Figure, Figures, Key, Results
from eval.datasets import load_dataset, try_writing, write_text
from indexer.catalog.database import VERSION
from indexer.embedding import DEFAULT_MODEL, load_embedder
from indexer.errors import UsageError
from indexer.memory import digest
from indexer.readers import READERS_VERSION
from indexer.redaction import Redactor
from recall.arguments import choice
from recall.interfaces.cli.command import JsonOption
from recall.interfaces.cli.output import inform, print_json

_MARKER = ".recall-bench"
# Fewer chunks cannot fill a top ten.
_MIN_SIZE = 10
# rank-bm25 scores every chunk in Python and keeps a dictionary for each: a million take gigabytes, and seconds a query.
_TEXTBOOK_MAX_SIZE = 100_000
# To really index more, or to tune LanceDB for more, would take many hours.
_BUILDING_MAX_SIZE = 1_000_000
_EMBEDDING_SAMPLE = 300


def bench(
    folders: Annotated[
        list[Path], typer.Argument(metavar="FOLDER", help="Real text: Markdown files, or BEIR corpus.jsonl files.")
    ],
    sizes: Annotated[
        str, typer.Option(metavar="N,N", help="The numbers of chunks, with commas between them.")
    ] = ",".join(map(str, SIZES)),
    work: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the stores here, so that the next run only times them.")
    ] = None,
    mempalace: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Also time mempalace: its command or virtual environment.")
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="PART", help=f"One of {', '.join(PARTS)}; repeat for several.")
    ] = None,
    quality: Annotated[
        Path | None, typer.Option(metavar="DATASET", help="Compare the recall of int8 and float32 on this data set.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="An .svg or .png file for the plot.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the report: JSON if it ends in .json.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Measure speed, memory and disk beside the peers, and hold them to the targets."""
    require_extra()
    # A run can take an hour, so what is mistyped should fail before it.
    if not all(word.strip().isdecimal() and int(word) >= _MIN_SIZE for word in sizes.split(",")):
        raise UsageError(f"--sizes cannot be {sizes!r}; give numbers from {_MIN_SIZE} up, such as 1000,10000")
    for part in only or ():
        choice(part, PARTS, "part")
    if plot and plot.suffix.lower() not in (".svg", ".png"):
        raise UsageError(f"--plot cannot be {plot}; give a file that ends in .svg or .png")
    if quality and not all(scope.documents for scope in load_dataset(quality).scopes):
        raise UsageError(f"{quality} holds no documents of its own; give --quality a BEIR folder")
    try_writing(plot, out)
    with nullcontext(work) if work else tempfile.TemporaryDirectory(prefix="recall-bench-") as folder:
        plan = Plan(
            folders=tuple(each.resolve() for each in folders),
            work=Path(folder).resolve(),
            sizes=tuple(sorted(set(map(int, sizes.split(","))))),
            parts=frozenset(only or PARTS),
            mempalace=mempalace and Mempalace(mempalace).program,
            quality=quality and quality.resolve(),
        )
        results = measure(plan, inform)
    markdown, data = report.as_markdown(results), report.as_json(results)
    if out:
        write_text(out, json.dumps(data, indent=2) + "\n" if out.suffix == ".json" else markdown)
    print_json(data) if as_json else print(markdown, end="")
    if plot:
        report.plot(results, plot)


def measure(plan: Plan, say: Callable[[str], None]) -> Results:
    suite = _Suite(plan, say)
    for size in dict.fromkeys((plan.main_size, *plan.sizes)) if plan.parts - {"growth", "embedding"} else ():
        suite.provide(size)
    for part in (each for each in PARTS if each in plan.parts):
        say(f"measuring: {part}")
        try:
            for job in suite.jobs_of(part):
                suite.results.figures |= run_job(job, plan.work)[0]
        except BenchError as error:  # One that fails does not cost the rest of a long run.
            suite.results.notes.append(f"Some of `{part}` was not measured, as {error}.")
    if plan.quality:
        for backend in (ONNX, TORCH):
            suite.results.figures |= run_job(partial(jobs.recall_at_10, plan.quality, backend), plan.work)[0]
    return suite.results


class _Suite:
    def __init__(self, plan: Plan, say: Callable[[str], None]) -> None:
        self.results, self._plan, self._say = Results(describe_machine(), plan.files), plan, say
        self._text = Text.read(plan.folders, plan.files)
        plan.work.mkdir(parents=True, exist_ok=True)
        if not (plan.work / _MARKER).exists() and any(plan.work.iterdir()):  # Outdated stores in it get deleted.
            raise UsageError(f"{plan.work} holds other files; give --work a new or empty folder")
        (plan.work / _MARKER).touch()
        self._text.save(plan.work / TEXT)
        # Loading the model downloads it and builds its graph, which no timing should include.
        model = load_embedder(DEFAULT_MODEL, download=True)
        self._stamp = digest(self._text.stamp(), model.fingerprint, str(plan.main_size))
        self._version = f"{VERSION} {READERS_VERSION} {Redactor().stamp}"
        self.results.notes.append(
            f"The text is {len(self._text.sentences):,} real sentences. {DEFAULT_MODEL} embeds {plan.main_size:,} "
            "chunks, and beyond those perturbed copies of their vectors stand in, for the peers too."
        )

    def provide(self, size: int) -> None:
        """Have Recall's store of this size ready. The main one is really indexed, and the others are filled."""
        plan, folder = self._plan, self._plan.folder(size)
        if size == plan.main_size and not plan.recording.exists():
            shutil.rmtree(folder, ignore_errors=True)
        self._keep(RECALL, size, self._version, jobs.build_indexed if size == plan.main_size else jobs.build_filled)
        jobs.restore(folder)

    def jobs_of(self, part: Part) -> Iterator[Callable[[], Figures]]:
        """Yield a part's jobs, each once its peer is built. They are given their queries, and so hold no other text."""
        plan, text, turns = self._plan, self._text, jobs.WARM_UPS + self._plan.queries
        match part:
            case "index":
                for size in (each for each in plan.sizes if plan.main_size < each <= _BUILDING_MAX_SIZE):
                    self._keep(RECALL, size, self._version, jobs.build_indexed, "indexing")
            case "commands":
                if plan.mempalace:
                    version = (peer := Mempalace(plan.mempalace)).version(plan.work)
                    self._keep(MEMPALACE, plan.main_size, version, partial(jobs.build_mempalace, peer))
                    self.results.machine["software"] += f", {version}"
                yield partial(jobs.commands, plan, text.queries(1 + plan.rounds))
            case "warm":
                for size in plan.sizes:
                    yield partial(jobs.warm_searches, plan, size, text.queries(7 * turns), text.long_queries(turns))
            case "peers":
                for size in plan.sizes:
                    if size <= _BUILDING_MAX_SIZE:
                        self._keep(LANCEDB, size, "", partial(jobs.build_lancedb, text.queries(3 * turns)[::3]))
                        settings = (plan.folder(size, LANCEDB) / "settings.json").read_text()
                        self.results.notes.append(f"LanceDB's best settings at {size:,}: {settings}.")
                    yield partial(jobs.beside_lancedb, plan, size, text.queries(3 * turns))
            case "textbook":
                for size in (each for each in plan.sizes if each <= _TEXTBOOK_MAX_SIZE):
                    yield partial(jobs.textbook_searches, plan, size, text.queries(turns))
            case "shared":
                yield partial(jobs.clone, plan)
            case "driver":
                yield partial(jobs.driver, plan, min(max(plan.sizes), 10 * plan.files))
            case "growth":
                yield from (partial(jobs.writes, plan, times * plan.log_lines) for times in (1, 10))
            case "embedding":
                texts = [piece.text for piece in text.pieces(_EMBEDDING_SAMPLE)]
                yield from (partial(jobs.embedding_rate, texts, backend) for backend in (ONNX, TORCH))

    def _keep(self, system: str, size: int, version: str, build: Callable[..., jobs.Built], name: str = "") -> None:
        """Build unless an earlier run has. The record is written last, so a build that was cut short starts afresh."""
        folder = self._plan.folder(size, name or system)
        record, stamp = folder / "build.json", f"{self._stamp} {version}"
        if record.exists() and json.loads(record.read_bytes()).get("stamp") == stamp:
            self.results.notes.append(f"An earlier run built and measured {folder.name}.")
        else:
            self._say(f"building {folder.name}")
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            figures, _ = run_job(partial(build, self._plan, size, folder), self._plan.work)
            record.write_text(json.dumps({"stamp": stamp, "figures": figures}), "utf-8")
        for measure, value in json.loads(record.read_bytes())["figures"].items():
            self.results.figures[Key(measure, size, system)] = Figure(value)
