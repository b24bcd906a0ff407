"""`recall-eval run`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eval.cli.options import WeightsOption, require_extra, weights_of
from eval.data.model import DataError
from eval.systems.catalogue import SystemName
from indexer.errors import UsageError
from recall.interfaces.cli.options import JsonOption
from recall.interfaces.cli.output import counted, print_json, warn

if TYPE_CHECKING:
    from eval.data.model import Dataset
    from eval.runner import Plan
    from eval.scoring.results import Evaluation


def run(
    datasets: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="DATASET",
            help="A BEIR folder, a LoCoMo or LongMemEval file, or golden queries in YAML or JSON Lines.",
        ),
    ] = None,
    known: Annotated[
        int | None,
        typer.Option(
            "--known-items", min=1, metavar="N", help="Make N questions from your store, or from each DATASET's."
        ),
    ] = None,
    system: Annotated[
        list[SystemName] | None,
        typer.Option(metavar="NAME", help=f"One of {', '.join(SystemName)}; repeat for several."),
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Measure every system.")] = False,
    ablate: Annotated[bool, typer.Option("--ablate", help="Also switch each signal off in turn.")] = False,
    k: Annotated[int, typer.Option("-k", min=1, metavar="N", help="The cutoff for recall, nDCG and hit rate.")] = 10,
    depth: Annotated[int, typer.Option(min=1, metavar="N", help="How many hits each search returns.")] = 100,
    scope: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this scope; repeat for several.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(envvar="RECALL_MODEL", metavar="NAME", help="A hub name or a folder.")
    ] = None,
    store: Annotated[Path | None, typer.Option(metavar="DIR", help="The store that golden queries search.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A folder for results.json and TREC files.")] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An HTML file for plots and the worst misses.")
    ] = None,
    weights: WeightsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure retrieval on data sets, or on your own store. Without a DATASET, it makes its own questions."""
    require_extra()
    from eval.runner import Plan
    from eval.scoring.results import RESULTS_FILE, to_json

    systems = tuple(SystemName if every else dict.fromkeys(system or [SystemName.HYBRID]))
    plan = Plan(systems=systems, ablate=ablate, k=k, depth=depth, model=model, store=store)
    loaded = _load(datasets or [], scope)
    if known or not loaded:
        from eval.known_items import USUAL_COUNT, known_items

        count = known or USUAL_COUNT
        loaded += [known_items(count, store, each) for each in loaded] or [known_items(count, store)]
    # A run can take an hour, so a mistyped destination should fail before it.
    for destination in filter(None, [out and out / RESULTS_FILE, report]):
        _prepare(destination)

    evaluations = []
    for evaluation in _evaluate(loaded, plan, weights):
        evaluations.append(evaluation)
        # After each set and before printing, so that a later failure or a closed pipe loses nothing.
        _save(evaluations, plan, out, report)
        if not as_json:
            _print_tables(evaluation)
    if as_json:
        print_json(to_json(evaluations, k, depth))


def _load(paths: Sequence[Path], scopes: Sequence[str] | None) -> list[Dataset]:
    from eval.data.formats import load_dataset

    datasets = [load_dataset(path) for path in paths]
    if len({dataset.name for dataset in datasets}) < len(datasets):
        raise UsageError("two data sets have the same name; rename one, or run them apart")
    return [dataset.only(scopes) for dataset in datasets] if scopes else datasets


def _evaluate(datasets: Sequence[Dataset], plan: Plan, weights: Path | None) -> Iterator[Evaluation]:
    from rich.console import Console
    from rich.text import Text

    from eval.runner import evaluate

    console = Console(stderr=True)
    for dataset in datasets:
        with console.status("") as status, weights_of(dataset.name, weights):
            evaluation = evaluate(dataset, plan, lambda step: status.update(Text(step)))
        if unknown := evaluation.unknown_ids:
            lacking = counted(len(unknown), "labelled id")
            warn(f"{dataset.name}: the store lacks {lacking}, such as {unknown[0]!r}; correct the labels")
        yield evaluation


def _save(evaluations: Sequence[Evaluation], plan: Plan, out: Path | None, report: Path | None) -> None:
    from eval.report.tables import trec_files
    from eval.scoring.results import RESULTS_FILE, to_json

    if out:
        _write(out / RESULTS_FILE, json.dumps(to_json(evaluations, plan.k, plan.depth)) + "\n")
        for name, content in trec_files(evaluations[-1]):
            _write(out / name, content)
    if report:
        from eval.report.page import render

        _write(report, render(evaluations, plan.depth))


def _print_tables(evaluation: Evaluation) -> None:
    from eval.report.tables import tables, to_markdown

    for table in tables(evaluation):
        print(to_markdown(table._replace(title=f"{evaluation.dataset.name}: {table.title}")), flush=True)
    if evaluation.dataset.caveat:
        print(evaluation.dataset.caveat, flush=True)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(f"cannot write {path} ({error.strerror}); choose another place") from error


def _prepare(path: Path) -> None:
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        existed = path.exists()
        path.open("ab").close()
        if not existed:
            path.unlink()


def _write(path: Path, content: str) -> None:
    with _writing(path):
        path.write_text(content, encoding="utf-8", errors="replace")
