"""The results as Markdown, as JSON and as a plot."""

from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

from eval.bench.results import LANCEDB, MEMPALACE, RECALL, TEXTBOOK, Measure, Results
from eval.bench.targets import targets
from eval.report.tables import Table, to_markdown
from recall.interfaces.cli.output import one_line

_NONE = "–"
_SYSTEMS = (RECALL, LANCEDB, TEXTBOOK, MEMPALACE)
_INCHES = (11, 3.4)


def as_json(results: Results) -> dict[str, Any]:
    return {"targets": [asdict(each) | {"verdict": each.verdict} for each in targets(results)]} | asdict(results)


def as_markdown(results: Results) -> str:
    tables = (_targets(results), _timings(results), _builds(results), _backends(results))
    faults = [f"Invalid: {t.system}'s {t.measure} at {t.size:,}: {t.fault}" for t in results.timings if t.fault]
    machine = [f"{name.capitalize()}: {value}." for name, value in results.machine.items()]
    notes = "".join(f"- {one_line(note)}\n" for note in (*faults, *machine, *results.notes))
    return "\n".join([*(to_markdown(table) for table in tables if table.rows), notes])


def _targets(results: Results) -> Table:
    rows = [
        [each.name, _figure(each.value), f"{'≥' if each.at_least else '≤'} {_figure(each.limit)}", each.verdict]
        for each in targets(results)
    ]
    return Table("Targets; sizes are in chunks, and times are medians", ["Measure", "Measured", "Target", ""], rows)


def _timings(results: Results) -> Table:
    rows = []
    for each in sorted(results.timings, key=lambda each: (list(Measure).index(each.measure), each.size)):
        build = results.build(each.size, each.system)
        disk = build.disk_mb if build else None
        figures = (each.size or None, each.runs, each.p50_ms, each.p95_ms, each.peak_mb, disk)
        rows.append([each.measure + " (invalid)" * bool(each.fault), each.system, *map(_figure, figures)])
    header = ["Measure", "System", "Chunks", "Runs", "p50 ms", "p95 ms", "Peak MB", "Disk MB"]
    return Table("Times; peak memory is of the whole process, mapped files included", header, rows)


def _builds(results: Results) -> Table:
    rows = []
    for each in sorted(results.builds, key=lambda each: (_SYSTEMS.index(each.system), each.size)):
        seconds = (each.seconds, each.embedding_seconds, each.keywords_seconds)
        figures = map(_figure, (each.size, *seconds, each.anonymous_mb, each.disk_mb))
        rows.append([each.system, *figures, "an earlier run" if each.kept else "this run"])
    header = ["System", "Chunks", "Whole s", "Embedding s", "Keywords after s", "Peak MB", "Disk MB", "Measured in"]
    return Table("First index; peak memory is without mapped files", header, rows)


def _backends(results: Results) -> Table:
    rates, recalls = results.chunks_per_second, results.recall_at_10
    rows = [
        [name, _figure(rates.get(name)), f"{recalls[name]:.4f}" if name in recalls else _NONE]
        for name in rates | recalls
    ]
    return Table("Embedding on the CPU", ["Backend", "Chunks a second", "Recall@10"], rows)


def _figure(value: float | None) -> str:
    if value is None:
        return _NONE
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def plot(results: Results, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    panels: dict[str, dict[str, list[tuple[int, float]]]] = defaultdict(lambda: defaultdict(list))
    for title, measure in (("Whole search process, p50 ms", Measure.SEARCH), ("Warm search, p50 ms", Measure.WARM)):
        for timing in results.timings:
            if timing.measure == measure and not timing.fault:
                panels[title][timing.system].append((timing.size, timing.p50_ms))
    for build in results.builds:
        if build.anonymous_mb:
            panels["Memory while indexing, MB"][build.system].append((build.size, build.anonymous_mb))
    # With the salt and without a date, the same results give the same bytes.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "recall"}):
        figure = Figure(figsize=_INCHES, layout="constrained")
        for place, (title, lines) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(1, len(panels), place)
            for system, points in lines.items():
                sizes, values = zip(*sorted(points), strict=True)
                axes.plot(sizes, values, marker="o", label=system, color=f"C{_SYSTEMS.index(system)}")
            axes.set(xscale="log", xlabel="chunks")
            if title.startswith("Warm"):  # These span orders of magnitude.
                axes.set_yscale("log")
            else:
                axes.set_ylim(0, axes.get_ylim()[1] * 1.1)
            ticks = sorted({size for points in lines.values() for size, _ in points})
            axes.set_xticks(ticks, [f"{size:,}" for size in ticks])
            axes.set_xticks([], minor=True)
            axes.set_title(title, loc="left", fontsize=11)
            axes.spines[["top", "right"]].set_visible(False)
            axes.legend(frameon=False)
        figure.savefig(path, metadata={"Date": None})
