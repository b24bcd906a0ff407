"""The verbs of `recall-eval`. Each reads its options, calls the module that measures, and prints the result."""

import json
from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from platformdirs import user_cache_path
from rich.console import Console
from rich.text import Text

import eval.gate
import eval.prompts
import eval.qa
import eval.redaction
from eval import require_extra, truth
from eval.bench.apps import apps
from eval.bench.suite import bench
from eval.compare import SavedResults, compare_results, describe
from eval.corpus import CachedEmbedder
from eval.datasets import UNANSWERABLE, DataError, download, load_dataset, manifest, try_writing, write_text
from eval.known_items import USUAL_COUNT, known_items
from eval.report import print_shares, save, shares_of, tables, to_markdown
from eval.runner import RESULTS_FILE, Plan, evaluate, to_json
from eval.systems import SYSTEMS
from indexer.embedding import DEFAULT_MODEL, NO_MODEL
from indexer.errors import UsageError
from indexer.text.plain import plain
from recall import results
from recall.interfaces.cli import command
from recall.interfaces.cli.command import JsonOption
from recall.interfaces.cli.output import inform, print_json, warn
from recall.results import counted
from recall.search.rank import using_weights

_MODEL = "A hub name, a folder, or none for keywords alone."
_WEIGHTS = "Score each set with the weights that `fit --left-out DIR` made without it."
ModelOption = Annotated[str | None, typer.Option(envvar="RECALL_MODEL", metavar="NAME", help=_MODEL)]
WeightsOption = Annotated[Path | None, typer.Option(metavar="DIR", help=_WEIGHTS)]
_share = partial(typer.Option, min=0.001, max=0.999)

app = typer.Typer(
    help="Measure Recall, on public data or on your own memories.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"]},
)


@app.command()
def prompts(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="FOLDER", help="A prompt set, a folder of them, or a .jsonl file for your own store."),
    ],
    model: ModelOption = None,
    budget: Annotated[int, typer.Option(min=1, metavar="TOKENS", help="Of each pack.")] = 1000,
    misses: Annotated[int, typer.Option(min=0, metavar="N", help="How many of the worst misses to show.")] = 10,
    store: Annotated[Path | None, typer.Option(metavar="DIR", help="The store for a .jsonl file.")] = None,
    cues: Annotated[bool, typer.Option(help="Add the notes with their `when` cues.")] = True,
    weights: WeightsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure how often an agent is told the answer, and how often it is told something for nothing."""
    require_extra()
    verdicts = {}
    for each in eval.prompts.load_prompt_sets(folders):
        with _weights_of(each.name, weights):
            verdicts[each.name] = eval.prompts.measure(each, model, budget, store, cues=cues)
    summary = eval.prompts.summarise(verdicts, misses)
    print_json(summary) if as_json else print(*map(to_markdown, eval.prompts.tables(summary)), sep="\n")


@app.command()
def run(
    datasets: Annotated[
        list[Path] | None,
        typer.Argument(metavar="DATASET", help="A BEIR folder, a LoCoMo or LongMemEval file, or golden queries."),
    ] = None,
    known: Annotated[
        int | None,
        typer.Option("--known-items", min=1, metavar="N", help="Make N questions from your store, or each DATASET's."),
    ] = None,
    system: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"One of {', '.join(SYSTEMS)}; repeat for several.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Measure every system.")] = False,
    ablate: Annotated[bool, typer.Option("--ablate", help="Also switch each signal off in turn.")] = False,
    k: Annotated[int, typer.Option("-k", min=1, metavar="N", help="The cutoff for recall, nDCG and hit rate.")] = 10,
    depth: Annotated[int, typer.Option(min=1, metavar="N", help="How many hits each search returns.")] = 100,
    scope: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this scope; repeat for several.")
    ] = None,
    model: ModelOption = None,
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
    systems = SYSTEMS if every else tuple(dict.fromkeys(system or ["hybrid"]))
    plan = Plan(systems=systems, ablate=ablate, k=k, depth=depth, model=model, store=store)
    loaded = [load_dataset(path) for path in datasets or ()]
    if len({dataset.name for dataset in loaded}) < len(loaded):
        raise UsageError("two data sets have the same name; rename one, or run them apart")
    loaded = [dataset.only(scope) for dataset in loaded] if scope else loaded
    if known or not loaded:
        count = known or USUAL_COUNT
        loaded += [known_items(count, store, each) for each in loaded] or [known_items(count, store)]
    # A run can take an hour, so a mistyped destination should fail before it.
    try_writing(out and out / RESULTS_FILE, report)

    evaluations = []
    for dataset in loaded:
        with Console(stderr=True).status("") as status, _weights_of(dataset.name, weights):
            evaluations.append(evaluation := evaluate(dataset, plan, lambda step: status.update(Text(step))))
        if unknown := evaluation.unknown_ids:
            lacking = counted(len(unknown), "labelled id")
            warn(f"{dataset.name}: the store lacks {lacking}, such as {unknown[0]!r}; correct the labels")
        # After each set and before printing, so that a later failure or a closed pipe loses nothing.
        save(evaluations, plan, out, report)
        if not as_json:
            shown = (to_markdown(each._replace(title=f"{dataset.name}: {each.title}")) for each in tables(evaluation))
            print(*shown, *filter(None, [dataset.caveat]), sep="\n", flush=True)
    if as_json:
        print_json(to_json(evaluations, k, depth))


@app.command()
def qa(
    dataset: Annotated[Path, typer.Argument(help="LoCoMo or LongMemEval, as `fetch` saves them.")],
    questions: Annotated[int, typer.Option(min=0, help="How many that have an answer.")] = 100,
    unanswerable: Annotated[int, typer.Option(min=0, help="How many that have none.")] = 40,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure the answers of `recall ask`, with your language model."""
    outcomes = list(eval.qa.measure(dataset, questions, unanswerable, model))
    for fault, count in Counter(each.degraded for each in outcomes if each.degraded).items():
        inform(f"for {count} of the questions, {fault}")
    answerable = [("answerable", each.correct) for each in outcomes if each.category != UNANSWERABLE]
    shares = shares_of(answerable + sorted((each.category, each.correct) for each in outcomes))
    print_json({"outcomes": outcomes}) if as_json else print_shares({"correct": shares})


@app.command()
def compare(
    a: Annotated[Path, typer.Argument(help="The earlier results: a folder from --out, or the JSON.")],
    b: Annotated[Path, typer.Argument(help="The results to hold to them.")],
    metric: Annotated[str, typer.Option(metavar="NAME", help="Such as recall@10 or mrr. Default: nDCG.")] = "",
    system: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this system. Given twice: A's, then B's.")
    ] = None,
    alpha: Annotated[float, typer.Option(min=0, max=1, metavar="P", help="The significance level.")] = 0.05,
    tolerance: Annotated[float, typer.Option(min=0, metavar="X", help="A drop in the mean that is allowed.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Compare two runs; exit with 1 if B is significantly worse."""
    require_extra()
    if system and len(system) > 2:
        raise UsageError("--system is given more than twice; name one for A and one for B")
    comparisons = compare_results(SavedResults(a), SavedResults(b), metric, system or (), alpha, tolerance)
    failed = any(each["regression"] for each in comparisons)
    if as_json:
        print_json({"regression": failed, "comparisons": comparisons})
    else:
        print(*("\n".join(describe(each)) for each in comparisons), sep="\n\n")
    if failed:
        raise typer.Exit(1)


@app.command()
def fit(
    paths: Annotated[list[Path], typer.Argument(metavar="SET", help="Prompt sets, folders of them, and data sets.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the weights.")],
    left_out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also fit without each set in turn, into DIR/NAME.json.")
    ] = None,
    noise: Annotated[float, _share(help="The share of silent prompts that may bring a pack.")] = 0.08,
    foreign: Annotated[float, _share(help="The share of questions on another subject that may.")] = 0.17,
    rules: Annotated[float, _share(help="The share of silent prompts that may bring a rule.")] = 0.035,
    passed: Annotated[float, _share(help="The share of true answers that a later memory may pass.")] = 0.25,
    queries: Annotated[int, typer.Option(min=1, metavar="N", help="How many of each data set's queries.")] = 600,
) -> None:
    """Fit the relevance model, with the default embedding model."""
    require_extra()
    from eval.fitting import MODES, Tolerance, collect, fit_mode

    try_writing(out, left_out and left_out / out.name)
    trials, tolerance = [], Tolerance(noise, foreign, rules, passed)
    for name, more in collect(paths, queries):
        inform(f"{name}: {counted(len(more) // len(MODES), 'question')}")
        trials += more
    weights = {mode: fit_mode(trials, mode, tolerance) for mode in MODES}
    _write_json(out, weights)
    if left_out:
        for name in sorted({name for trial in trials for name in trial.sets}):
            inform(f"Fitting without {name}")
            others = [trial for trial in trials if name not in trial.sets]
            _write_json(left_out / f"{name}.json", {it: fit_mode(others, it, tolerance, weights[it]) for it in MODES})


@app.command()
def fetch(
    names: Annotated[list[str] | None, typer.Argument(metavar="NAME", help="Leave out to list the sets.")] = None,
    to: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: your cache folder.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Download public data sets, verify them and print their paths."""
    sets = manifest()
    if unknown := [name for name in names or () if name not in sets]:
        raise UsageError(f"no public set is called {unknown[0]!r}; choose from {', '.join(sets)}")
    listed = []
    for entry in (sets[name] for name in names or sets):
        path = download(entry, to or user_cache_path("recall") / "datasets") if names else None
        if as_json:
            listed.append(asdict(entry) | ({"path": str(path)} if path else {}))
        elif path:
            inform(f"{entry.name} is from {entry.origin}, and its licence is {entry.licence}")
            print(path)
        else:
            print(f"{entry.name}{'' if entry.url else ' (no download)'}")
            print(f"  {entry.about}\n  {entry.origin}, {entry.licence}")
    if as_json:
        print_json({"datasets": listed})


@app.command()
def gate(
    datasets: Annotated[list[Path], typer.Argument(help="Data sets. The questions of each are off-topic to the rest.")],
    queries: Annotated[int, typer.Option(min=1, help="How many own and foreign questions each set gets.")] = 300,
    size: Annotated[int | None, typer.Option(min=1, help="Use stores of this many documents.")] = None,
    seed: Annotated[int, typer.Option(help="Chooses the questions.")] = 0,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure how well Recall knows when to say nothing."""
    rows = eval.gate.measure([load_dataset(path) for path in datasets], queries, size, model, seed)
    print_json(rows) if as_json else eval.gate.print_rows(rows)


@app.command()
def updates(
    files: Annotated[list[Path], typer.Argument(exists=True, dir_okay=False, help="Sets (.json) or pairs (.jsonl).")],
    model: ModelOption = None,
) -> None:
    """Measure how changed facts are told, and how well duplicates and contradictions are found."""
    require_extra()
    embedder = NO_MODEL if model == NO_MODEL else CachedEmbedder(model or DEFAULT_MODEL, queries=True)
    measures = {path: truth.alike_pairs if path.suffix == ".jsonl" else truth.changed_facts for path in files}
    print_shares({path.stem: of(path.resolve(), embedder) for path, of in measures.items()})


@app.command()
def stale(
    repository: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="A git repository of Python code.")],
    written: Annotated[str, typer.Argument(help="The commit at which the memories are written.")],
    asked: Annotated[list[str], typer.Argument(help="Each commit at which they are checked.")],
    memories: Annotated[int, typer.Option(min=1, help="How many to write.")] = 300,
) -> None:
    """Measure how many memories are marked once the file or symbol that they name is gone, and how many others."""
    require_extra()
    print_shares({commit: truth.stale_marks(repository.resolve(), written, commit, memories) for commit in asked})


@app.command()
def redaction(
    notes: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Real notes, for false alarms.")] = None,
    seed: Annotated[int, typer.Option(help="Chooses the made-up secrets.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Measure what redaction catches, and what it masks wrongly."""
    report = eval.redaction.measure(notes, seed)
    print_json(report) if as_json else print(*map(plain, eval.redaction.lines(report)), sep="\n")


app.command()(bench)
app.command()(apps)


def main() -> None:
    command.run(app)


def _weights_of(name: str, folder: Path | None) -> AbstractContextManager[None]:
    if folder is None:
        return nullcontext()
    if not (path := folder / f"{name}.json").is_file():
        raise DataError(f"there is no {path}; give {name} to `recall-eval fit --left-out {folder}`")
    return using_weights(path.resolve())


def _write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(results.to_json(value), indent=1) + "\n")
