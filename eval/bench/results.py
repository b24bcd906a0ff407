"""What a run of the benchmark has measured."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

RECALL, LANCEDB, TEXTBOOK, MEMPALACE, PYTHON = "Recall", "LanceDB", "textbook", "mempalace", "Python"


class Measure(StrEnum):
    IMPORT = "import lancedb"
    SEARCH = "search process"
    HOOK = "hook process"
    KEYWORD = "keyword search process"
    HELP = "--help process"
    ADD = "add process"
    SYNC = "sync process"
    WARM = "warm search"
    LONG = "warm search, 300 words"
    FILTERED = "warm search, narrow filter"
    APPENDED = "keyword search process after an appended line"
    WARM_ADD = "warm add"


@dataclass(kw_only=True)
class Timing:
    system: str
    measure: Measure
    size: int
    """In chunks; 0 where no store is involved."""
    runs: int
    p50_ms: float
    p95_ms: float
    peak_mb: float
    import_ms: float | None = None
    """The median of `import lancedb` in the same rounds."""
    fault: str | None = None
    """Why it did not do the work that it was timed for."""

    @classmethod
    def of(cls, system: str, measure: Measure, size: int, seconds: Sequence[float], peak_mb: float) -> "Timing":
        p50, p95 = (np.percentile(seconds, (50, 95)) * 1000).tolist()
        return cls(
            system=system, measure=measure, size=size, runs=len(seconds), p50_ms=p50, p95_ms=p95, peak_mb=peak_mb
        )


@dataclass(kw_only=True)
class Build:
    system: str
    size: int
    seconds: float
    peak_mb: float
    anonymous_mb: float | None
    disk_mb: float
    embedding_seconds: float | None = None
    """Only of a build that really embedded."""
    keywords_seconds: float | None = None
    """Until keywords found all of the text."""
    kept: bool = False
    """Whether an earlier run built it, and measured these figures."""


@dataclass(kw_only=True)
class Results:
    machine: dict[str, str]
    files: int
    """The size up to which text is files. Targets refer to it, and to 10 and 100 times it."""
    timings: list[Timing] = field(default_factory=list)
    builds: list[Build] = field(default_factory=list)
    agreement: dict[int, float] = field(default_factory=dict)
    """The share of the exact top ten that the sign codes find, by size."""
    chunks_per_second: dict[str, float] = field(default_factory=dict)
    recall_at_10: dict[str, float] = field(default_factory=dict)
    """Both are by backend."""
    notes: list[str] = field(default_factory=list)

    def timing(self, measure: Measure, size: int, system: str = RECALL) -> Timing | None:
        wanted = (system, measure, size)
        return next((each for each in self.timings if (each.system, each.measure, each.size) == wanted), None)

    def build(self, size: int, system: str = RECALL) -> Build | None:
        return next((each for each in self.builds if (each.system, each.size) == (system, size)), None)
