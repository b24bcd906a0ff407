"""What `index` and `reindex` say when they are done."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from indexer.readers.json_files import NO_MEMORIES
from recall.interfaces.cli.output import counted, inform, one_line, print_json, warn
from recall.results import UNSUPPORTED, IndexReport

_MAX_LINES = 10
_EXAMPLES = 3
_TYPES_SHOWN = 4
_ALL = "--json names them all"
_PLACE = re.compile(r"\A.*?: (?:line \d+: )?")
_NUMBER = re.compile(r"(?<![\w-])\d[\d-]*")


def print_summary(report: IndexReport, *, as_json: bool) -> None:
    if report.degraded:
        warn(f"searches will use keywords where vectors are missing: {report.degraded}")
    if as_json:
        print_json(report)
        return
    print_notices(report)
    changes = {"added": report.added, "updated": report.updated, "removed": report.removed}
    changed = ", ".join(f"{count:,} {what}" for what, count in changes.items() if count) or "nothing changed"
    vectors = [
        f"{count:,} {what}" for what, count in (("embedded", report.embedded), ("pending", report.pending)) if count
    ]
    chunks = counted(report.chunks, "chunk") + (f" ({', '.join(vectors)})" if vectors else "")
    print(f"{counted(report.memories, 'memory')} ({changed}) in {chunks}")


def print_notices(report: IndexReport) -> None:
    for line in _abridged((_PLACE.sub("", warning), warning) for warning in report.warnings):
        warn(line)
    routine = [each for each in report.skipped if each.reason in (UNSUPPORTED, NO_MEMORIES)]
    # A code base has thousands of files that are no notes, and they would bury the skips that matter.
    counted_only = set(routine if len(routine) > _EXAMPLES else ())
    named = (each for each in report.skipped if each not in counted_only)
    for line in _abridged((reason, f"skipped {path}: {reason}") for path, reason in named):
        inform(one_line(line))
    if counted_only:
        types = Counter(PurePath(each.path).suffix.lower() or "without an extension" for each in routine)
        commonest = [f"{count:,} {suffix}" for suffix, count in types.most_common(_TYPES_SHOWN)]
        listed = ", ".join(commonest + ["…"] * (len(types) > _TYPES_SHOWN))
        inform(one_line(f"skipped {len(routine):,} files that hold no notes ({listed}); {_ALL}"))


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
