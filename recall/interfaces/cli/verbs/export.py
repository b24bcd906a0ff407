from pathlib import Path
from typing import Annotated

import typer

from indexer.errors import UsageError
from indexer.redaction import Destination
from recall.arguments import ExportFormat
from recall.interfaces.cli.options import GlobalOption, StoreOption, open_recall
from recall.interfaces.cli.output import counted, inform


def export(
    format: Annotated[
        ExportFormat, typer.Option(help="Recall's own, Shipwright's envelope v2, or an OKF folder.")
    ] = "jsonl",
    destination: Annotated[Destination, typer.Option(help="Where it is going, which decides what may.")] = "local",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="PATH", help="A file, or for okf a new folder.")
    ] = None,
    own: Annotated[bool, typer.Option("--own", help="Leave out the memories of indexed sources.")] = False,
    store: StoreOption = None,
    use_global: GlobalOption = False,
    as_json: Annotated[bool, typer.Option("--json", help="JSON Lines, as without it.")] = False,
) -> None:
    """Write the store's memories as JSON Lines, hidden ones included."""
    if format == "okf" and output is None:
        raise UsageError("an OKF export is a folder; name it with --output")
    result = open_recall(store, use_global).export(format, destination=destination, own=own, output=output)
    if output is None:
        for line in result.lines():
            print(line)
    left_out = f" {result.withheld:,} left out, as too sensitive for {destination} or not reviewed."
    inform(f"Exported {counted(len(result.records), 'memory')}." + left_out * bool(result.withheld))
