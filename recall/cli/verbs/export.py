from pathlib import Path
from typing import Annotated

import typer

from indexer.durable import write_atomically
from indexer.errors import UsageError
from indexer.redaction import Destination
from recall.cli.options import GlobalOption, StoreOption, open_recall
from recall.cli.output import counted, inform
from recall.exchange.exporting import Format, as_line, write_okf


def export(
    format: Annotated[Format, typer.Option(help="Recall's own, Shipwright's envelope v2, or an OKF folder.")] = "jsonl",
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
    result = open_recall(store, use_global).export(format, destination=destination, own=own)
    if output is None:
        for record in result.records:
            print(as_line(record))
    elif format == "okf":
        write_okf(result.records, output)
    elif output.exists() and not output.is_file():
        raise UsageError(f"{output} is not a regular file; name one, or leave --output out for stdout")
    else:
        write_atomically(output, "".join(as_line(record) + "\n" for record in result.records))
    left_out = f" {result.withheld:,} left out, as too sensitive for {destination} or not reviewed."
    inform(f"Exported {counted(len(result.records), 'memory')}." + left_out * bool(result.withheld))
