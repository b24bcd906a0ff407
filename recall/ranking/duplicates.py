"""Finds passages that say nearly the same."""

from collections.abc import Iterable

_OVERLAP = 0.9


def repeats(texts: Iterable[str]) -> list[int]:
    """Return for each text how many of those before it have nearly all of its words, and no others."""
    counts: list[int] = []
    seen: list[frozenset[str]] = []
    for text in texts:
        own = frozenset(text.casefold().split())
        counts.append(sum(_are_alike(own, other) for other in seen))
        seen.append(own)
    return counts


def _are_alike(one: frozenset[str], other: frozenset[str]) -> bool:
    needed = _OVERLAP * max(len(one), len(other), 1)
    return min(len(one), len(other)) >= needed and len(one & other) >= needed
