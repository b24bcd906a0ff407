from typing import Annotated

import typer

from recall.interfaces.cli.memories import print_memory
from recall.interfaces.cli.options import GlobalOption, JsonOption, StoreOption, open_recall
from recall.interfaces.cli.output import print_json


def get(
    id: Annotated[str, typer.Argument(help="As `search` and `list` show it, PATH#ID, or PATH:LINE.")],
    around: Annotated[int, typer.Option(metavar="N", help="Also the N turns or entries on each side of it.")] = 0,
    show_private: Annotated[
        bool, typer.Option("--show-private", help="Read <private> text from its file. Needs RECALL_SHOW_PRIVATE=1.")
    ] = False,
    store: StoreOption = None,
    use_global: GlobalOption = False,
    as_json: JsonOption = False,
) -> None:
    """Show one memory whole, whatever its status, with its history, evidence, links and backlinks.

    PATH:LINE shows the section around that line.
    """
    found = open_recall(store, use_global).get(id, around=around, show_private=show_private)
    (print_json if as_json else print_memory)(found)
