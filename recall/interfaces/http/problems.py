"""Turns whatever goes wrong with a request into one typed error."""

from dataclasses import dataclass
from typing import Literal

from indexer import errors

Kind = Literal[
    "usage", "unauthorized", "not_allowed", "not_found", "ambiguous_id", "conflict", "too_large", "busy", "store"
]  # fmt: skip


@dataclass(frozen=True)
class Problem:
    """An error. The message is one line: the cause, then the remedy."""

    type: Kind
    message: str


STATUSES: dict[Kind, int] = {
    "usage": 400,
    "unauthorized": 401,
    "not_allowed": 403,
    "not_found": 404,
    "ambiguous_id": 409,
    "conflict": 409,
    "too_large": 413,
    "store": 500,
    "busy": 503,
}
# The first that fits is taken.
_KINDS: dict[type[Exception], Kind] = {
    errors.UsageError: "usage",
    errors.NotAllowedError: "not_allowed",
    errors.NotFoundError: "not_found",
    errors.AmbiguousIdError: "ambiguous_id",
    errors.BusyError: "busy",
    errors.StoreError: "store",
    OSError: "store",
}


def kind_of(error: Exception) -> Kind:
    """Return the kind of a library error. Those of no special class say that the store's state is in the way."""
    return next((kind for cause, kind in _KINDS.items() if isinstance(error, cause)), "conflict")
