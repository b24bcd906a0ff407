from typing import Annotated

import typer

from indexer.errors import StoreError
from recall.arguments import DEFAULT_BUDGET
from recall.context.listings import StageName
from recall.interfaces.cli.conditions import where_of
from recall.interfaces.cli.options import (
    AuthorFilter,
    GlobalOption,
    JsonOption,
    ModelOption,
    StoreOption,
    ThreadFilter,
    WhereFilter,
    open_recall,
)
from recall.interfaces.cli.output import counted, inform, print_json, warn


def context(
    task: Annotated[list[str] | None, typer.Argument(help="What is to be done. Without it, an orientation.")] = None,
    previous: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="A prompt that came before it; repeat, oldest first.")
    ] = None,
    budget: Annotated[int, typer.Option(metavar="TOKENS", help="The most that the block may take.")] = DEFAULT_BUDGET,
    stage: Annotated[StageName | None, typer.Option(help="Favour what this stage of the work needs.")] = None,
    file: Annotated[list[str] | None, typer.Option(metavar="PATH", help="Add what is known of this path.")] = None,
    where: WhereFilter = None,
    thread: ThreadFilter = None,
    author: AuthorFilter = None,
    store: StoreOption = None,
    use_global: GlobalOption = False,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print what an agent should know for a task: approved rules, then relevant memories."""
    memory = open_recall(store, use_global, model)
    pack = memory.context(
        " ".join(task or ()),
        previous=previous or (),
        budget=budget,
        stage=stage,
        files=file or (),
        where=where_of(where),
        thread=thread,
        author=author,
    )
    for warning in pack.warnings:
        warn(warning)
    if as_json:
        print_json(pack)
    elif pack.text:
        print(pack.text)
    if pack.status == "offline":
        raise StoreError(pack.degraded)
    if pack.degraded:
        warn(f"{pack.mode} search only: {pack.degraded}")
    if pack.omitted and not as_json:
        inform(f"{counted(pack.omitted, 'memory')} did not fit; raise --budget for more.")
    elif not pack.text and not as_json:
        inform("Nothing to recall.")
    memory.catch_up()
