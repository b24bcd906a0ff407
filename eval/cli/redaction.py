"""`recall-eval redaction`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer


def redaction(
    notes: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Real notes, for false alarms and throughput.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Chooses the made-up secrets.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Measure what redaction catches, what it masks wrongly, and how fast it runs."""
    from eval.redaction.measure import measure

    report = measure(notes, seed)
    if as_json:
        typer.echo(json.dumps(report, indent=2))
        return
    for line in _lines(report):
        # Notes may hold terminal escapes.
        typer.echo("".join(char if char.isprintable() else " " for char in line))


def _lines(report: dict[str, Any]) -> Iterator[str]:
    from eval.redaction.speed import GROWTH

    yield f"{'Made-up secrets':<36}{'cases':>7}{'masked':>9}{'Kingfisher':>15}"
    for name, row in report["recall"].items():
        other = "not installed" if row["kingfisher"] is None else f"{row['kingfisher'] / row['cases']:.1%}"
        yield f"{name:<36}{row['cases']:>7}{row['masked'] / row['cases']:>9.1%}{other:>15}"
    yield ""
    yield f"{'Harmless look-alikes':<36}{'cases':>7}{'damaged':>9}"
    for name, row in report["look_alikes"].items():
        yield f"{name:<36}{row['cases']:>7}{len(row['damaged']) / row['cases']:>9.1%}"
    yield ""
    yield f"{'Hostile input':<36}{'MB/s':>7}   time for {GROWTH}× the text"
    for name, row in report["hostile"].items():
        yield f"{name:<36}{row['mb_per_s']:>7.2f}   {row['growth']}×"
    yield ""
    if not (notes := report["notes"]):
        yield "Add --notes FOLDER to measure false alarms and throughput on real notes."
        return
    yield f"Notes: {notes['files']:,} files and {notes['lines']:,} lines, at {notes['mb_per_s']} MB/s."
    if notes["kingfisher_spans"] is not None:
        yield f"Kingfisher reports {notes['kingfisher_spans']} spans, at {notes['kingfisher_mb_per_s']} MB/s."
    yield (
        f"{notes['spans']} spans were masked, e-mail addresses and private text aside "
        f"({notes['spans_per_10000_lines']} in 10,000 lines). Read them to tell secrets from false alarms:"
    )
    yield from (f"  {line}" for line in notes["masked_lines"])
