"""Shows an evaluation: as tables, as TREC files, and as one self-contained HTML page with plots."""

from __future__ import annotations

import base64
import io
import json
import re
import string
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

from eval.datasets import write_text
from eval.metrics import ABSTAINED, ALPHA, Interval, ndcg_at, recall_at, recall_curve
from eval.runner import RESULTS_FILE, Evaluation, Plan, Run, to_json
from indexer.redaction import Redactor
from recall.interfaces.cli.output import one_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKDOWN_SYNTAX = re.compile(r"[\\|<\[`*&]")

# The formats split on white space, so that is percent-encoded, and therefore the percent sign too.
_field = partial(quote, safe=string.punctuation.replace("%", ""))

_CUTOFFS = (1, 2, 3, 5, 10, 20, 50, 100)
_INCHES = (5.4, 3.3)
PLOT_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "recall",  # The same results then give the same bytes.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
}

# As much as someone will read.
_CHARACTERS = 320
# A data set's raw documents, and any query, may hold secrets.
_REDACTOR = Redactor()


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


Shares = dict[str, tuple[int, int]]
"""How many of how many, by the name of a measure."""


def shares_of(observations: Iterable[tuple[str, int]]) -> Shares:
    """Return the sum and the number of each measure's observations."""
    shares: Shares = {}
    for measure, value in observations:
        count, of = shares.get(measure, (0, 0))
        shares[measure] = count + value, of + 1
    return shares


def print_shares(columns: Mapping[str, Shares], title: str = "Results") -> None:
    """Print a row for each measure. Several columns are followed by their sum."""
    rows = []
    for measure in dict.fromkeys(measure for each in columns.values() for measure in each):
        shares = [each.get(measure, (0, 0)) for each in columns.values()]
        shares += [(sum(count for count, _ in shares), sum(of for _, of in shares))] * (len(columns) > 1)
        rows.append([measure, *(f"{count / of:.3f} ({count}/{of})" if of else "" for count, of in shares)])
    print(to_markdown(Table(title, ["measure", *columns, *["all"] * (len(columns) > 1)], rows)))


def save(evaluations: Sequence[Evaluation], plan: Plan, out: Path | None, page: Path | None) -> None:
    """Write the results so far, and the TREC files of the last of them."""
    if out:
        write_text(out / RESULTS_FILE, json.dumps(to_json(evaluations, plan.k, plan.depth)) + "\n")
        for name, content in trec_files(evaluations[-1]):
            write_text(out / name, content)
    if page:
        write_text(page, render(evaluations, plan.depth))


def tables(evaluation: Evaluation) -> Iterator[Table]:
    runs = evaluation.whole_runs
    yield _overall(runs)
    if runs[0].categories:
        yield _by_category(runs)
    if evaluation.runs[-1].without:
        yield _ablation(evaluation)


def clipped(text: str, width: int) -> str:
    """The start of someone's text, safe for a terminal."""
    line = one_line(text)
    return line if len(line) <= width else line[: width - 1] + "…"


def to_markdown(table: Table) -> str:
    """Padded, so that it reads as well in a terminal as in a document."""
    cells = [[_escape(cell) for cell in row] for row in [table.header, *table.rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = ("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)
    return f"{_escape(table.title)}\n\n" + "\n".join(lines) + "\n"


def _escape(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", one_line(text))


def _overall(runs: list[Run]) -> Table:
    rows = [
        [run.name, *map(_with_margin, run.overall.values()), *(f"{ms:.1f}" for ms in run.latency or ())] for run in runs
    ]
    title = f"{len(runs[0].queries):,} queries; ± is half of the 95% bootstrap interval"
    return Table(title, ["system", *runs[0].overall, "p50 ms", "p95 ms"], rows)


def _by_category(runs: list[Run]) -> Table:
    metric = recall_at(runs[0].k)
    rows = [
        [name, str(summary[metric].queries), *(_with_margin(run.categories[name][metric]) for run in runs)]
        for name, summary in runs[0].categories.items()
        if metric in summary
    ]
    return Table(f"{metric} by category", ["category", "queries", *(run.name for run in runs)], rows)


def _ablation(evaluation: Evaluation) -> Table:
    columns = {metric: evaluation.ablations(metric) for metric in evaluation.runs[0].overall if metric != ABSTAINED}
    rows = {run.without: [run.without] for run in evaluation.runs if run.without}
    for signal, result in (each for column in columns.values() for each in column.items()):
        rows[signal].append(f"{result.change.mean:+.3f}" + " †" * (result.p <= ALPHA))
    title = f"Change in {evaluation.runs[-1].system} with one signal off; † marks p ≤ {ALPHA} in a paired test"
    return Table(title, ["without", *columns], list(rows.values()))


def _with_margin(value: Interval) -> str:
    return f"{value.mean:.3f} ±{(value.high - value.low) / 2:.3f}"


def trec_files(evaluation: Evaluation) -> Iterator[tuple[str, str]]:
    """The name and content of each file."""
    dataset = evaluation.dataset
    judgements = (
        f"{_field(query.id)} 0 {_field(document)} {grade}\n"
        for query in dataset.queries
        for document, grade in query.relevant.items()
    )
    yield f"{dataset.name}.qrels", "".join(judgements)
    for run in evaluation.runs:
        lines = (
            f"{_field(query)} Q0 {_field(hit)} {rank} {len(hits) + 1 - rank} {_field(run.name)}\n"
            for query, hits in run.rankings.items()
            for rank, hit in enumerate(hits, 1)
        )
        yield f"{dataset.name}.{quote(run.name, safe='')}.run", "".join(lines)


def plots(evaluation: Evaluation, depth: int) -> list[tuple[str, str]]:
    """Return the title of each plot, and its SVG in base64."""
    import matplotlib

    runs = evaluation.whole_runs
    if (metric := ndcg_at(runs[0].k)) not in runs[0].overall:
        return []
    with matplotlib.rc_context(PLOT_STYLE):
        charts = [
            _bars(f"{metric} with 95% intervals", {run.name: run.overall[metric] for run in runs}),
            _curves(runs, [cutoff for cutoff in _CUTOFFS if cutoff <= depth]),
        ]
        if changes := {signal: each.change for signal, each in evaluation.ablations(metric).items()}:
            charts.append(_bars(f"Change in {metric} with one signal off", changes, colour="C7"))
        return [(axes.get_title("left"), _svg(axes)) for axes in charts]


def _axes(title: str) -> Axes:
    from matplotlib.figure import Figure

    axes = Figure(figsize=_INCHES, layout="constrained").subplots()
    axes.set_title(title)
    return axes


def _bars(title: str, values: dict[str, Interval], colour: str | None = None) -> Axes:
    axes = _axes(title)
    for row, (name, value) in enumerate(values.items()):
        axes.barh(name, value.mean, height=0.6, color=colour or f"C{row}")
        axes.hlines(row, value.low, value.high, color="black")
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_ylim(max(len(values), 3) - 0.5, -0.5)
    return axes


def _curves(runs: list[Run], cutoffs: list[int]) -> Axes:
    axes = _axes("Recall by number of hits")
    for run in runs:
        axes.plot(cutoffs, recall_curve(run.queries, run.rankings, cutoffs), marker=".", label=run.name)
    axes.set(xscale="log", ylim=(0, 1.02))
    axes.set_xticks(cutoffs, map(str, cutoffs))
    axes.minorticks_off()
    axes.legend(frameon=False, loc="lower right")
    return axes


def _svg(axes: Axes) -> str:
    image = io.BytesIO()
    axes.figure.canvas.print_figure(image, format="svg", metadata={"Date": None})
    return base64.b64encode(image.getvalue()).decode()


def render(evaluations: Sequence[Evaluation], depth: int) -> str:
    """Return the page, which is made with the templates of `recall serve`."""
    from recall.interfaces.page import rendering

    sections = [_section(each, depth) for each in evaluations]
    return rendering.render(
        "report.html", sections=sections, clipped=partial(clipped, width=_CHARACTERS), quoted=_quoted
    )


def _section(evaluation: Evaluation, depth: int) -> dict[str, Any]:
    run = evaluation.runs[0]
    values = run.values(metric := ndcg_at(run.k))
    misses = []
    for scope in evaluation.dataset.scopes:
        for query in (each for each in scope.queries if values.get(each.id, 1) < 1):
            ranks = {name: rank for rank, name in enumerate(run.rankings[query.id], 1)}
            # The answers that were ranked worst are the ones to look at.
            found = [it for it in ranks if it in query.relevant]
            wanted = [it for it in query.relevant if it not in ranks] + found[::-1]
            misses.append((query, wanted, ranks, evaluation.excerpts[scope.name]))
    misses.sort(key=lambda miss: (values[miss[0].id], run.scores[miss[0].id]["mrr"]))
    shown = {"tables": list(tables(evaluation)), "plots": plots(evaluation, depth), "misses": misses}
    return shown | {"dataset": evaluation.dataset, "system": run.name, "metric": metric, "scores": values}


def _quoted(text: str) -> str:
    return clipped(_REDACTOR.text(text), _CHARACTERS)
