"""The verbs that write memories and keep them in order: add, edit, capture, metric, forget, review and consolidate."""

import os
import shlex
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import typer

from indexer.errors import RecallError, UsageError
from indexer.memory import Memory, is_rule, review_hash
from indexer.readers.source_file import decode
from indexer.text.headings import shortened
from recall.api import Recall
from recall.arguments import Strings
from recall.interfaces.cli.command import Output, read_input, verb
from recall.interfaces.cli.output import (
    inform,
    inform_of_masks,
    one_line,
    print_facts,
    print_memory,
    print_rows,
    styled,
    warn,
)
from recall.results import Failure, Saved, counted, to_json

_SHOWN_OF_A_KIND = 10
_SIMILAR_BYTES = 200
_EDITABLE = ("when", "commands", "files")


@verb(Recall.add, text="TEXT...")
def add(memory: Recall, text: str | None = None, **options: Any) -> Output:
    """Remember something, and print its id.

    text: What to remember. Default: standard input. Put -- before text that starts with a dash.
    """
    if text is None or text == "-":
        text = decode(read_input(text, "the text"))
    yield from _report_saved(memory.add(text, **options))


def _report_saved(saved: Saved) -> Output:
    """Print the id on stdout, for scripts, and the rest on stderr."""
    masked = dict(saved.masked)
    if hidden := masked.pop("private", 0):
        inform(f"Not kept: {counted(hidden, '<private> span')}.")
    inform_of_masks(masked)
    yield saved
    print(one_line(saved.id))
    if saved.repeat:
        inform(f"Already known; seen {counted(saved.seen_count, 'time')}.")
    if saved.status == "proposed":
        inform("It stays out of searches until `recall review` accepts it.")
    for other in saved.similar:
        relation = "It may update" if other.kind == "earlier" else f"Possible {other.kind} of"
        inform(f"{relation} {one_line(other.id)}: {shortened(one_line(other.text), _SIMILAR_BYTES)}")


@verb(Recall.edit, without="status based_on", pin="--pin/--unpin", archive="--archive --done")
def edit(memory: Recall, archive: bool = False, restore: bool = False, **options: Any) -> Output:
    """Correct a memory's text or state. With no option, its text opens in $EDITOR; `--text -` reads standard input.

    Tags, files, cues and other lists replace those that it has; --tag '' leaves none.

    archive: Hide it, or close a to-do.
    restore: Make it active again.
    """
    if archive and restore:
        raise UsageError("--archive and --restore undo each other; give one of them")
    if archive or restore:
        options["status"] = "archived" if archive else "active"
    if options.get("text") == "-":
        options["text"] = decode(read_input("-", "the text"))
    has_changes = options["confirm"] or options["to_global"] or options.keys() - {"id", "confirm", "to_global"}
    yield from _report_saved(memory.edit(**options) if has_changes else _in_editor(memory, options["id"]))


def _in_editor(memory: Recall, id: str) -> Saved:
    """Edit a copy outside the store, so that what is typed is redacted before it is kept."""
    import subprocess
    import tempfile

    found = memory.get(id)
    if not found.own:
        raise UsageError(f"{found.id} is in {found.path}, which Recall never writes; edit that file")
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not (editor or sys.stdin.isatty()):
        raise UsageError("there is nothing to change; give --text or another option, or set EDITOR")
    command = shlex.split(editor or ("notepad" if os.name == "nt" else "vi"), posix=os.name != "nt")
    descriptor, name = tempfile.mkstemp(".md", "recall-")
    with open(descriptor, "w", encoding="utf-8") as copy:
        copy.write(found.text + "\n")
    path, keep = Path(name), False
    try:
        if subprocess.run([*command, name], check=False).returncode:
            raise RecallError("the editor failed; nothing was changed")
        text = decode(path.read_bytes())
        try:
            return memory.edit(id, text=text, based_on=found.content_hash)
        except UsageError:
            raise
        except RecallError as error:
            keep = True
            raise RecallError(f"{error}; your text is in {path}") from None
    finally:
        if not keep:
            path.unlink(missing_ok=True)


@verb(Recall.capture_failure, file="FILE", log="--log FILE")
def capture(
    memory: Recall,
    file: str | None = None,
    log: str | None = None,
    project: bool = False,
    accept: bool = False,
    **of_the_log: Any,
) -> Output:
    """Propose the decisions, preferences, to-dos and insights in a conversation; or read a log or the project.

    file: A transcript, a note or plain text. Default: stdin.
    log: Read a failure from this log; - is stdin.
    project: Record the project's name, dependencies, tools and layout.
    accept: Keep what is found without review.
    """
    if (file is not None) + (log is not None) + project > 1:
        raise UsageError("a file, --log and --project are three things to capture; give one of them")
    if of_the_log and log is None:
        raise UsageError("--stage, --cause and --fix describe a failure; give its log with --log")
    if log is not None:
        failure = memory.capture_failure(decode(read_input(log, "a log")), **of_the_log)
        yield {"failure": failure}
        _print_failure(failure)
    elif project and (saved := memory.capture_project()):
        yield from _report_saved(saved)
        inform(saved.text)
    elif project:
        yield {"id": None}
        inform("This description was forgotten, so it is not recorded.")
    else:
        given = decode(read_input(file, "a file")) if file is None or file == "-" else Path(file)
        found = memory.capture(given, accept=accept)
        warn(*filter(None, [found.degraded]))
        yield {"proposed": found, "degraded": found.degraded}
        print_rows(found)
        if waiting := sum(each.status == "proposed" for each in found):
            inform(f"{counted(waiting, 'proposal')}; `recall review` decides.")
        elif not found:
            inform("Nothing new found.")


def _print_failure(failure: Failure | None) -> None:
    if failure is None:
        inform("The log shows no failure, or one that was forgotten.")
        return
    print(one_line(f"{failure.id} {failure.kind} failure, seen {counted(failure.seen_count, 'time')}: {failure.line}"))
    for label, text in (("Known cause", failure.cause), ("Known fix", failure.fix)):
        if text:
            print(one_line(f"{label}: {text}"))
    if not failure.fix:
        inform("No fix is known. Run this again with --cause and --fix to record one.")


@verb(Recall.metric, higher_is_better="--higher-is-better/--lower-is-better")
def metric(memory: Recall, **options: Any) -> Output:
    """Keep a metric's first value as its baseline, and warn when a later one is more than 20% worse.

    Put -- before the name if the value is negative.
    """
    result = memory.metric(**options)
    change = "" if result.change is None else f" ({result.change:+.1%})"
    against = "the new baseline" if result.is_new else f"against a baseline of {result.baseline:.12g}{change}"
    summary = one_line(f"{result.name} is {result.value:.12g}, {against}")
    if result.regressed:
        warn(f"regression: {summary}; --reset accepts it")
    yield result
    print(summary)


@verb(Recall.forget, without="all", id="IDS...", yes="--yes -y")
def forget(memory: Recall, id: Strings = (), everything: bool = False, yes: bool = False, **options: Any) -> Output:
    """Remove memories from every byte under the store, for good. Sources and git's history are not touched.

    everything: All of this store, after asking.
    yes: Do not ask.
    """
    is_filtered = bool(options.keys() - {"alone"})
    if everything != is_filtered and not (id or yes):
        if not sys.stdin.isatty():
            raise UsageError("--all and filters ask first, and there is no terminal to ask on; add --yes")
        which = "that passes this filter " * is_filtered
        typer.confirm(f"Forget every memory {which}in {memory.path}, for good?", abort=True, err=True)
    yield (erased := memory.forget(id, all=everything, **options))
    names = f": {', '.join(erased.forgotten)}" if id else ""
    print(one_line(f"Forgot {counted(len(erased.forgotten), 'memory')}{names}"))
    if erased.masked_in:
        inform(one_line(f"A quotation of it was masked in {', '.join(erased.masked_in)}."))
    if erased.still_in:
        others = shlex.join(erased.still_in)
        warn(f"other memories hold the same words; edit them, or run `recall forget {others} --everywhere`")


@verb(ids="IDS...", category="--category NAME", files="--file GLOB")
def review(
    memory: Recall,
    as_json: bool,
    ids: Strings = (),
    accept: bool = False,
    reject: bool = False,
    everything: bool = False,
    category: Strings = (),
    rules: bool = False,
    when: Strings | None = None,
    commands: Strings | None = None,
    files: Strings | None = None,
) -> Output:
    """Accept or reject proposals and rules. With no option it asks about each, or lists them if it cannot ask.

    ids: What to show, change, accept or reject.
    accept: Make them active. A rule is approved as it reads now.
    reject: Archive them; they are not proposed again.
    everything: All that wait. To accept rules too, add --category rule.
    category: Only in any of these categories.
    rules: List the rules in force, and how often each was told.
    when: Replace the cues; '' removes them.
    commands: Replace the command patterns.
    files: Replace the file patterns.
    """
    if accept and reject:
        raise UsageError("--accept and --reject undo each other; give one of them")
    if (ids and everything) or (not ids and (accept or reject) != everything):
        raise UsageError("give --accept or --reject, together with either some ids or --all")
    categories, chosen = [name.casefold() for name in category], list(ids)

    def queue() -> list[Memory]:
        return [each for each in memory.review() if not categories or each.category.casefold() in categories]

    if when or commands or files:
        if len(chosen) != 1:
            raise UsageError("cues and patterns belong to one memory; give its id")
        if memory.edit(chosen[0], when=when, commands=commands, files=files).status == "active":
            accept = accept and chosen[0] in [each.id for each in queue()]  # New cues need no new approval.
    if rules or (chosen and not (accept or reject)):
        shown = list[Memory](map(memory.get, chosen)) or memory.list(category="rule")
        times = Counter(memory.times_told())
        shown.sort(key=lambda each: -times[each.id])
        yield {"rules": [to_json(each) | {"times_told": times[each.id]} for each in shown]}
        for each in shown:
            _print_rule(each, told=counted(times[each.id], "time"))
        return
    if everything:
        # A rule is an instruction to every later agent, so it is not approved in passing.
        chosen = [each.id for each in queue() if reject or "rule" in categories or not is_rule(each)]
    if chosen:
        memory.review(accept=chosen * accept, reject=chosen * reject)
    elif not (everything or as_json) and sys.stdin.isatty() and sys.stdout.isatty():
        _ask(memory, queue())
    left = queue()
    yield {"accepted": chosen * accept, "rejected": chosen * reject, "waiting": left}
    if accept or reject:
        print(f"{'Accepted' if accept else 'Rejected'} {counted(len(chosen), 'memory')}.")
    else:
        for each in left:
            _print_rule(each)
    inform(f"{len(left):,} waiting; `recall review ID --accept` or `--reject`." if left else "Nothing is waiting.")


def _print_rule(memory: Memory, **more: str) -> None:
    """Print a memory with its cues, its patterns and what it replaces."""
    print_rows([memory])
    print_facts({name: getattr(memory, name) for name in (*_EDITABLE, "supersedes")} | more, "  ")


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
def consolidate(memory: Recall, everything: bool = False, **options: Any) -> Output:
    """Report duplicates, contradictions, stale memories, stray tags and recurring lessons. It never deletes.

    everything: Show every finding, and not only the best of each kind.
    """
    yield (report := memory.consolidate(**options))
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
