"""`recall-eval fetch`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from platformdirs import user_cache_path

from eval.data import public
from indexer.errors import UsageError
from recall.interfaces.cli.options import JsonOption
from recall.interfaces.cli.output import inform, print_json


def fetch(
    names: Annotated[list[str] | None, typer.Argument(metavar="NAME", help="Leave out to list the sets.")] = None,
    to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to put them. Default: your cache folder.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Download public data sets, verify them and print their paths."""
    sets = public.manifest()
    if not names:
        _list(list(sets.values()), as_json)
        return
    if unknown := [name for name in names if name not in sets]:
        raise UsageError(f"no public set is called {unknown[0]!r}; choose from {', '.join(sets)}")

    fetched = []
    for entry in (sets[name] for name in names):
        path = public.download(entry, to or user_cache_path("recall") / "datasets")
        fetched.append(asdict(entry) | {"path": str(path)})
        if not as_json:
            inform(f"{entry.name} is from {entry.origin}, and its licence is {entry.licence}")
            print(path)
    if as_json:
        print_json({"datasets": fetched})


def _list(entries: list[public.PublicSet], as_json: bool) -> None:
    if as_json:
        print_json({"datasets": [asdict(entry) for entry in entries]})
        return
    for entry in entries:
        print(f"{entry.name}{'' if entry.url else ' (no download)'}")
        print(f"  {entry.about}\n  {entry.origin}, {entry.licence}")
