"""One self-contained HTML page with its plots, made with the templates of `recall serve`."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eval.data.model import Query
from eval.report.tables import clipped, tables
from eval.scoring.metrics import Interval, difference, ndcg_at, recall_curve
from eval.scoring.results import Evaluation, Run
from indexer.redaction import Redactor
from recall.interfaces.page import templating

_CUTOFFS = (1, 2, 3, 5, 10, 20, 50, 100)
_INCHES = (5.4, 3.3)
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "recall",  # The same results then give the same bytes.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
}

# As much as someone will read.
_MISSES = 15
_HITS = 3
_CHARACTERS = 320
# A data set's raw documents, and any query, may hold secrets.
_REDACTOR = Redactor()


def plots(evaluation: Evaluation, depth: int) -> Iterator[tuple[str, bytes]]:
    """The title and image of each plot."""
    runs = evaluation.whole_runs
    metric = ndcg_at(runs[0].k)
    if metric not in runs[0].overall:
        return
    whole = {run.system: run.values(metric) for run in runs}
    changes = {
        run.without: difference(whole[run.system], run.values(metric)).change for run in evaluation.runs if run.without
    }
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        charts = [
            _bars(f"{metric} with 95% intervals", {run.name: run.overall[metric] for run in runs}),
            _curves(runs, [cutoff for cutoff in _CUTOFFS if cutoff <= depth]),
        ]
        if changes:
            charts.append(_bars(f"Change in {metric} with one signal off", changes, colour="C7"))
        images = [(axes.get_title("left"), _svg(axes)) for axes in charts]
    yield from images


def _axes(title: str) -> Axes:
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


def _svg(axes: Axes) -> bytes:
    image = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(image, format="svg", metadata={"Date": None})
    return image.getvalue()


def render(evaluations: Sequence[Evaluation], depth: int) -> str:
    return templating.render("report.html", sections=[_section(each, depth) for each in evaluations])


def _section(evaluation: Evaluation, depth: int) -> dict[str, Any]:
    run = evaluation.runs[0]
    metric = ndcg_at(run.k)
    values = run.values(metric)
    missed = [
        (query, evaluation.excerpts[scope.name])
        for scope in evaluation.dataset.scopes
        for query in scope.queries
        if values.get(query.id, 1) < 1
    ]
    missed.sort(key=lambda miss: (values[miss[0].id], run.scores[miss[0].id]["mrr"]))
    return {
        "name": evaluation.dataset.name,
        "caveat": evaluation.dataset.caveat,
        "tables": list(tables(evaluation)),
        "plots": [(title, base64.b64encode(svg).decode()) for title, svg in plots(evaluation, depth)],
        "system": run.name,
        "queries": len(values),
        "missed": len(missed),
        "misses": [
            _miss(query, run.rankings[query.id], excerpts, f"{metric} {values[query.id]:.2f}")
            for query, excerpts in missed[:_MISSES]
        ],
    }


def _miss(query: Query, ranking: Sequence[str], excerpts: Mapping[str, str], score: str) -> dict[str, Any]:
    def document(name: str) -> dict[str, Any]:
        return {
            "id": clipped(name, _CHARACTERS),
            "rank": ranking.index(name) + 1 if name in ranking else None,
            "text": _quoted(excerpts.get(name, "(not in the store)")),
            "is_relevant": name in query.relevant,
        }

    # The answers that were ranked worst are the ones to look at.
    wanted = sorted(query.relevant, key=lambda name: -ranking.index(name) if name in ranking else -len(ranking))
    return {
        "query": _quoted(query.text),
        "verdict": _quoted(
            " · ".join(filter(None, [score, query.category, "" if query.id == query.text else query.id]))
        ),
        "wanted": list(map(document, wanted[:_HITS])),
        "returned": list(map(document, ranking[:_HITS])),
    }


def _quoted(text: str) -> str:
    return clipped(_REDACTOR.text(text), _CHARACTERS)
