from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

import typer

from indexer.errors import UsageError
from recall.arguments import moment
from recall.interfaces.cli.conditions import where_of
from recall.interfaces.cli.options import (
    AuthorFilter,
    BeforeFilter,
    CategoryFilter,
    GlobalOption,
    JsonOption,
    ModelOption,
    SinceFilter,
    StoreOption,
    TagFilter,
    ThreadFilter,
    WhereFilter,
    open_recall,
)
from recall.interfaces.cli.output import counted, inform, one_line, print_json, warn
from recall.results import WITHHELD, SearchResult

_MAX_DAYS = 100 * 365


def search(
    query: Annotated[list[str], typer.Argument(help="What to look for. Put -- before one that starts with a dash.")],
    limit: Annotated[int, typer.Option("--limit", "-n", help="How many hits at most.")] = 10,
    mode: Annotated[Literal["hybrid", "keyword", "vector"], typer.Option(help="Which legs to use.")] = "hybrid",
    category: CategoryFilter = None,
    tag: TagFilter = None,
    file: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Only in or about such files.")] = None,
    where: WhereFilter = None,
    thread: ThreadFilter = None,
    author: AuthorFilter = None,
    since: SinceFilter = None,
    before: BeforeFilter = None,
    recent: Annotated[float | None, typer.Option(metavar="DAYS", help="Only from the last so many days.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Also what is superseded, archived, expired or proposed.")
    ] = False,
    scope: Annotated[Literal["all", "project", "global"], typer.Option(help="Which stores to search.")] = "all",
    no_decay: Annotated[bool, typer.Option("--no-decay", help="Let age count for nothing.")] = False,
    half_life: Annotated[float | None, typer.Option(metavar="DAYS", help="Of the decay. Default: 30.")] = None,
    rerank: Annotated[bool, typer.Option("--rerank", help="Let a cross-encoder judge the best hits; slower.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show each leg's rank and each adjustment.")] = False,
    expand: Annotated[
        bool, typer.Option("--expand", help="Add what the hits link to, and what links to them.")
    ] = False,
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="Search another project, which has run `recall grant`.")
    ] = None,
    within: Annotated[list[str] | None, typer.Option("--in", metavar="PATH", help="Index this first.")] = None,
    store: StoreOption = None,
    use_global: GlobalOption = False,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Search the memories, by keyword and by meaning."""
    memory = open_recall(store, use_global, model)
    start, end = _earliest(moment(since, "--since"), recent), moment(before, "--before")
    cause = None
    if within:
        from recall.interfaces.cli.progress import progress_display
        from recall.interfaces.cli.summary import print_notices

        with progress_display() as progress:
            report = memory.index(*within, progress=progress)
        print_notices(report)
        cause = report.degraded
    result = memory.search(
        " ".join(query),
        limit,
        mode,
        since=start,
        before=end,
        category=category or (),
        tags=tag or (),
        files=file or (),
        where=where_of(where),
        thread=thread,
        author=author,
        all=everything,
        scope=scope,
        decay=not no_decay,
        half_life=half_life,
        rerank=rerank,
        explain=explain,
        expand=expand,
        project=project,
    )
    # Indexing knows why there are no vectors; the search sees only that there are none.
    _print(replace(result, degraded=result.degraded and (cause or result.degraded)), as_json)
    memory.catch_up()


def _earliest(since: datetime | None, recent: float | None) -> datetime | None:
    if recent is None:
        return since
    if not recent > 0:
        raise UsageError(f"--recent cannot be {recent:g}; give a number of days above 0")
    start = datetime.now(UTC) - timedelta(days=min(recent, _MAX_DAYS))
    return max(start, since or start)


def _print(result: SearchResult, as_json: bool) -> None:
    for warning in result.warnings:
        warn(warning)
    if result.degraded:
        warn(f"{result.mode} search only: {result.degraded}")
    if as_json:
        print_json(result)
        return
    from recall.interfaces.cli.hits import print_hits

    if result.pending and result.mode != "keyword":
        inform(f"Only keywords can find the {counted(result.pending, 'chunk')} still to be embedded.")
    if not result.hits:
        inform("Nothing matches.")
    elif all(hit.weak for hit in result.hits):
        inform("All matches are weak: the store may know nothing of this.")
    print_hits(replace(result, hits=[hit for hit in result.hits if hit.status != WITHHELD]))
    for hit in (hit for hit in result.hits if hit.status == WITHHELD):
        print(one_line(f"{hit.id} (withheld by {hit.scope})"))
