"""One short-lived process that finishes what a search or an `add` has left. Nothing depends on its surviving."""

import os
import sys
from contextlib import suppress
from datetime import timedelta

from indexer.errors import BusyError, RecallError
from indexer.store.failures import recent_failures, record_failure
from indexer.store.layout import Layout
from recall.workspace.stores import Workspace

_TASK = "background"
_PAUSE_AFTER_FAILURE = timedelta(minutes=10)
_MAX_ROUNDS = 5


def start_if_wanted(workspace: Workspace) -> None:
    if not workspace.wants_indexing or os.environ.get("RECALL_BACKGROUND") == "0":
        return
    import subprocess

    for layout in workspace.layouts("all").values():
        with suppress(RecallError, OSError):
            store = workspace.open_store(layout).store
            if any(failure.task == _TASK for failure in recent_failures(layout, _PAUSE_AFTER_FAILURE)):
                continue
            with store.background_lock(0):
                model = workspace.models.name(workspace.store if workspace.layout.exists() else store)
            # With -P, a file in the project cannot pose as a module.
            subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(layout.root), model],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )


def _work(root: str, model: str) -> None:
    from indexer import native
    from recall.indexing.runs import Embedding, index

    native.probing = True
    os.environ["RECALL_MODEL"] = model  # Passed as an argument, it would become the store's own.
    if hasattr(os, "nice"):
        os.nice(10)
    workspace = Workspace(root, None)
    try:
        with workspace.store.background_lock(0):
            # What is added during one round starts no process of its own, so the next round takes it.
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
            record_failure(Layout.at(root), _TASK, str(error))


if __name__ == "__main__":
    _work(*sys.argv[1:])
