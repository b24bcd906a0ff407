"""Loads the model beside other work, so that a caller with a deadline can answer from keywords meanwhile."""

import threading
from contextlib import suppress

from recall.results import Mode
from recall.stores.workspace import Workspace

STILL_LOADING = "the model is still loading"


class Warming:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._thread: threading.Thread | None = None
        self._patience = 0.0

    def start(self, patience: float) -> None:
        """Begin to load, unless that has begun. From now on a search waits `patience` seconds for the model."""
        self._patience = max(0.0, patience)
        if self._thread is None:
            self._thread = threading.Thread(target=self._load, daemon=True)
            self._thread.start()

    def mode(self, wanted: Mode) -> Mode:
        """Return `wanted`, or "keyword" if the model does not arrive in time."""
        if wanted not in ("hybrid", "vector") or self._thread is None or not self._thread.is_alive():
            return wanted
        self._thread.join(self._patience)
        return "keyword" if self._thread.is_alive() else wanted

    def _load(self) -> None:
        with suppress(Exception):  # The search meets the same fault, and reports it.
            embedder = self._workspace.models.embedder(self._workspace.nearest_store)
            from recall.examples import are_cached, example_vectors

            self._workspace.wants_indexing |= not are_cached(embedder.fingerprint)
            example_vectors(embedder)
