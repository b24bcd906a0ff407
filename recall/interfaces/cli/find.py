"""The verbs that find memories: search, context, ask, get and list."""

import re
import shutil
import textwrap
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from indexer.errors import RecallError, StoreError, UsageError
from indexer.store.config import settings_file
from indexer.text.analysis import count_terms
from indexer.text.plain import plain
from recall.api import Recall
from recall.arguments import Strings, asked_time
from recall.interfaces.cli.command import Output, verb
from recall.interfaces.cli.output import (
    age,
    inform,
    one_line,
    print_json,
    print_memory,
    print_rows,
    progress_display,
    styled,
    warn,
)
from recall.interfaces.cli.store import print_notices
from recall.interfaces.excerpts import best_stretch, pieces
from recall.results import WITHHELD, Hit, counted, remark_on, remarks

_MAX_DAYS = 100 * 365
_INDENT = "   "
_EXCERPT_LINES = 4
_MAX_WIDTH = 110
_ROWS = re.compile(r"(?<=\|\n)(?:\|.*\n?)+")  # All of a table but its first line.


@verb(Recall.search, without="now", query="QUERY...", recent="--recent DAYS", within="--in PATH")
def search(memory: Recall, recent: float | None = None, within: Strings = (), **options: Any) -> Output:
    """Search the memories, by keyword and by meaning. Put -- before a query that starts with a dash.

    recent: Only from the last so many days.
    within: Index this first.
    """
    if recent is not None:
        if not recent > 0:
            raise UsageError(f"--recent cannot be {recent:g}; give a number of days above 0")
        start = datetime.now(UTC) - timedelta(days=min(recent, _MAX_DAYS))
        options["since"] = max(start, asked_time(options.get("since"), "--since") or start)
    cause = None
    if within:
        with progress_display() as progress:
            report = memory.index(*within, progress=progress)
        print_notices(report)
        cause = report.degraded
    with memory.head_start(model=options.get("mode") != "keyword"):
        result = memory.search(**options)
    if result.degraded:
        # Indexing knows why there are no vectors; the search sees only that there are none.
        result = replace(result, degraded=cause or result.degraded)
        warn(f"{result.mode} search only: {result.degraded}")
    yield result
    if result.pending and result.mode != "keyword":
        inform(f"Only keywords can find the {counted(result.pending, 'chunk')} still to be embedded.")
    if not result.hits:
        inform("Nothing matches.")
    elif all(hit.weak for hit in result.hits):
        inform("All matches are weak: these are the nearest, and may not answer.")
    _print_hits([hit for hit in result.hits if hit.status != WITHHELD], result.query)
    for hit in (hit for hit in result.hits if hit.status == WITHHELD):
        print(one_line(f"{hit.id} (withheld by {hit.scope})"))
    for remark in remarks(result, settings_file()):
        inform(one_line(remark))


@verb(Recall.context, without="now log", task="TASK...")
def context(memory: Recall, as_json: bool, **options: Any) -> Output:
    """Print what an agent should know for a task: approved rules, then relevant memories."""
    with memory.head_start(model=bool(options.get("task"))):
        pack = memory.context(**options)
    if pack.status == "offline":
        if as_json:
            print_json(pack)
        raise StoreError(pack.degraded)
    if pack.degraded:
        warn(f"{pack.mode} search only: {pack.degraded}")
    yield pack
    for part in filter(None, (pack.text, pack.hint)):
        print(part)
    if pack.omitted:
        inform(f"{counted(pack.omitted, 'memory')} did not fit; raise --budget for more.")
    elif not pack.text:
        inform("Nothing to recall.")
    if pack.missing and not pack.text:
        inform(one_line(remark_on(pack.missing)))


@verb(Recall.ask, without="now", question="QUESTION...")
def ask(memory: Recall, as_json: bool, **options: Any) -> None:
    answer = memory.ask(**options)
    warn(*answer.warnings)
    if as_json:
        print_json(answer)
    else:
        print(plain(answer.text), end="\n\n" if answer.hits else "\n")
        _print_hits(answer.hits, options["question"])
    if answer.degraded:
        raise RecallError(answer.degraded)


@verb(Recall.get)
def get(memory: Recall, **options: Any) -> Output:
    """Show one memory whole, whatever its status, with its history, evidence, links and backlinks."""
    yield (found := memory.get(**options))
    print_memory(found)


@verb(Recall.list, without="source offset")
def list_(memory: Recall, limit: int = 100, everything: bool = False, **options: Any) -> Output:
    """List memories, newest first.

    limit: How many at most; 0 for no limit.
    everything: The same as --status all.
    """
    if limit < 0:
        raise UsageError(f"--limit cannot be {limit}; give a whole number from 0")
    if everything:
        options["status"] = "all"
    found = memory.list(limit=limit + 1 if limit else None, **options)
    shown = found[: limit or None]
    yield {"memories": shown, "more": len(found) > len(shown)}
    print_rows(shown)
    if len(found) > len(shown):
        inform("There are more; --limit 0 lists them all.")
    elif not found:
        inform("Nothing matches.")


def _print_hits(hits: Iterable[Hit], query: str) -> None:
    terms = frozenset(count_terms(query))
    width = max(30, min(shutil.get_terminal_size().columns, _MAX_WIDTH) - len(_INDENT))
    for place, hit in enumerate(hits, 1):
        if place > 1:
            print()
        name = styled(one_line(hit.title or hit.author or ""), "bold")
        print(*filter(None, (f"{place}.", name, styled(_labels(hit), "dim"))))
        for line in _excerpt(hit, terms, width):
            print(_INDENT + "".join(styled(it, "match") if is_term else it for it, is_term in pieces(line, terms)))
        named = styled(f"  id {one_line(hit.id)}", "dim") if not hit.path.endswith(hit.id) else ""
        print(_INDENT + styled(one_line(f"{hit.path}:{hit.line}"), "cyan") + named)
        for entry in _explanation(hit.explain or {}):
            for line in textwrap.wrap(entry, width, subsequent_indent="  "):
                print(_INDENT + styled(line, "dim"))


def _labels(hit: Hit) -> str:
    unusual = [value for value in (hit.status, hit.scope) if value not in ("active", "project")]
    unusual += [f"linked from {hit.linked_from}"] if hit.linked_from else []
    unusual += [f"stale: {hit.stale}"] if hit.stale else []
    return one_line(f"({', '.join([hit.category, age(hit.created), *unusual, *['weak match'] * hit.weak])})")


def _excerpt(hit: Hit, terms: frozenset[str], width: int) -> list[str]:
    """Return about four lines, which hold the most of the query's terms."""
    first, _, rest = hit.text.partition("\n")
    text = rest if rest.strip() and first.strip("# \r") == hit.title else hit.text
    words = " ".join(plain(_with_best_rows(text, terms)).split())
    return textwrap.wrap(best_stretch(words, terms, _EXCERPT_LINES * width), width, break_on_hyphens=False)


def _with_best_rows(text: str, terms: frozenset[str]) -> str:
    """Return the text with only those rows of each table, below its header, that hold the most of the terms."""

    def best(table: re.Match[str]) -> str:
        held = {row: len(terms & count_terms(row).keys()) for row in table[0].splitlines(keepends=True)}
        most = max(held.values())
        kept = [row for row in held if held[row] == most]
        return table[0] if len(kept) == len(held) else "".join(["… ", *kept])

    return _ROWS.sub(best, text)


def _explanation(explain: dict[str, Any]) -> list[str]:
    """Return a line for each entry: a leg's figures, the features' shares, or reasons."""

    def shown(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{name} {figure}" for name, figure in value.items()) or "not found"
        return "; ".join(value) if isinstance(value, list) else str(value)

    return [f"{name}: {shown(value)}" for name, value in explain.items() if value != []]
