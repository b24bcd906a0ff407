from typing import Annotated, Any

import typer

from indexer.catalog import totals
from indexer.catalog.database import store_errors
from indexer.store import sources as registry
from recall.cli.options import GlobalOption, JsonOption, StoreOption, open_recall
from recall.cli.output import counted, inform, one_line, print_json
from recall.workspace import Shelf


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
    workspace = open_recall(store, use_global)._workspace
    for path in remove or ():
        with store_errors():
            registry.unregister(workspace.store, path)
        inform(one_line(f"Removed the source {path}"))
    rows = workspace.read(workspace.layouts("project"), [], _describe)
    if as_json:
        print_json({"sources": rows})
        return
    for row in rows:
        notes = [
            counted(row["memories"], "memory"),
            *["with transcripts"] * row["transcripts"],
            *["absent"] * row["absent"],
        ]
        print(one_line(f"{row['path']} ({', '.join(notes)})"))
    if not rows:
        inform("There are no sources; `recall index PATH` adds one.")


def _describe(shelves: list[Shelf]) -> list[dict[str, Any]]:
    (shelf,) = shelves
    counts, clean = totals.by_source(shelf.catalog), shelf.store.redactor.text
    return [
        {
            "path": clean(shelf.path_of(str(source.path))),
            "memories": counts.get(clean(shelf.store.layout.name_of(str(source.path))), 0),
            "transcripts": source.transcripts,
            "absent": not source.path.exists(),
        }
        for source in registry.registered(shelf.store)
    ]
