import sys
from typing import Annotated

import typer

from indexer.errors import UsageError
from indexer.memory import Memory
from recall.cli import options
from recall.cli.memories import print_memory, print_rows
from recall.cli.output import counted, inform, print_json
from recall.indexing import background
from recall.memories.reviewing import decide, waiting
from recall.memories.succession import RULE, is_rule
from recall.workspace.stores import Workspace


def review(
    ids: Annotated[list[str] | None, typer.Argument(help="What to accept or reject.")] = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="Make them active. A rule is approved as it reads now.")
    ] = False,
    reject: Annotated[bool, typer.Option("--reject", help="Archive them; they are not proposed again.")] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="All that wait. To accept rules too, add --category rule.")
    ] = False,
    category: options.CategoryFilter = None,
    store: options.StoreOption = None,
    use_global: options.GlobalOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Accept or reject proposals and rules. With no option it asks about each, or lists them if it cannot ask."""
    if accept and reject:
        raise UsageError("--accept and --reject undo each other; give one of them")
    if (accept or reject) != (bool(ids) != everything) or (ids and everything):
        raise UsageError("give --accept or --reject, together with either some ids or --all")
    workspace = options.open_recall(store, use_global)._workspace
    categories = [name.casefold() for name in category or ()]

    def queue() -> list[Memory]:
        return [each for each in waiting(workspace) if not categories or each.category.casefold() in categories]

    chosen = list(ids or ())
    if everything:
        # A rule is an instruction to every later agent, so it is not approved in passing.
        chosen = [each.id for each in queue() if reject or RULE in categories or not is_rule(each)]
    if chosen:
        decide(workspace, chosen * accept, chosen * reject, seen={}, embed=False)
    elif not (everything or as_json) and sys.stdin.isatty() and sys.stdout.isatty():
        _ask(workspace, queue())
    left = queue()
    if as_json:
        print_json({"accepted": chosen * accept, "rejected": chosen * reject, "waiting": left})
    else:
        if accept or reject:
            print(f"{'Accepted' if accept else 'Rejected'} {counted(len(chosen), 'memory')}.")
        else:
            print_rows(left)
        inform(f"{len(left):,} waiting; `recall review ID --accept` or `--reject`." if left else "Nothing is waiting.")
    background.start_if_wanted(workspace)


def _ask(workspace: Workspace, queue: list[Memory]) -> None:
    """Each answer takes effect at once, so that quitting loses none."""
    for place, memory in enumerate(queue, 1):
        print(f"\n({place}/{len(queue)})")
        print_memory(memory)
        answer = ""
        while answer not in ("a", "r", "s", "q"):
            try:
                answer = input("[a]ccept, [r]eject, [s]kip or [q]uit? ").strip().lower()[:1]
            except EOFError:
                return
        if answer == "q":
            return
        if answer != "s":
            accept, reject = ([memory.id], []) if answer == "a" else ([], [memory.id])
            decide(workspace, accept, reject, seen={memory.id: memory.content_hash}, embed=False)
