import sys
from typing import Annotated

import typer

from indexer.errors import UsageError
from recall.interfaces.cli.options import GlobalOption, JsonOption, StoreOption, open_recall
from recall.interfaces.cli.output import counted, inform, one_line, print_json, warn


def forget(
    ids: Annotated[list[str] | None, typer.Argument(help="The memories to forget.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="All of this store, after asking.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    store: StoreOption = None,
    use_global: GlobalOption = False,
    as_json: JsonOption = False,
) -> None:
    """Remove memories from every byte under the store, for good. Sources and git's history are not touched."""
    memory = open_recall(store, use_global)
    if everything and not ids and not yes:
        question = f"Forget every memory in {memory.path}, for good?"
        if not sys.stdin.isatty():
            raise UsageError("--all asks first, and there is no terminal to ask on; add --yes")
        typer.confirm(question, abort=True, err=True)
    erased = memory.forget(ids or (), all=everything)
    if as_json:
        print_json(erased)
    else:
        names = "" if everything else f": {', '.join(erased.forgotten)}"
        print(one_line(f"Forgot {counted(len(erased.forgotten), 'memory')}{names}"))
    if erased.masked_in:
        inform(one_line(f"A quotation of it was masked in {', '.join(erased.masked_in)}."))
    if erased.still_in:
        warn(f"the same words are part of {', '.join(erased.still_in)}; edit or forget that too")
