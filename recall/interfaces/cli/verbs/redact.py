import sys
from pathlib import Path
from typing import Annotated

import typer

from indexer.readers.source_file import decode
from indexer.redaction import Destination
from indexer.text.plain import plain
from recall.interfaces.cli.options import JsonOption, StoreOption, open_recall
from recall.interfaces.cli.output import inform, print_json


def redact(
    destination: Annotated[Destination, typer.Option(help="Where the text is going. The last three mask more.")],
    file: Annotated[Path | None, typer.Argument(help="Default: standard input.")] = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Mask the secrets in a text, by the same rules as everything that Recall stores."""
    data = sys.stdin.buffer.read() if file is None or str(file) == "-" else file.read_bytes()
    text, masked = open_recall(store).redact(decode(data), destination)
    if as_json:
        print_json({"text": text, "masked": dict(masked)})
        return
    sys.stdout.buffer.write((plain(text) if sys.stdout.isatty() else text).encode())
    if masked:
        inform("Masked: " + ", ".join(f"{count} {kind}" for kind, count in masked.items()))
