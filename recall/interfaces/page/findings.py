"""Keeps what `consolidate` found, which takes too long on most stores to be repeated for each click."""

import threading
import time
from concurrent.futures import Future, wait
from functools import lru_cache
from pathlib import Path

from recall.api import Recall
from recall.memories.consolidation import Suggestion

_QUICK_SECONDS = 0.3
# Comparing more than this keeps a core busy for long enough that the user should ask for it.
_MOST_COMPARED_UNASKED = 5000


class Findings:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._survey: Future[list[Suggestion]] | None = None
        self._compared: int | None = None
        """How many memories the store had at a survey that was too slow to repeat for nothing."""

    def latest(self, memory: Recall, *, asked: bool) -> Future[list[Suggestion]] | None:
        """Return the survey, which may still be running, or None if the store is large and nobody has `asked`."""
        size = sum(row.memories for row in memory.timeline())
        with self._lock:
            is_due = asked or (size != self._compared and size <= _MOST_COMPARED_UNASKED)
            if is_due and (self._survey is None or self._survey.done()):
                self._survey = Future()
                # A daemon, so that Ctrl-C need not wait for it.
                threading.Thread(target=self._make, args=[memory, size, self._survey], daemon=True).start()
            survey = self._survey
        wait([survey] if survey else [], _QUICK_SECONDS)
        return survey

    def _make(self, memory: Recall, size: int, survey: Future[list[Suggestion]]) -> None:
        start = time.monotonic()
        try:
            findings = memory.consolidate().findings
        except Exception as error:
            self._compared = None
            survey.set_exception(error)
        else:
            self._compared = size if time.monotonic() - start > _QUICK_SECONDS / 2 else None
            survey.set_result(findings)


@lru_cache(maxsize=8)
def findings_of(store: Path) -> Findings:
    return Findings()
