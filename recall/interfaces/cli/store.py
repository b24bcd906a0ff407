"""The verbs that fill a store and look after it: init, index, sources, reindex, status and doctor."""

import os
import re
import shlex
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import PurePath
from typing import Any

import typer

from indexer.errors import RecallError, UsageError
from indexer.store.layout import STORE_NAME
from recall.api import Recall, global_store
from recall.arguments import Strings
from recall.interfaces.cli.command import Output, Place, open_recall, verb
from recall.interfaces.cli.output import inform, one_line, print_facts, print_json, progress_display, styled, warn
from recall.results import IndexReport, counted

_MAX_LINES = 10
_EXAMPLES = 3
_TYPES_SHOWN = 4
_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}
_ALL = "--json names them all"
_PLACE = re.compile(r"\A.*?: (?:line \d+: )?")
_NUMBER = re.compile(r"(?<![\w-])\d[\d-]*")


@verb()
def init(place: Place) -> Output:
    """Create a store, fetch its model, and list the memory of other tools that it could read. It reads none."""
    if not (place["store"] or place["use_global"]):
        # A new store belongs in this folder, even if one above it has its own.
        place["store"] = os.environ.get("RECALL_STORE") or STORE_NAME
    done = open_recall(**place).init()
    if done.degraded:
        warn(f"searches will use keywords: {done.degraded}")
    yield done
    print(one_line(f"{'Created' if done.created else 'There is already'} a store at {done.store}"))
    if done.moved_from:
        print(one_line(f"Restored the approved rules, outside sources and grants that it had at {done.moved_from}"))
    kinds: dict[tuple[Any, Any, Any], list[str]] = {}
    for each in done.found:
        kinds.setdefault((each["format"], each["inside"], each["transcripts"]), []).append(str(each["path"]))
    for (kind, inside, transcripts), paths in kinds.items():
        print(one_line(f"Found {kind}{'' if inside else ', outside the project'}:"))
        print("  " + one_line(shlex.join(["recall", "index", *paths, *["--transcripts"] * transcripts])))
    print("Next: `recall index .` reads the notes in this project.")


@verb(Recall.index, paths="PATHS...")
def index(memory: Recall, as_json: bool, paths: Strings = (), watch: bool = False, **options: Any) -> None:
    """Add files or folders as sources, and bring the store up to date with all its sources.

    watch: Keep up with changes until interrupted.
    """
    with progress_display() as progress:
        report = memory.index(*paths, progress=progress, **options)
    _print_summary(report, as_json=as_json)
    named = {os.path.realpath(path) for path in paths if os.path.isfile(path)}
    for path, reason in (each for each in report.skipped if named and os.path.realpath(each.path) in named):
        raise RecallError(f"{path} cannot be read: {reason}")
    if not (report.memories or as_json or memory.sources().sources):
        inform("Name what to read: `recall index PATH`.")
    if watch:
        inform("Watching for changes; Ctrl-C stops.")
        with suppress(KeyboardInterrupt):
            sys.stdout.flush()
            for later in memory.watch(report):
                _print_summary(later, as_json=as_json)
                sys.stdout.flush()


@verb(Recall.sources, remove="--remove PATH", readmit="--readmit PATH")
def sources(memory: Recall, **options: Any) -> Output:
    found = memory.sources(**options)
    for path in found.removed:
        inform(one_line(f"Removed the source {path}"))
    warn(*found.warnings)
    yield {"sources": found.sources}
    for each in found.sources:
        facts = [counted(each.memories, "memory"), *["with transcripts"] * each.transcripts, *["absent"] * each.absent]
        print(one_line(f"{each.path} ({', '.join(facts)})"))
    if not found.sources:
        inform("There are no sources; `recall index PATH` adds one.")


@verb(Recall.reindex, ray="--ray ADDRESS")
def reindex(place: Place, as_json: bool, dry_run: bool = False, **options: Any) -> Output:
    """Rebuild the index beside the live one, then switch to it. Unchanged text keeps its vectors.

    dry_run: Estimate the work, and change nothing.
    """
    if dry_run and options["namespaces"]:
        raise UsageError("--dry-run estimates one store; give --namespace NAME in place of --all-namespaces")
    if dry_run and place["use_global"] and not place["store"]:
        place |= {"store": str(global_store()), "use_global": False}  # Opened as the global store, it would be created.
    memory = open_recall(**place)
    run = partial(memory.estimate, device=options.get("device")) if dry_run else partial(memory.reindex, **options)
    with progress_display(as_json=as_json) as progress:
        work = run(progress=progress)
    if isinstance(work, IndexReport):
        _print_summary(work, as_json=as_json)
        return
    if work.degraded:
        warn(f"the time cannot be estimated: {work.degraded}")
    yield work
    print(f"{counted(work.files, 'file')} in {counted(work.chunks, 'chunk')}")
    print(one_line(f"{counted(work.reuse, 'vector')} to reuse, {work.embed:,} to embed with the model {work.model}"))
    if work.seconds is not None:
        print(f"About {timedelta(seconds=max(1, round(work.seconds)))} on this machine. Nothing was changed.")


@verb(Recall.status)
def status(memory: Recall, **options: Any) -> Output:
    yield (report := memory.status(**options))
    chunks = f"{report.chunks:,}, of which {report.pending:,} wait for a vector"
    print_facts({"store": report.store, "model": report.model, "memories": f"{report.memories:,}", "chunks": chunks})
    for name in ("by_status", "by_category", "by_age", "by_source", "llm"):
        print_facts({name.removeprefix("by_"): ", ".join(f"{key} {n:,}" for key, n in getattr(report, name).items())})
    print_facts({"skipped": [f"{path}: {reason}" for path, reason in report.skipped]})
    for name, each in report.namespaces.items():
        print_facts({"namespace": f"{name}: {counted(each.memories, 'memory')}, {each.pending:,} waiting for a vector"})


@verb()
def doctor(memory: Recall, as_json: bool) -> None:
    """Find what is wrong, and say how to mend it. Exits with 1 if there is an error."""
    from recall.hosts import install

    findings = memory.doctor()
    if memory.exists():
        findings += install.findings(memory)
    if as_json:
        print_json({"findings": findings})
    else:
        for check, level, message, remedy in findings:
            print(styled(f"{level:<8}", _COLOURS[level]), one_line(f"{check}: {message}"))
            if remedy:
                print(f"{'':<8} → {one_line(remedy)}")
    if any(finding.level == "error" for finding in findings):
        raise typer.Exit(1)


def _print_summary(report: IndexReport, *, as_json: bool) -> None:
    if report.degraded:
        warn(f"searches will use keywords where vectors are missing: {report.degraded}")
    if as_json:
        print_json(report)
        return
    print_notices(report)
    changes = {"added": report.added, "updated": report.updated, "removed": report.removed}
    changed = ", ".join(f"{count:,} {what}" for what, count in changes.items() if count) or "nothing changed"
    origins = {"embedded": report.embedded, "from the shared table": report.shared, "pending": report.pending}
    vectors = [f"{count:,} {what}" for what, count in origins.items() if count]
    if report.published is not None:
        vectors.append(f"{report.published:,} published")
    chunks = counted(report.chunks, "chunk") + (f" ({', '.join(vectors)})" if vectors else "")
    print(f"{counted(report.memories, 'memory')} ({changed}) in {chunks}")


def print_notices(report: IndexReport) -> None:
    for line in _abridged((_PLACE.sub("", warning), warning) for warning in report.warnings):
        warn(line)
    # A code base has thousands of files that are no notes, and they would bury the skips that matter.
    many = [reason for reason, count in Counter(each.reason for each in report.skipped).items() if count > _MAX_LINES]
    for line in _abridged((why, f"skipped {path}: {why}") for path, why in report.skipped if why not in many):
        inform(one_line(line))
    for reason in many:
        types = Counter(
            PurePath(path).suffix.lower() or "no extension" for path, why in report.skipped if why == reason
        )
        listed = [suffix for suffix, _ in types.most_common(_TYPES_SHOWN)] + ["…"] * (len(types) > _TYPES_SHOWN)
        inform(one_line(f"skipped {types.total():,} files ({', '.join(listed)}): {reason}; {_ALL}"))


def _abridged(lines: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Yield the lines, each given after its cause. When they would fill a screen, a few stand for each cause."""
    by_cause = defaultdict(list)
    for cause, line in lines:
        by_cause[_NUMBER.sub("", cause)].append(line)
    is_short = sum(map(len, by_cause.values())) <= _MAX_LINES
    shown = _MAX_LINES if is_short else max(1, min(_EXAMPLES, _MAX_LINES // len(by_cause) - 1))
    for alike in by_cause.values():
        yield from alike[:shown]
        if len(alike) > shown:
            yield f"and {len(alike) - shown:,} more like that; {_ALL}"
