"""`recall-eval bench` and `recall-eval apps`."""

import json
import os
import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from eval.bench import SIZES, Part, Plan
from eval.cli import require_extra
from indexer.errors import RecallError, UsageError
from recall.interfaces.cli.command import JsonOption
from recall.interfaces.cli.output import inform, print_json

# Fewer chunks cannot fill a top ten.
_MIN_SIZE = 10
# Each copy is a link to the first one's files, and ext4 allows a file 65,000 of those.
_MOST_NAMESPACES = 60_000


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
        list[Part] | None, typer.Option(metavar="PART", help=f"One of {', '.join(Part)}; repeat for several.")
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
    _require_unix()
    from eval.bench import report
    from eval.bench.peers import Mempalace
    from eval.bench.suite import measure

    # A run can take half an hour, so what is mistyped should fail before it.
    _check_destinations(plot, out)
    with nullcontext(work) if work else tempfile.TemporaryDirectory(prefix="recall-bench-") as folder:
        plan = Plan(
            folders=tuple(each.resolve() for each in folders),
            work=Path(folder).resolve(),
            sizes=_sizes(sizes),
            parts=frozenset(only or Part),
            mempalace=mempalace and Mempalace(mempalace).program,
            quality=quality and _dataset(quality),
        )
        results = measure(plan, inform)
    markdown, data = report.as_markdown(results), report.as_json(results)
    if out:
        out.write_text(json.dumps(data, indent=2) + "\n" if out.suffix == ".json" else markdown, "utf-8")
    if as_json:
        print_json(data)
    else:
        print(markdown, end="")
    if plot:
        report.plot(results, plot)


def apps(
    source: Annotated[Path, typer.Argument(metavar="FILE", help="Turns of conversations, such as a corpus.jsonl.")],
    namespaces: Annotated[
        int, typer.Option(min=0, max=_MOST_NAMESPACES, help="How many to serve; 0 leaves that part out.")
    ] = 10_000,
    each: Annotated[int, typer.Option(min=1, help="The memories in each namespace.")] = 20,
    batch: Annotated[int, typer.Option(min=0, help="The turns for `add_many`; 0 leaves that part out.")] = 2000,
    as_json: JsonOption = False,
) -> None:
    """Measure the cost of a namespace for each user, and of `add_many` against its embedding time."""
    _require_unix()
    from eval.bench.apps import measure_batch, measure_namespaces, read_turns
    from eval.bench.processes import describe_machine
    from indexer.embedding import DEFAULT_MODEL, load_embedder

    figures: dict[str, float] = {}
    with tempfile.TemporaryDirectory(prefix="recall-apps-") as folder:
        work = Path(folder)
        if len(turns := read_turns(source, work)) < max(each, batch):
            raise UsageError(f"{source} has only {len(turns):,} records; lower --batch and --each")
        embedder = load_embedder(DEFAULT_MODEL, download=True)
        if namespaces:
            figures |= measure_namespaces(turns[:each], namespaces, work, embedder)
        if batch:
            figures |= measure_batch(turns[:batch], work, embedder)
    if as_json:
        print_json(describe_machine() | figures)
        return
    for name, value in (describe_machine() | figures).items():
        print(f"{name:<20}{round(value, 2) if isinstance(value, float) else value}")


def _sizes(listed: str) -> tuple[int, ...]:
    words = [word.strip() for word in listed.split(",")]
    if not all(word.isdecimal() and int(word) >= _MIN_SIZE for word in words):
        raise UsageError(f"--sizes cannot be {listed!r}; give numbers from {_MIN_SIZE} up, such as 1000,10000")
    return tuple(sorted(set(map(int, words))))


def _dataset(path: Path) -> Path:
    from eval.datasets import load_dataset

    if not all(scope.documents for scope in load_dataset(path).scopes):
        raise UsageError(f"{path} holds no documents of its own; give --quality a BEIR folder")
    return path.resolve()


def _check_destinations(plot: Path | None, out: Path | None) -> None:
    if plot and plot.suffix.lower() not in (".svg", ".png"):
        raise UsageError(f"--plot cannot be {plot}; give a file that ends in .svg or .png")
    for path in filter(None, (plot, out)):
        if path.is_dir():
            raise UsageError(f"{path} is a folder; name a file")
        path.parent.mkdir(parents=True, exist_ok=True)


def _require_unix() -> None:
    if not hasattr(os, "wait4"):
        raise RecallError("the benchmark cannot measure processes on this system; run it on Linux or macOS")
