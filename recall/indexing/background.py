"""Finishes what a search or an `add` has left, in a thread or a detached process. Nothing depends on its surviving."""

import os
import sys
import threading
from contextlib import suppress
from datetime import timedelta

from indexer.errors import BusyError, RecallError
from indexer.store.failures import recent_failures, record_failure
from indexer.store.layout import Layout
from recall.workspace.stores import Workspace

_TASK = "background"
_PAUSE_AFTER_FAILURE = timedelta(minutes=10)
_MAX_ROUNDS = 5
# Windows: DETACHED_PROCESS leaves the console, and CREATE_NEW_PROCESS_GROUP its Ctrl-C.
_WINDOWS_DETACHED = 0x8 | 0x200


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
                threading.Thread(target=_work, args=[workspace.at(layout, model)], daemon=True).start()


def _spawn(layout: Layout, model: str) -> None:
    import subprocess

    # With -P, a file in the project cannot pose as a module.
    subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(layout.root), model],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=_WINDOWS_DETACHED if sys.platform == "win32" else 0,
    )


def _work(workspace: Workspace) -> None:
    from recall.indexing.runs import Embedding, index

    try:
        with workspace.store.background_lock(0):
            # What is added during one round starts no worker of its own, so the next round takes it.
            for _ in range(_MAX_ROUNDS):
                report = index(workspace, (), Embedding(), create=False)
                if report.degraded and workspace.models.fingerprint(workspace.store):
                    raise RecallError(report.degraded)
                if not (report.embedded or report.added or report.updated):
                    break
    except BusyError:
        pass
    except Exception as error:
        if workspace.layout.exists():
            record_failure(workspace.layout, _TASK, str(error))


def _main(root: str, model: str) -> None:
    from indexer import native

    native.probing = True
    if hasattr(os, "nice"):
        os.nice(10)
    workspace = Workspace(root, None)
    _work(workspace.at(workspace.layout, model))


if __name__ == "__main__":
    _main(*sys.argv[1:])
