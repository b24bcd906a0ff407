"""Loads the model beside other work, so that a caller with a deadline can answer from keywords meanwhile."""

import threading
from contextlib import suppress

from recall.context.items import nearest_store
from recall.results import Mode
from recall.workspace.stores import Workspace

STILL_LOADING = "the model is still loading"


class Warming:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._thread = threading.Thread(target=self._load, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def mode(self, wait: float) -> Mode:
        """The best mode that can begin within `wait` seconds."""
        if self._thread.is_alive():
            self._thread.join(max(0.0, wait))
        return "keyword" if self._thread.is_alive() else "hybrid"

    def _load(self) -> None:
        with suppress(Exception):  # The search meets the same fault, and reports it.
            self._workspace.models.embedder(nearest_store(self._workspace))
