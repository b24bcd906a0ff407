from typing import Annotated, Literal

import typer

from recall.interfaces.cli import options
from recall.interfaces.cli.conditions import where_of
from recall.interfaces.cli.memories import print_rows
from recall.interfaces.cli.output import inform, print_json


def list_(
    category: options.CategoryFilter = None,
    tag: options.TagFilter = None,
    file: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Only in or about such files.")] = None,
    where: options.WhereFilter = None,
    thread: options.ThreadFilter = None,
    author: options.AuthorFilter = None,
    key: Annotated[str | None, typer.Option(metavar="NAME", help="Only values of this key.")] = None,
    status: Annotated[
        Literal["active", "proposed", "superseded", "archived", "expired", "all"], typer.Option(help="Which to list.")
    ] = "active",
    everything: Annotated[bool, typer.Option("--all", help="The same as --status all.")] = False,
    pinned: Annotated[bool, typer.Option("--pinned", help="Only what is pinned.")] = False,
    since: options.SinceFilter = None,
    before: options.BeforeFilter = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=0, help="How many at most; 0 for no limit.")] = 100,
    scope: Annotated[Literal["all", "project", "global"], typer.Option(help="Which stores to list.")] = "all",
    store: options.StoreOption = None,
    use_global: options.GlobalOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """List memories, newest first."""
    found = options.open_recall(store, use_global).list(
        category=category or (),
        tags=tag or (),
        files=file or (),
        where=where_of(where),
        thread=thread,
        author=author,
        key=key,
        status="all" if everything else status,
        pinned=pinned,
        since=since,
        before=before,
        scope=scope,
        limit=limit + 1 if limit else None,
    )
    shown = found[: limit or None]
    if as_json:
        print_json({"memories": shown, "more": len(found) > len(shown)})
    else:
        print_rows(shown)
    if len(found) > len(shown):
        inform("There are more; --limit 0 lists them all.")
    elif not (found or as_json):
        inform("Nothing matches.")
