"""Search results for people to read."""

import re
import shutil
import textwrap
from typing import Any

from indexer.text.analysis import count_terms, matches
from indexer.text.plain import plain
from recall.interfaces.cli.output import age, one_line, styled
from recall.results import Hit, SearchResult

_INDENT = "   "
_EXCERPT_LINES = 4
_MAX_WIDTH = 110
_ROWS = re.compile(r"(?<=\|\n)(?:\|.*\n?)+")  # All of a table but its first line.


def print_hits(result: SearchResult) -> None:
    terms = frozenset(count_terms(result.query))
    width = max(30, min(shutil.get_terminal_size().columns, _MAX_WIDTH) - len(_INDENT))
    for place, hit in enumerate(result.hits, 1):
        if place > 1:
            print()
        name = styled(one_line(hit.title or hit.author or ""), "bold")
        print(*filter(None, (f"{place}.", name, styled(_facts(hit), "dim"))))
        for line in _excerpt(hit, terms, width):
            print(_INDENT + _highlight(line, terms))
        named = styled(f"  id {one_line(hit.id)}", "dim") if not hit.path.endswith(hit.id) else ""
        print(_INDENT + styled(one_line(f"{hit.path}:{hit.line}"), "cyan") + named)
        for entry in _explanation(hit.explain or {}):
            for line in textwrap.wrap(entry, width, subsequent_indent="  "):
                print(_INDENT + styled(line, "dim"))


def _facts(hit: Hit) -> str:
    unusual = [value for value in (hit.status, hit.scope) if value not in ("active", "project")]
    unusual += [f"linked from {hit.linked_from}"] if hit.linked_from else []
    return one_line(f"({', '.join([hit.category, age(hit.created), *unusual, *['weak match'] * hit.weak])})")


def _excerpt(hit: Hit, terms: frozenset[str], width: int) -> list[str]:
    """The run of lines that holds the most of the query's terms."""
    first, _, rest = hit.text.partition("\n")
    text = rest if rest.strip() and first.strip("# \r") == hit.title else hit.text
    lines = textwrap.wrap(" ".join(plain(_with_best_rows(text, terms)).split()), width, break_on_hyphens=False)
    held = [terms & count_terms(line).keys() for line in lines]
    starts = range(max(1, len(lines) - _EXCERPT_LINES + 1))
    start = max(starts, key=lambda at: len(set[str]().union(*held[at : at + _EXCERPT_LINES])))
    shown = lines[start : start + _EXCERPT_LINES]
    if start:
        shown[0] = "…" + shown[0]
    if start + _EXCERPT_LINES < len(lines):
        shown[-1] += "…"
    return shown


def _with_best_rows(text: str, terms: frozenset[str]) -> str:
    """Return the text with only those rows of each table, below its header, that hold the most of the terms."""

    def best(table: re.Match[str]) -> str:
        held = {row: len(terms & count_terms(row).keys()) for row in table[0].splitlines(keepends=True)}
        most = max(held.values())
        kept = [row for row in held if held[row] == most]
        return table[0] if len(kept) == len(held) else "".join(["… ", *kept])

    return _ROWS.sub(best, text)


def _highlight(line: str, terms: frozenset[str]) -> str:
    pieces, done = [], 0
    for start, end in matches(line, terms):
        pieces += [line[done:start], styled(line[start:end], "match")]
        done = end
    return "".join(pieces) + line[done:]


def _explanation(explain: dict[str, Any]) -> list[str]:
    """Return a line for each entry: a leg's figures, the features' shares, or reasons."""

    def shown(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{name} {figure}" for name, figure in value.items()) or "not found"
        return "; ".join(value) if isinstance(value, list) else str(value)

    return [f"{name}: {shown(value)}" for name, value in explain.items() if value != []]
