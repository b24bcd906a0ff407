"""`recall-eval redaction`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer


def redaction(
    notes: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Real notes, for false alarms.")] = None,
    seed: Annotated[int, typer.Option(help="Chooses the made-up secrets.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Measure what redaction catches, and what it masks wrongly."""
    from eval.redaction.measure import measure

    report = measure(notes, seed)
    if as_json:
        typer.echo(json.dumps(report, indent=2))
        return
    for line in _lines(report):
        # Notes may hold terminal escapes.
        typer.echo("".join(char if char.isprintable() else " " for char in line))


def _lines(report: dict[str, Any]) -> Iterator[str]:
    for name, row in report["recall"].items():
        yield f"Secrets {name}: {row['masked'] / row['cases']:.1%} of {row['cases']:,} are masked."
    for name, row in report["look_alikes"].items():
        yield f"Harmless look-alikes, {name}: {len(row['damaged'])} of {row['cases']:,} are damaged."
    if not (notes := report["notes"]):
        yield "Add --notes FOLDER to measure false alarms on real notes."
        return
    yield f"Notes: {notes['spans']} spans are masked in {notes['lines']:,} lines of {notes['files']:,} files,"
    yield "e-mail addresses and private text aside. Read them to tell secrets from false alarms:"
    yield from (f"  {line}" for line in notes["masked_lines"])
