"""Indexing that nobody waits for: what a search or an `add` has left, and `recall index --watch`."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from threading import Event, Thread

from indexer import native
from indexer.errors import BusyError, RecallError, StoreError
from indexer.store.layout import Layout
from indexer.store.logs import recent_failures, record_failure
from recall.indexing import Run
from recall.results import UNSUPPORTED, IndexReport
from recall.stores.workspace import Workspace

_TASK = "background"
_PAUSE_AFTER_FAILURE = timedelta(minutes=10)
_MAX_RUNS = 5
# Windows: DETACHED_PROCESS leaves the console, and CREATE_NEW_PROCESS_GROUP its Ctrl-C.
_WINDOWS_DETACHED = 0x8 | 0x200

# Events are only hints: on some file systems none come, so the sources are also checked this often.
_POLL_SECONDS = 5.0
_TICK_MILLISECONDS = 250


def start(workspace: Workspace, *, detach: bool) -> None:
    """Start one worker for each store that has none, unless one has failed there lately."""
    workspace.wants_indexing = False
    if detach and os.environ.get("RECALL_BACKGROUND") == "0":
        return
    for layout in workspace.layouts("all").values():
        with suppress(RecallError, OSError):
            store = workspace.open_store(layout).store
            if any(failure.task == _TASK for failure in recent_failures(layout, _PAUSE_AFTER_FAILURE)):
                continue
            with store.background_lock(0):
                model = workspace.models.name(workspace.nearest_store)
            if detach:
                _spawn(layout, model)
            else:
                Thread(target=_work, args=[workspace.inside(layout), model], daemon=True).start()


def _spawn(layout: Layout, model: str) -> None:
    # With -P, a file in the project cannot pose as a module.
    subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(layout.root), model],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=_WINDOWS_DETACHED if sys.platform == "win32" else 0,
    )


def _work(workspace: Workspace, model: str) -> None:
    workspace.models = workspace.models.using(model)
    try:
        with workspace.store.background_lock(0):
            # What is added during one run starts no worker of its own, so the next run takes it.
            for _ in range(_MAX_RUNS):
                report = Run(workspace, download=False).index()
                if report.degraded and workspace.models.fingerprint(workspace.store):
                    raise RecallError(report.degraded)
                if not (report.embedded or report.added or report.updated):
                    break
    except BusyError:
        pass
    except Exception as error:
        if workspace.layout.exists():
            record_failure(workspace.layout, _TASK, str(error))


def watch_sources(workspace: Workspace, last: IndexReport, until: Event | None = None) -> Iterator[IndexReport]:
    """Yield a report for each run that has news, without the notices that the one before it had."""
    for _ in _moments(workspace, until or Event()):
        try:
            report = Run(workspace, download=False).index()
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
    import watchfiles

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
        return [workspace.layout.root, *(each.path for each in workspace.store.sources if each.path.exists())]
    return [workspace.layout.root]


if __name__ == "__main__":
    native.probing = True
    if hasattr(os, "nice"):
        os.nice(10)
    _work(Workspace(sys.argv[1], None), model=sys.argv[2])
