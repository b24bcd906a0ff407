"""`recall-eval compare`."""

from __future__ import annotations

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from eval.cli.options import require_extra
from indexer.errors import UsageError
from indexer.text.plain import plain
from recall.interfaces.cli.options import JsonOption
from recall.interfaces.cli.output import print_json, warn

if TYPE_CHECKING:
    from eval.scoring.results import Comparison

# Enough to start looking; the JSON has them all, in full.
_QUERIES_SHOWN = 10
_QUERY_WIDTH = 90


def compare(
    a: Annotated[Path, typer.Argument(help="The earlier results: a folder from --out, or the JSON.")],
    b: Annotated[Path, typer.Argument(help="The results to hold to them.")],
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="Such as recall@10 or mrr. Default: nDCG.")] = None,
    system: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this system. Given twice: A's, then B's.")
    ] = None,
    alpha: Annotated[float, typer.Option(min=0, max=1, metavar="P", help="The significance level.")] = 0.05,
    tolerance: Annotated[float, typer.Option(min=0, metavar="X", help="A drop in the mean that is allowed.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Compare two runs; exit with 1 if B is significantly worse."""
    require_extra()
    from eval.scoring.results import SavedResults, compare_results

    if system and len(system) > 2:
        raise UsageError("--system is given more than twice; name one for A and one for B")
    comparisons = compare_results(SavedResults(a), SavedResults(b), metric, system or ())
    judged = [(each, each.difference.is_regression(alpha, tolerance)) for each in comparisons]
    for comparison in comparisons:
        if comparison.unpaired:
            warn(f"{comparison.dataset}: left out {comparison.unpaired} queries that only one side has")
    failed = any(regression for _, regression in judged)
    if as_json:
        print_json({"regression": failed, "comparisons": [_to_json(*each) for each in judged]})
    else:
        print("\n\n".join(_describe(*each) for each in judged))
    if failed:
        raise typer.Exit(1)


def _describe(comparison: Comparison, regression: bool) -> str:
    from eval.report.tables import clipped

    result = comparison.difference
    systems = " → ".join(dict.fromkeys([comparison.before_system, comparison.after_system]))
    lines = [
        plain(f"{comparison.dataset}, {systems}: {'REGRESSION' if regression else 'no regression'}"),
        f"  {comparison.metric} {result.before:.3f} → {result.after:.3f}: {result.change.mean:+.3f} "
        f"(95% interval {result.change.low:+.3f} to {result.change.high:+.3f}), p = {result.p:.4f}",
        f"  {len(result.won)} won and {len(result.lost)} lost of {result.change.queries} queries",
    ]
    for label, changes in (("lost", result.lost), ("won ", result.won)):
        lines += [
            f"  {label} {change:+.2f}  {clipped(comparison.texts[query], _QUERY_WIDTH)}"
            for query, change in islice(changes.items(), _QUERIES_SHOWN)
        ]
    return "\n".join(lines)


def _to_json(comparison: Comparison, regression: bool) -> dict[str, Any]:
    def listed(changes: dict[str, float]) -> list[dict[str, Any]]:
        return [{"id": name, "query": comparison.texts[name], "change": by} for name, by in changes.items()]

    result = comparison.difference
    return {
        "dataset": comparison.dataset,
        "metric": comparison.metric,
        "a": {"system": comparison.before_system, "mean": result.before},
        "b": {"system": comparison.after_system, "mean": result.after},
        "change": result.change._asdict(),
        "p": result.p,
        "regression": regression,
        "won": listed(result.won),
        "lost": listed(result.lost),
    }
