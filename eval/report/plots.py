"""The report's plots, as SVG."""

import io
from collections.abc import Iterator

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eval.scoring.metrics import ndcg_at, recall_curve
from eval.scoring.results import Evaluation, Run
from eval.scoring.statistics import Interval, difference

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
