"""Prints for people and programs. Data goes to stdout, the rest to stderr, and no memory can steer the terminal."""

import json
import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from indexer.memory import Memory, format_time
from indexer.pipeline import Progress
from indexer.text.plain import UNSAFE, plain
from recall.results import Details, ago, counted, day_of, opening, to_json

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36", "match": "1;33"}
_UNITS = {"reading": "files", "embedding": "chunks", "namespaces": "rebuilt"}
_LINE_SECONDS = 10.0
_JSON_SECONDS = 1.0
_LABEL_WIDTH = 13


def one_line(text: str) -> str:
    return " ".join(plain(text).split())


def styled(text: str, style: str) -> str:
    """Return plain text, with a style if stdout is a terminal."""
    wanted = os.environ.get("FORCE_COLOR") or (sys.stdout.isatty() and os.environ.get("TERM") != "dumb")
    if text and wanted and not os.environ.get("NO_COLOR"):
        return f"\x1b[{_STYLES[style]}m{plain(text)}\x1b[0m"
    return plain(text)


def print_json(data: Any) -> None:
    text = json.dumps(to_json(data), ensure_ascii=False, indent=2)
    print(UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def warn(*messages: str) -> None:
    for message in messages:
        print("warning:", one_line(message), file=sys.stderr)


def inform(message: str) -> None:
    print(plain(message), file=sys.stderr)


def inform_of_masks(masked: Mapping[str, int]) -> None:
    if masked:
        inform("Masked: " + ", ".join(f"{count} {kind}" for kind, count in masked.items()))


def age(then: datetime) -> str:
    seconds = (datetime.now(UTC) - then).total_seconds()
    return f"dated {day_of(then)}" if seconds < -86_400 else ago(seconds)


@contextmanager
def progress_display(*, as_json: bool = False) -> Iterator[Progress]:
    """Show the progress of a long job on stderr: as bars in a terminal, or else as a line now and then."""
    if as_json or not sys.stderr.isatty():
        yield _progress_lines(as_json)
        return
    from rich import progress as rich
    from rich.console import Console

    columns = "{task.description:<9}", rich.BarColumn(), rich.MofNCompleteColumn(), rich.TimeRemainingColumn()
    tasks: dict[str, rich.TaskID] = {}
    with rich.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)

        yield show


def _progress_lines(as_json: bool) -> Progress:
    started, shown = dict[str, float](), time.monotonic()

    def show(stage: str, done: int, total: int) -> None:
        nonlocal shown
        elapsed = (now := time.monotonic()) - started.setdefault(stage, now)
        if now - shown > (_JSON_SECONDS if as_json else _LINE_SECONDS) or (as_json and done in (0, total)):
            shown, rate = now, done / elapsed if elapsed else 0.0
            left = round((total - done) / rate) if rate else None
            event = {"stage": stage, "done": done, "total": total, "rate": round(rate, 1), "seconds_left": left}
            pace = "" if left is None else f", {rate:,.0f}/s, {timedelta(seconds=left)} left"
            inform(json.dumps(event) if as_json else f"{stage}: {done:,}/{total:,} {_UNITS[stage]}{pace}")

    return show


def print_rows(memories: Iterable[Memory]) -> None:
    for memory in memories:
        states = [*[memory.status] * (memory.status != "active"), *["pinned"] * memory.pinned]
        facts = f"{memory.created and day_of(memory.created)}  {', '.join([memory.category, *states])}"
        text = one_line(memory.title or opening(memory))
        print(styled(one_line(memory.id), "cyan"), styled(one_line(facts), "dim"), text, sep="  ")


def print_facts(facts: Mapping[str, str | Iterable[str | None] | None], indent: str = "") -> None:
    """Print each fact that has a value after its label, and several values below one another."""
    for label, values in facts.items():
        for at, value in enumerate(filter(None, [values] if isinstance(values, str) else values or ())):
            print(indent + styled(f"{'' if at else label:<{_LABEL_WIDTH}}", "dim") + one_line(value))


def print_memory(memory: Memory) -> None:
    """Print the whole text, then whatever else is known."""
    if memory.title and memory.title not in memory.text.partition("\n")[0]:
        print(styled(one_line(memory.title), "bold"))
    print(plain(memory.text), end="\n\n")
    print_facts(_facts(memory))
    if isinstance(memory, Details):
        for side, others in (("before", memory.before), ("after", memory.after)):
            for other in others:
                print("\n" + styled(one_line(f"{side}: {other.id} {other.author or ''}"), "dim"))
                print(plain(other.text))


def _facts(memory: Memory) -> dict[str, Any]:
    def time(value: datetime | None) -> str | None:
        return format_time(value.replace(microsecond=0)) if value else None

    facts: dict[str, Any] = {
        "id": memory.id,
        "category": memory.category,
        "status": memory.status + ", pinned" * memory.pinned,
        "created": memory.created and f"{time(memory.created)} ({age(memory.created)})",
        "seen": memory.last_seen and f"{counted(memory.seen_count, 'time')}, last {time(memory.last_seen)}",
        "valid until": time(memory.valid_until),
        **{name: getattr(memory, name) for name in ("key", "thread", "author", "when", "commands", "evidence")},
        **{name: ", ".join(getattr(memory, name)) for name in ("tags", "files", "aliases", "supersedes")},
        "confidence": None if memory.confidence is None else f"{memory.confidence:g}",
        "sensitivity": None if memory.sensitivity == "internal" else memory.sensitivity,
        "links": [f"{link.to} ({link.kind})" for link in memory.links],
    }
    if isinstance(memory, Details):
        facts["stale"] = memory.stale
        for name, related in (("backlinks", memory.backlinks), ("history", memory.history)):
            facts[name] = [f"{each.id} ({each.kind}, {each.status}) {each.text}" for each in related]
        facts["events"] = [f"{day_of(at)} {action}" + f" by {by}" * bool(by) for at, action, by in memory.events]
    return facts | {"file": f"{memory.path}:{memory.line}"}
