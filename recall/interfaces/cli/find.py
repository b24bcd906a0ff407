"""The verbs that find memories: search, context, ask, get and list."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import typer

from indexer.errors import RecallError, StoreError, UsageError
from indexer.store.config import settings_file
from indexer.text.plain import plain
from recall.api import Recall
from recall.arguments import asked_time
from recall.interfaces.cli.command import verb
from recall.interfaces.cli.index import print_notices
from recall.interfaces.cli.output import (
    inform,
    one_line,
    print_hits,
    print_json,
    print_memory,
    print_rows,
    progress_display,
    warn,
)
from recall.results import WITHHELD, SearchResult, counted, remark_on, remarks

_MAX_DAYS = 100 * 365


@verb(Recall.search, without="now")
def search(
    memory: Recall,
    as_json: bool,
    query: Annotated[list[str], typer.Argument(help="What to look for. Put -- before one that starts with a dash.")],
    recent: Annotated[float | None, typer.Option(metavar="DAYS", help="Only from the last so many days.")] = None,
    within: Annotated[list[str] | None, typer.Option("--in", metavar="PATH", help="Index this first.")] = None,
    **options: Any,
) -> None:
    """Search the memories, by keyword and by meaning."""
    if recent is not None:
        options["since"] = _earliest(asked_time(options.get("since"), "--since"), recent)
    cause = None
    if within:
        with progress_display() as progress:
            report = memory.index(*within, progress=progress)
        print_notices(report)
        cause = report.degraded
    result = memory.search(" ".join(query), **options)
    # Indexing knows why there are no vectors; the search sees only that there are none.
    _print(replace(result, degraded=result.degraded and (cause or result.degraded)), as_json)


def _earliest(since: datetime | None, recent: float) -> datetime:
    if not recent > 0:
        raise UsageError(f"--recent cannot be {recent:g}; give a number of days above 0")
    start = datetime.now(UTC) - timedelta(days=min(recent, _MAX_DAYS))
    return max(start, since or start)


def _print(result: SearchResult, as_json: bool) -> None:
    warn(*result.warnings)
    if result.degraded:
        warn(f"{result.mode} search only: {result.degraded}")
    if as_json:
        print_json(result)
        return
    if result.pending and result.mode != "keyword":
        inform(f"Only keywords can find the {counted(result.pending, 'chunk')} still to be embedded.")
    if not result.hits:
        inform("Nothing matches.")
    elif all(hit.weak for hit in result.hits):
        inform("All matches are weak: these are the nearest, and may not answer.")
    print_hits([hit for hit in result.hits if hit.status != WITHHELD], result.query)
    for hit in (hit for hit in result.hits if hit.status == WITHHELD):
        print(one_line(f"{hit.id} (withheld by {hit.scope})"))
    for remark in remarks(result, settings_file()):
        inform(one_line(remark))


@verb(Recall.context, without="now log")
def context(
    memory: Recall,
    as_json: bool,
    task: Annotated[list[str] | None, typer.Argument(help="What is to be done. Without it, an orientation.")] = None,
    **options: Any,
) -> None:
    """Print what an agent should know for a task: approved rules, then relevant memories."""
    pack = memory.context(" ".join(task or ()), **options)
    warn(*pack.warnings)
    if as_json:
        print_json(pack)
    elif pack.text:
        print(pack.text)
    if pack.hint and not as_json:
        print(pack.hint)
    if pack.status == "offline":
        raise StoreError(pack.degraded)
    if pack.degraded:
        warn(f"{pack.mode} search only: {pack.degraded}")
    if as_json:
        return
    if pack.omitted:
        inform(f"{counted(pack.omitted, 'memory')} did not fit; raise --budget for more.")
    elif not pack.text:
        inform("Nothing to recall.")
    if pack.missing and not pack.text:
        inform(one_line(remark_on(pack.missing)))


@verb(Recall.ask, without="now")
def ask(
    memory: Recall,
    as_json: bool,
    question: Annotated[list[str], typer.Argument(help="What you want to know.")],
    **options: Any,
) -> None:
    answer = memory.ask(" ".join(question), **options)
    warn(*answer.warnings)
    if as_json:
        print_json(answer)
    else:
        print(plain(answer.text), end="\n\n" if answer.hits else "\n")
        print_hits(answer.hits, " ".join(question))
    if answer.degraded:
        raise RecallError(answer.degraded)


@verb(Recall.get)
def get(memory: Recall, as_json: bool, **options: Any) -> None:
    """Show one memory whole, whatever its status, with its history, evidence, links and backlinks."""
    (print_json if as_json else print_memory)(memory.get(**options))


@verb(Recall.list, without="source offset")
def list_(
    memory: Recall,
    as_json: bool,
    limit: Annotated[int, typer.Option("--limit", "-n", min=0, help="How many at most; 0 for no limit.")] = 100,
    everything: Annotated[bool, typer.Option("--all", help="The same as --status all.")] = False,
    **options: Any,
) -> None:
    """List memories, newest first."""
    if everything:
        options["status"] = "all"
    found = memory.list(limit=limit + 1 if limit else None, **options)
    shown = found[: limit or None]
    if as_json:
        print_json({"memories": shown, "more": len(found) > len(shown)})
    else:
        print_rows(shown)
    if len(found) > len(shown):
        inform("There are more; --limit 0 lists them all.")
    elif not (found or as_json):
        inform("Nothing matches.")
