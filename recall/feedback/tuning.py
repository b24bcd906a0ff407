"""A store's own threshold for speaking, and whether hooks keep their prompts."""

from collections import Counter
from typing import Literal

from indexer.errors import UsageError
from indexer.store.config import update_config
from indexer.store.store import Store
from indexer.store.trust import editing_trust
from recall.arguments import DEFAULT_THRESHOLD
from recall.feedback.marks import read_marks
from recall.results import Tuning

# Of each side. Fewer marks would let one slip of the hand move the threshold.
_LEAST_MARKS = 3
_CANDIDATES = [percent / 100 for percent in range(5, 100)]


def tune(store: Store, threshold: float | Literal["default"] | None, keep_prompts: bool | None) -> Tuning:
    if threshold not in (None, "default") and not (isinstance(threshold, int | float) and 0 <= threshold <= 1):
        raise UsageError(f'the threshold cannot be {threshold!r}; give a number from 0 to 1, or "default"')
    if threshold is not None:
        with store.lock():
            update_config(store.layout.config, threshold=None if threshold == "default" else float(threshold))
    if keep_prompts is not None:
        with editing_trust(store.layout) as trust:
            trust.keep_prompts = bool(keep_prompts)
    return _tuning(store)


def _tuning(store: Store) -> Tuning:
    marks, own = read_marks(store).values(), store.config.threshold
    present = DEFAULT_THRESHOLD if own is None else own
    # A memory that was not even near says nothing about the threshold.
    judged = [
        (mark.chance, mark.verdict != "noise")
        for mark in marks
        if mark.chance is not None and (mark.verdict != "missing" or mark.was_near)
    ]

    def fits(threshold: float) -> int:
        return sum((chance >= threshold) == should_speak for chance, should_speak in judged)

    wanted = sum(should_speak for _, should_speak in judged)
    best = max([present, *_CANDIDATES], key=lambda threshold: (fits(threshold), -abs(threshold - present)))
    suggested = best if min(wanted, len(judged) - wanted) >= _LEAST_MARKS else None
    return Tuning(
        keep_prompts=store.trust.keep_prompts,
        threshold=present,
        is_default=own is None,
        marks=dict(Counter(mark.verdict for mark in marks)),
        judged=len(judged),
        fits=fits(present),
        suggested=suggested,
        would_fit=None if suggested is None else fits(suggested),
    )
