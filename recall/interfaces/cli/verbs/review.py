"""The verbs with which the user keeps memories in order: review and consolidate."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from indexer.errors import UsageError
from indexer.memory import Memory
from recall.api import Recall
from recall.interfaces.cli.memories import print_memory, print_rows
from recall.interfaces.cli.options import verb
from recall.interfaces.cli.output import counted, inform, one_line, print_json, styled
from recall.memories.rules import is_rule, review_hash
from recall.results import to_json

_SHOWN_OF_A_KIND = 10
_EDITABLE = ("when", "commands", "files")


@verb()
def review(
    memory: Recall,
    as_json: bool,
    ids: Annotated[list[str] | None, typer.Argument(help="What to show, change, accept or reject.")] = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="Make them active. A rule is approved as it reads now.")
    ] = False,
    reject: Annotated[bool, typer.Option("--reject", help="Archive them; they are not proposed again.")] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="All that wait. To accept rules too, add --category rule.")
    ] = False,
    category: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only in any of these categories.")] = None,
    rules: Annotated[
        bool, typer.Option("--rules", help="List the rules in force, and how often each was told.")
    ] = False,
    when: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="Replace the cues; '' removes them.")] = None,
    command: Annotated[list[str] | None, typer.Option(metavar="PATTERN", help="Replace the command patterns.")] = None,
    file: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Replace the file patterns.")] = None,
) -> None:
    """Accept or reject proposals and rules. With no option it asks about each, or lists them if it cannot ask."""
    if accept and reject:
        raise UsageError("--accept and --reject undo each other; give one of them")
    if (ids and everything) or (not ids and (accept or reject) != everything):
        raise UsageError("give --accept or --reject, together with either some ids or --all")
    categories, chosen = [name.casefold() for name in category or ()], list(ids or ())

    def queue() -> list[Memory]:
        return [each for each in memory.review() if not categories or each.category.casefold() in categories]

    if when or command or file:
        if len(chosen) != 1:
            raise UsageError("cues and patterns belong to one memory; give its id")
        if memory.edit(chosen[0], when=when or None, commands=command or None, files=file or None).status == "active":
            accept = accept and chosen[0] in [each.id for each in queue()]  # New cues need no new approval.
    if rules or (chosen and not (accept or reject)):
        shown = list(map(memory.get, chosen)) or memory.list(category="rule")
        _print_rules(shown, memory.times_told(), as_json)
        return
    if everything:
        # A rule is an instruction to every later agent, so it is not approved in passing.
        chosen = [each.id for each in queue() if reject or "rule" in categories or not is_rule(each)]
    if chosen:
        memory.review(accept=chosen * accept, reject=chosen * reject)
    elif not (everything or as_json) and sys.stdin.isatty() and sys.stdout.isatty():
        _ask(memory, queue())
    left = queue()
    if as_json:
        print_json({"accepted": chosen * accept, "rejected": chosen * reject, "waiting": left})
        return
    if accept or reject:
        print(f"{'Accepted' if accept else 'Rejected'} {counted(len(chosen), 'memory')}.")
    else:
        _print_rules(left, None, as_json)
    inform(f"{len(left):,} waiting; `recall review ID --accept` or `--reject`." if left else "Nothing is waiting.")


def _print_rules(memories: Sequence[Memory], told: dict[str, int] | None, as_json: bool) -> None:
    """Print each memory with its cues, its patterns and what it replaces. The most `told` come first."""
    times = Counter(told)
    memories = sorted(memories, key=lambda each: -times[each.id])
    if as_json:
        print_json({"rules": [to_json(each) | {"times_told": times[each.id]} for each in memories]})
        return
    for each in memories:
        print_rows([each])
        details = {name: getattr(each, name) for name in (*_EDITABLE, "supersedes")}
        for label, values in (details | {"told": [counted(times[each.id], "time")] * (told is not None)}).items():
            for value in values:
                print(styled(f"  {label:<11}", "dim") + one_line(value))


def _ask(memory: Recall, queue: list[Memory]) -> None:
    """Ask about each. An answer takes effect at once, so that quitting loses none."""
    for place, each in enumerate(queue, 1):
        shown, answer = each, ""
        while answer not in ("a", "r", "s", "q"):
            print(f"\n({place}/{len(queue)})")
            print_memory(shown)
            try:
                answer = input("[a]ccept, [r]eject, [e]dit cues and patterns, [s]kip or [q]uit? ").strip().lower()[:1]
                if answer == "e":
                    print("Put ' ; ' between several. Enter keeps what is there, and '-' removes it.")
                    typed = {name: input(f"{name}: ").strip() for name in _EDITABLE}
                    given: dict[str, Any] = {n: it.split(" ; ") * (it != "-") for n, it in typed.items() if it}
                    shown = memory.edit(each.id, **given) if given else shown
            except EOFError:
                return
        if answer == "q":
            return
        if answer != "s":
            accept, reject = ([each.id], []) if answer == "a" else ([], [each.id])
            memory.review(accept=accept, reject=reject, seen={each.id: review_hash(shown)})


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
    if report.degraded:
        inform(f"No language model judged these: {report.degraded}")
    if not report.by_meaning:
        inform("There are no vectors, so duplicates were found by their words alone.")
