"""Every error that Recall raises on purpose, and a run's notices. A message has the cause, then the remedy."""

from typing import NamedTuple


class RecallError(Exception):
    """The base of Recall's errors."""


class UsageError(RecallError, ValueError):
    """An argument is wrong. The commands exit with 2."""


class NotFoundError(RecallError, LookupError):
    """No memory has this id."""


class AmbiguousIdError(RecallError, LookupError):
    """Several memories have this id. The message lists the qualified ids to choose from."""


class NotAllowedError(RecallError):
    """An agent has asked for something that only the user may see or do."""


class StoreError(RecallError):
    """The store is missing, busy, unwritable or too new."""


class BusyError(StoreError):
    """Another process holds the store's lock."""


class DamagedIndexError(StoreError):
    """Something under `index/` cannot be trusted, and must be rebuilt from the files."""


class VectorsUnavailableError(RecallError):
    """The model or the vector table cannot be used. Callers go on with keywords."""


class Notice(NamedTuple):
    path: str
    reason: str
