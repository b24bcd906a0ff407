"""The verbs with which the user keeps memories in order: review and consolidate."""

import sys
from collections import Counter
from typing import Annotated, Any

import typer

from indexer.errors import UsageError
from indexer.memory import Memory
from recall.api import Recall
from recall.interfaces.cli.memories import print_memory, print_rows
from recall.interfaces.cli.options import verb
from recall.interfaces.cli.output import counted, inform, one_line, print_json, styled

_SHOWN_OF_A_KIND = 10


@verb()
def review(
    memory: Recall,
    as_json: bool,
    ids: Annotated[list[str] | None, typer.Argument(help="What to accept or reject.")] = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="Make them active. A rule is approved as it reads now.")
    ] = False,
    reject: Annotated[bool, typer.Option("--reject", help="Archive them; they are not proposed again.")] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="All that wait. To accept rules too, add --category rule.")
    ] = False,
    category: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only in any of these categories.")] = None,
) -> None:
    """Accept or reject proposals and rules. With no option it asks about each, or lists them if it cannot ask."""
    if accept and reject:
        raise UsageError("--accept and --reject undo each other; give one of them")
    if (accept or reject) != (bool(ids) != everything) or (ids and everything):
        raise UsageError("give --accept or --reject, together with either some ids or --all")
    categories = [name.casefold() for name in category or ()]

    def queue() -> list[Memory]:
        return [each for each in memory.review() if not categories or each.category.casefold() in categories]

    chosen = list(ids or ())
    if everything:
        # A rule is an instruction to every later agent, so it is not approved in passing.
        chosen = [each.id for each in queue() if reject or "rule" in categories or each.category.casefold() != "rule"]
    if chosen:
        memory.review(accept=chosen * accept, reject=chosen * reject)
    elif not (everything or as_json) and sys.stdin.isatty() and sys.stdout.isatty():
        _ask(memory, queue())
    left = queue()
    if as_json:
        print_json({"accepted": chosen * accept, "rejected": chosen * reject, "waiting": left})
    else:
        if accept or reject:
            print(f"{'Accepted' if accept else 'Rejected'} {counted(len(chosen), 'memory')}.")
        else:
            print_rows(left)
        inform(f"{len(left):,} waiting; `recall review ID --accept` or `--reject`." if left else "Nothing is waiting.")
    memory.catch_up()


def _ask(memory: Recall, queue: list[Memory]) -> None:
    """Each answer takes effect at once, so that quitting loses none."""
    for place, each in enumerate(queue, 1):
        print(f"\n({place}/{len(queue)})")
        print_memory(each)
        answer = ""
        while answer not in ("a", "r", "s", "q"):
            try:
                answer = input("[a]ccept, [r]eject, [s]kip or [q]uit? ").strip().lower()[:1]
            except EOFError:
                return
        if answer == "q":
            return
        if answer != "s":
            accept, reject = ([each.id], []) if answer == "a" else ([], [each.id])
            memory.review(accept=accept, reject=reject, seen={each.id: each.content_hash})


@verb(Recall.consolidate, without="now")
def consolidate(
    memory: Recall,
    as_json: bool,
    everything: Annotated[
        bool, typer.Option("--all", help=f"Show every finding, and not only the best {_SHOWN_OF_A_KIND} of each kind.")
    ] = False,
    **options: Any,
) -> None:
    report = memory.consolidate(**options)
    if as_json:
        print_json(report)
        return
    shown, hidden = Counter[str](), Counter[str]()
    for finding in report.findings:
        # What --apply changes is always shown.
        if shown[finding.kind] >= _SHOWN_OF_A_KIND and not (everything or (options["apply"] and finding.archive)):
            hidden[finding.kind] += 1
            continue
        shown[finding.kind] += 1
        print(styled(finding.kind, "bold") + one_line(f": {finding.advice}"))
        if finding.kind == "tags":
            print("  " + one_line(f"{', '.join(finding.texts)}; see {', '.join(finding.ids)}"))
            continue
        for name, text in zip(finding.ids, finding.texts, strict=True):
            mark = " (archived)" if name in report.archived else ""
            print("  " + styled(one_line(name), "cyan") + f"{mark}  {one_line(text)}")
    if hidden:
        inform(f"--all shows the rest: {', '.join(f'{kind} ({count})' for kind, count in hidden.items())}.")
    safe = {name for finding in report.findings for name in finding.archive}
    if report.archived:
        inform(f"Archived {counted(len(report.archived), 'memory')}; `recall edit ID --restore` brings one back.")
    elif safe:
        inform(f"--apply would archive {counted(len(safe), 'memory')}.")
    elif not report.findings:
        inform("Nothing needs attention.")
    if not report.by_meaning:
        inform("There are no vectors, so duplicates were found by their words alone.")
