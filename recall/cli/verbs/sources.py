from typing import Annotated, Any

import typer

from indexer.catalog import totals
from indexer.catalog.database import store_errors
from indexer.pipeline.opening import healing
from indexer.pipeline.sync import sync
from indexer.store import sources as registry
from indexer.store.store import Store
from recall.cli.options import GlobalOption, JsonOption, StoreOption, open_recall
from recall.cli.output import counted, inform, one_line, print_json, warn
from recall.workspace.stores import OpenStore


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
    notes: list[str] = []
    if remove:
        _remove(workspace.store, remove, notes)
    rows = workspace.read(workspace.layouts("project"), notes, _describe)
    for note in notes:
        warn(note)
    if as_json:
        print_json({"sources": rows})
        return
    for row in rows:
        facts = [
            counted(row["memories"], "memory"),
            *["with transcripts"] * row["transcripts"],
            *["absent"] * row["absent"],
        ]
        print(one_line(f"{row['path']} ({', '.join(facts)})"))
    if not rows:
        inform("There are no sources; `recall index PATH` adds one.")


def _remove(store: Store, paths: list[str], notes: list[str]) -> None:
    for path in paths:
        with store_errors():
            registry.unregister(store, path)
        inform(one_line(store.redactor.text(f"Removed the source {path}")))
    # A search has too little time to notice it among many files.
    healing(store, notes, lambda catalog: sync(store, catalog))


def _describe(open_stores: list[OpenStore]) -> list[dict[str, Any]]:
    (open_store,) = open_stores
    clean = open_store.store.redactor.text
    return [
        {
            "path": clean(open_store.path_of(str(source.path))),
            "memories": totals.under(open_store.catalog, clean(open_store.store.layout.name_of(str(source.path)))),
            "transcripts": source.transcripts,
            "absent": not source.path.exists(),
        }
        for source in registry.registered(open_store.store)
    ]
