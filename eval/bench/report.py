"""The benchmark's figures, held to their targets, as Markdown, JSON and a plot."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eval.report import PLOT_STYLE, Table, to_markdown
from recall.interfaces.cli.output import one_line

RECALL, LANCEDB, TEXTBOOK, MEMPALACE, PYTHON = "Recall", "LanceDB", "textbook", "mempalace", "Python"
ONNX, TORCH = "int8 ONNX", "sentence-transformers"

_MORE_IS_BETTER = ("share of the exact top ten", "chunks a second", "chunks a second committed", "recall@10")
_PANELS = ("search process, ms", "hybrid search, ms", "memory while indexing, MB")


class Key(NamedTuple):
    measure: str
    size: int = 0
    """In chunks, or 0 where no store is involved."""
    system: str = RECALL

    def __str__(self) -> str:
        name = self.measure.removesuffix(", ms")
        return f"{self.system}'s {name}" + (f" at {self.size:,}" if self.size else "")


class Figure(NamedTuple):
    value: float
    """Of several times, the median."""
    p95: float | None = None
    peak_mb: float | None = None


Figures = dict[Key, Figure]


def timed(seconds: Mapping[Key, Sequence[float]], peak_mb: float | None = None) -> Figures:
    figures = {}
    for key, times in seconds.items():
        p50, p95 = (np.percentile(times, (50, 95)) * 1000).tolist()
        figures[key._replace(measure=f"{key.measure}, ms")] = Figure(p50, p95, peak_mb)
    return figures


class Target(NamedTuple):
    name: str
    value: float
    limit: float
    at_least: bool = False

    @property
    def verdict(self) -> str:
        return "met" if (self.value >= self.limit if self.at_least else self.value <= self.limit) else "missed"


@dataclass
class Results:
    machine: dict[str, str]
    files: int
    """The size up to which each chunk is a file. Targets refer to it, and to 10 and 100 times it."""
    figures: Figures = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def sizes(self, measure: str) -> list[int]:
        return sorted({key.size for key in self.figures if key.measure == measure})

    def targets(self) -> list[Target]:
        """Return those whose figures were measured."""
        value = {key: figure.value for key, figure in self.figures.items()} | {None: 1}
        return [
            Target(
                f"{ours} ÷ {other}" if other else str(ours),
                value[ours] / value[other],
                limit,
                ours.measure in _MORE_IS_BETTER,
            )
            for ours, other, limit in _limits(self)
            if ours in value and value.get(other)
        ]


def _limits(results: Results) -> Iterator[tuple[Key, Key | None, float]]:
    """Yield each figure, what it is divided by, and its limit."""
    small, large = results.files, 100 * results.files
    start = Key("import lancedb, ms", 0, PYTHON)
    for verb, of_import, of_peer in (("search", 0.3, 0.33), ("hook", 0.15, 0.2)):
        ours = Key(f"{verb} process, ms", small)
        yield ours, start, of_import
        yield ours, Key("search process, ms", small, MEMPALACE), of_peer
        yield ours._replace(size=large), ours, 1.2
    for verb, limit in (("--help", 0.15), ("keyword search", 0.2), ("add", 0.4), ("sync", 0.5)):
        yield Key(f"{verb} process, ms", small), start, limit
    for size in results.sizes("hybrid search, ms"):
        for measure, limit in (("hybrid search, ms", 0.7), ("keyword search, ms", 1.5)):
            yield Key(measure, size), Key(measure, size, LANCEDB), limit
        yield Key("share of the exact top ten", size), None, 0.98
    for size in results.sizes("warm search, ms"):
        for kind in ("300 words", "narrow filter"):
            yield Key(f"warm search, {kind}, ms", size), Key("warm search, ms", size), 4
        yield Key("warm context, three queries, ms", size), Key("warm context, ms", size), 2.5
        if size > large:
            yield Key("warm search, ms", size), Key("warm search, ms", large), (size / large) ** 0.5
    for measure, limit in (("search process after an appended line, ms", 1.3), ("warm add, ms", 1.5)):
        if sizes := results.sizes(measure):
            yield Key(measure, sizes[-1]), Key(measure, sizes[0]), limit
    yield Key("chunks a second", 0, ONNX), Key("chunks a second", 0, TORCH), 3.5
    yield Key("recall@10", 0, ONNX), Key("recall@10", 0, TORCH), 0.995
    first = Key("first index, s", small)
    yield first, Key("first index's embedding, s", small), 1.15
    yield Key("first index until keywords work, s", small), first, 0.25
    yield Key("first index with a shared table, s", small), first, 0.15
    for size in results.sizes("chunks a second committed"):
        yield Key("chunks a second committed", size), Key("chunks a second read and committed", size), 5
    yield Key("memory while indexing, MB", large), Key("memory while indexing, MB", large // 10), 1.5


def as_json(results: Results) -> dict[str, Any]:
    return {
        "targets": [each._asdict() | {"verdict": each.verdict} for each in results.targets()],
        "figures": [key._asdict() | figure._asdict() for key, figure in results.figures.items()],
        "machine": results.machine,
        "notes": results.notes,
    }


def as_markdown(results: Results) -> str:
    targets = [
        [each.name, _number(each.value), f"{'≥' if each.at_least else '≤'} {_number(each.limit)}", each.verdict]
        for each in results.targets()
    ]
    figures = [
        [key.measure, key.system, *map(_number, (key.size, *figure))] for key, figure in sorted(results.figures.items())
    ]
    tables = (
        Table("Targets; sizes are in chunks, and times are medians", ["Measure", "Measured", "Target", ""], targets),
        Table(
            "Figures; peak memory includes mapped files",
            ["Measure", "System", "Chunks", "Value", "p95", "Peak MB"],
            figures,
        ),
    )
    machine = [f"{name.capitalize()}: {value}." for name, value in results.machine.items()]
    notes = "".join(f"- {one_line(note)}\n" for note in (*machine, *results.notes))
    return "\n".join([*(to_markdown(table) for table in tables if table.rows), notes])


def plot(results: Results, path: Path) -> None:
    import matplotlib.figure

    with matplotlib.rc_context(PLOT_STYLE):
        drawing = matplotlib.figure.Figure(figsize=(11, 3.4), layout="constrained")
        panels = [measure for measure in _PANELS if results.sizes(measure)]
        for place, measure in enumerate(panels, 1):
            axes, sizes = drawing.add_subplot(1, len(panels), place), results.sizes(measure)
            for colour, system in enumerate((RECALL, LANCEDB, MEMPALACE)):
                if keys := [key for size in sizes if (key := Key(measure, size, system)) in results.figures]:
                    values = [results.figures[key].value for key in keys]
                    axes.plot([key.size for key in keys], values, marker="o", label=system, color=f"C{colour}")
            axes.set(xscale="log", xlabel="chunks", ylim=(0, axes.get_ylim()[1] * 1.1))
            axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
            axes.set_xticks([], minor=True)
            axes.set_title(measure[0].upper() + measure[1:])
            axes.legend(frameon=False)
        drawing.savefig(path, metadata={"Date": None})


def _number(value: float | None) -> str:
    return "–" if not value else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
