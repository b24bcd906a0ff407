"""`recall index --watch`."""

import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from threading import Event

import watchfiles

from indexer.errors import RecallError, StoreError
from indexer.store.sources import registered
from recall.indexing.runs import Embedding, index
from recall.results import UNSUPPORTED, IndexReport
from recall.workspace.stores import Workspace

# Events are only hints: on some file systems none come, so the sources are also checked this often.
_POLL_SECONDS = 5.0
_TICK_MILLISECONDS = 250


def watch_sources(workspace: Workspace, last: IndexReport, until: Event | None = None) -> Iterator[IndexReport]:
    """Yield a report for each run that has news, without the notices that the one before it had."""
    for _ in _moments(workspace, until or Event()):
        try:
            report = index(workspace, (), Embedding(), create=False)
        except StoreError as error:
            if not workspace.layout.exists():
                raise
            # A busy store, a full disk and a half-edited config all pass.
            report = replace(last, added=0, updated=0, removed=0, embedded=0, warnings=[str(error)])
        news = replace(
            report,
            degraded=None if report.degraded == last.degraded else report.degraded,
            skipped=sorted(set(report.skipped) - set(last.skipped)),
            warnings=[warning for warning in report.warnings if warning not in last.warnings],
        )
        last = report
        # An editor's swap files come and go, and are no news.
        has_skips = any(each.reason != UNSUPPORTED for each in news.skipped)
        if any((news.added, news.updated, news.removed, news.embedded, news.degraded, news.warnings, has_skips)):
            yield news


def _moments(workspace: Workspace, until: Event) -> Iterator[None]:
    """Yield whenever the sources may have changed. Events go on being collected while the caller works."""
    derived = watchfiles.DefaultFilter(ignore_paths=[workspace.layout.index, workspace.layout.state])
    while not until.is_set():
        paths, due = _places(workspace), 0.0  # Due at once, for what changed before the watch began.
        ticks = watchfiles.watch(
            *paths,
            watch_filter=derived,
            stop_event=until,
            rust_timeout=_TICK_MILLISECONDS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        try:
            with closing(ticks):
                for changes in ticks:
                    if changes or time.monotonic() >= due:
                        yield
                        due = time.monotonic() + _POLL_SECONDS
                        if _places(workspace) != paths:
                            break
        except (OSError, RuntimeError):  # A source has gone, or the system has no watches left.
            yield
            until.wait(_POLL_SECONDS)


def _places(workspace: Workspace) -> list[Path]:
    with suppress(RecallError):
        return [workspace.layout.root, *(each.path for each in registered(workspace.store) if each.path.exists())]
    return [workspace.layout.root]
