"""Memories for people to read."""

from collections.abc import Iterable

from indexer.memory import Memory, format_time
from indexer.text.plain import plain
from recall.interfaces.cli.output import age, counted, inform, one_line, print_json, styled, warn
from recall.results import Details, Related, Saved, opening

_LABEL_WIDTH = 13


def print_rows(memories: Iterable[Memory]) -> None:
    for memory in memories:
        states = [*[memory.status] * (memory.status != "active"), *["pinned"] * memory.pinned]
        facts = f"{memory.created:%Y-%m-%d}  {', '.join([memory.category, *states])}"
        text = one_line(memory.title or opening(memory))
        print(styled(one_line(memory.id), "cyan"), styled(one_line(facts), "dim"), text, sep="  ")


def print_memory(memory: Memory) -> None:
    """Print the whole text, then whatever else is known."""
    if memory.title and memory.title not in memory.text.partition("\n")[0]:
        print(styled(one_line(memory.title), "bold"))
    print(plain(memory.text), end="\n\n")
    for label, values in _facts(memory).items():
        for at, value in enumerate(value for value in values if value):
            print(styled(f"{'' if at else label:<{_LABEL_WIDTH}}", "dim") + one_line(value))
    if isinstance(memory, Details):
        for side, others in (("before", memory.before), ("after", memory.after)):
            for other in others:
                print("\n" + styled(one_line(f"{side}: {other.id} {other.author or ''}"), "dim"))
                print(plain(other.text))


def report_saved(saved: Saved, as_json: bool) -> None:
    """Print the id on stdout, for scripts, and the rest on stderr."""
    masked = dict(saved.masked)
    if hidden := masked.pop("private", 0):
        inform(f"Not kept: {counted(hidden, '<private> span')}.")
    if masked:
        inform("Masked: " + ", ".join(f"{count} {kind}" for kind, count in masked.items()))
    for warning in saved.warnings:
        warn(warning)
    if as_json:
        print_json(saved)
        return
    print(one_line(saved.id))
    if saved.repeat:
        inform(f"Already known; seen {counted(saved.seen_count, 'time')}.")
    if saved.status == "proposed":
        inform("It stays out of searches until `recall review` accepts it.")
    for other in saved.similar:
        inform(one_line(f"Possible {other.kind} of {other.id}: {other.text}"))


def _facts(memory: Memory) -> dict[str, Iterable[str | None]]:
    def time(name: str) -> str | None:
        value = getattr(memory, name)
        return value and format_time(value.replace(microsecond=0))

    def others(related: Iterable[Related]) -> list[str]:
        return [f"{each.id} ({each.kind}, {each.status}) {each.text}" for each in related]

    facts: dict[str, Iterable[str | None]] = {
        "id": [memory.id],
        "category": [memory.category],
        "status": [memory.status + ", pinned" * memory.pinned],
        "created": [f"{time('created')} ({age(memory.created)})" if memory.created else None],
        "seen": [time("last_seen") and f"{counted(memory.seen_count, 'time')}, last {time('last_seen')}"],
        "valid until": [time("valid_until")],
        **{name: [getattr(memory, name)] for name in ("key", "thread", "author")},
        **{name: [", ".join(getattr(memory, name))] for name in ("tags", "files", "aliases", "supersedes")},
        "confidence": [None if memory.confidence is None else f"{memory.confidence:g}"],
        "sensitivity": [None if memory.sensitivity == "internal" else memory.sensitivity],
        **{name: getattr(memory, name) for name in ("when", "commands", "evidence")},
        "links": [f"{link.to} ({link.kind})" for link in memory.links],
    }
    if isinstance(memory, Details):
        facts["backlinks"], facts["history"] = others(memory.backlinks), others(memory.history)
        facts["events"] = [
            f"{event.at:%Y-%m-%d} {event.action}" + (f" by {event.by}" if event.by else "") for event in memory.events
        ]
    return facts | {"file": [f"{memory.path}:{memory.line}"]}
