"""`recall index --watch`."""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace

import watchfiles

from indexer.errors import BusyError
from indexer.store.sources import own_sources, registered
from recall.indexing import Embedding, IndexReport, index
from recall.workspace import Workspace

# Events are only hints: on some file systems none come, so the sources are also checked this often.
_POLL_MILLISECONDS = 5000


def watch_sources(workspace: Workspace, last: IndexReport) -> Iterator[IndexReport]:
    """A report for each run that changes something, without the notices that the one before it had."""
    while True:
        sys.stdout.flush()
        _wait(workspace)
        try:
            report = index(workspace, (), Embedding(), create=False)
        except BusyError:
            continue
        if report.added or report.updated or report.removed or report.embedded:
            yield replace(
                report,
                degraded=None if report.degraded == last.degraded else report.degraded,
                skipped=sorted(set(report.skipped) - set(last.skipped)),
                warnings=[warning for warning in report.warnings if warning not in last.warnings],
            )
            last = report


def _wait(workspace: Workspace) -> None:
    layout = workspace.layout
    sources = (*registered(workspace.store), *own_sources(workspace.store))
    paths = [layout.config.parent, *(source.path for source in sources if source.path.exists())]
    derived = watchfiles.DefaultFilter(ignore_paths=[layout.index, layout.state])
    changes = watchfiles.watch(
        *paths,
        watch_filter=derived,
        rust_timeout=_POLL_MILLISECONDS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    try:
        next(changes)
    except OSError:  # A source has gone, or the system has no watches left.
        time.sleep(_POLL_MILLISECONDS / 1000)
    finally:
        changes.close()
