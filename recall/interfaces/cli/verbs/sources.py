from typing import Annotated

import typer

from recall.interfaces.cli.options import GlobalOption, JsonOption, StoreOption, open_recall
from recall.interfaces.cli.output import counted, inform, one_line, print_json, warn


def sources(
    remove: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Stop reading this source. Its files stay as they are."),
    ] = None,
    store: StoreOption = None,
    use_global: GlobalOption = False,
    as_json: JsonOption = False,
) -> None:
    """List the files and folders that the store reads."""
    found = open_recall(store, use_global).sources(remove=remove or ())
    for path in found.removed:
        inform(one_line(f"Removed the source {path}"))
    for warning in found.warnings:
        warn(warning)
    if as_json:
        print_json({"sources": found.sources})
        return
    for each in found.sources:
        facts = [counted(each.memories, "memory"), *["with transcripts"] * each.transcripts, *["absent"] * each.absent]
        print(one_line(f"{each.path} ({', '.join(facts)})"))
    if not found.sources:
        inform("There are no sources; `recall index PATH` adds one.")
