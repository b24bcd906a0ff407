"""The tables of an evaluation, as plain cells and as TREC files."""

import re
import string
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from eval.scoring.metrics import ABSTAINED, ALPHA, Interval, difference, recall_at
from eval.scoring.results import Evaluation, Run
from recall.interfaces.cli.output import one_line

_MARKDOWN_SYNTAX = re.compile(r"[\\|<\[`*&]")

# The formats split on white space, so that is percent-encoded, and therefore the percent sign too.
_UNCHANGED = string.punctuation.replace("%", "")


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def tables(evaluation: Evaluation) -> Iterator[Table]:
    runs = evaluation.whole_runs
    yield _overall(runs)
    if runs[0].categories:
        yield _by_category(runs)
    if ablations := [run for run in evaluation.runs if run.without]:
        yield _ablation(next(run for run in runs if run.system == ablations[0].system), ablations)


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


def _ablation(whole: Run, ablations: list[Run]) -> Table:
    def change(run: Run, metric: str) -> str:
        result = difference(whole.values(metric), run.values(metric))
        return f"{result.change.mean:+.3f}" + (" †" if result.p <= ALPHA else "")

    metrics = [metric for metric in whole.overall if metric != ABSTAINED]
    rows = [[str(run.without), *(change(run, metric) for metric in metrics)] for run in ablations]
    title = f"Change in {whole.name} with one signal off; † marks p ≤ {ALPHA} in a paired test"
    return Table(title, ["without", *metrics], rows)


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
        yield f"{dataset.name}.{quote(run.name, safe='')}.run", "".join(_run_lines(run))


def _run_lines(run: Run) -> Iterator[str]:
    for query, hits in run.rankings.items():
        for rank, hit in enumerate(hits, 1):
            yield f"{_field(query)} Q0 {_field(hit)} {rank} {len(hits) + 1 - rank} {_field(run.name)}\n"


def _field(name: str) -> str:
    return quote(name, safe=_UNCHANGED)
