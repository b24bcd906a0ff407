from typing import Annotated

import typer

from indexer.errors import UsageError
from recall.interfaces.cli.options import JsonOption, StoreOption, open_recall
from recall.interfaces.cli.output import inform, one_line, print_json


def grant(
    project: Annotated[str | None, typer.Argument(help="The other project's folder. Default: list the grants.")] = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="Take the grant back.")] = False,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Let another project on this machine search this one, with `recall search --project NAME`."""
    if revoke and project is None:
        raise UsageError("--revoke needs a project's folder; `recall grant` lists them")
    memory = open_recall(store)
    grants = memory.grant(project, revoke=revoke)
    if as_json:
        print_json({"grants": grants})
        return
    for each in grants:
        print(one_line(each))
    inform(
        one_line(f"These may run `recall search --project {memory.name}`.")
        if grants
        else "No project may search this one."
    )
