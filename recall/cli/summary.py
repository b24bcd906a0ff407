"""What `index` and `reindex` say when they are done."""

from collections import defaultdict

from recall.cli.output import counted, inform, one_line, print_json, warn
from recall.results import UNSUPPORTED, IndexReport

_NAMES_SHOWN = 20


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
    for warning in report.warnings:
        warn(warning)
    by_reason = defaultdict(list)
    for path, reason in report.skipped:
        by_reason[reason].append(path)
    for reason, paths in by_reason.items():
        # A code base has thousands of files that are no notes, and they would bury the skips that matter.
        shown = paths[:_NAMES_SHOWN] if reason == UNSUPPORTED else paths
        for path in shown:
            inform(one_line(f"skipped {path}: {reason}"))
        if len(shown) < len(paths):
            inform(f"skipped {len(paths) - len(shown):,} more for that reason; --json names them all")
