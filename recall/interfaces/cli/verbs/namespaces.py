from typing import Annotated

import typer

from indexer.errors import UsageError
from recall.interfaces.cli.options import GlobalOption, JsonOption, StoreOption, open_recall
from recall.interfaces.cli.output import inform, one_line, print_json


def namespaces(
    drop: Annotated[str | None, typer.Option(metavar="NAME", help="Erase this one, with all that it holds.")] = None,
    store: StoreOption = None,
    use_global: GlobalOption = False,
    as_json: JsonOption = False,
) -> None:
    """List the store's namespaces, which keep each user's memories apart from all others."""
    memory = open_recall(store, use_global)
    if drop is not None and not memory.drop_namespace(drop):
        raise UsageError(f"there is no namespace {drop!r}; `recall namespaces` lists them")
    if as_json:
        print_json({"namespaces": memory.namespaces(), "dropped": drop})
    elif drop is not None:
        inform(one_line(f"Dropped {drop}."))
    elif names := memory.namespaces():
        print(*map(one_line, names), sep="\n")
    else:
        inform("There are none; `recall add --namespace NAME TEXT` makes one.")
