"""A search as its caller asked for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import get_args

from indexer.catalog.filters import Filter
from indexer.errors import UsageError
from recall.results import Mode

MAX_LIMIT = 10_000


@dataclass(frozen=True, kw_only=True)
class Request:
    query: str
    previous: tuple[str, ...] = ()
    """The prompts before it in a conversation, oldest first."""
    where: Filter = field(default_factory=Filter)
    limit: int = 10
    mode: Mode = "hybrid"
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    half_life: float | None = None
    """In days."""
    rerank: bool = False
    explain: bool = False
    by_passage: bool = False
    """A memory may then give several hits."""
    favour: Mapping[str, float] = field(default_factory=dict)
    """A bonus for some categories, in log-odds."""
    threshold: float | None = None
    """The chance of an answer under which all hits are weak, if not the usual one."""
    without: frozenset[str] = frozenset()
    """Ranking signals to switch off."""

    def __post_init__(self) -> None:
        if not isinstance(self.query, str) or not self.query.strip():
            raise UsageError("the query is empty; say what to look for")
        if self.mode not in get_args(Mode):
            raise UsageError(f"there is no mode {self.mode!r}; choose hybrid, keyword or vector")
        if not isinstance(self.limit, int) or not 1 <= self.limit <= MAX_LIMIT:
            raise UsageError(f"the limit cannot be {self.limit!r}; give a whole number from 1 to {MAX_LIMIT}")
        if self.half_life is not None and not self.half_life > 0:
            raise UsageError(f"the half-life cannot be {self.half_life}; give a number of days above 0")
