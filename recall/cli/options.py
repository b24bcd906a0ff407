"""The options that many verbs share."""

from typing import Annotated

import typer

from indexer.errors import UsageError
from indexer.store.layout import global_layout
from recall.api import Recall

StoreOption = Annotated[
    str | None,
    typer.Option("--store", metavar="DIR", help="The store. Default: RECALL_STORE, else the nearest .recall/."),
]
GlobalOption = Annotated[bool, typer.Option("--global", help="Use your own store, which all projects share.")]
ModelOption = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="NAME",
        help="A hub name, a folder, or none. Default: RECALL_MODEL, else the store's.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
CategoryFilter = Annotated[
    list[str] | None,
    typer.Option("--category", metavar="NAME", help="Only this category; repeat for any of several."),
]
TagFilter = Annotated[
    list[str] | None,
    typer.Option("--tag", metavar="NAME", help="Only with this tag; repeat for all of several."),
]
SinceFilter = Annotated[str | None, typer.Option("--since", metavar="DATE", help="Only from this time on.")]
BeforeFilter = Annotated[str | None, typer.Option("--before", metavar="DATE", help="Only before this time.")]


def open_recall(store: str | None, use_global: bool = False, model: str | None = None) -> Recall:
    if store and use_global:
        raise UsageError("--store and --global name two stores; give one of them")
    memory = Recall(global_layout().root if use_global else store, model=model)
    memory._embeds = memory._creates = False
    if use_global:
        memory._workspace.create()
    return memory
