"""What a run of the benchmark is to measure."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

FILES = 10_000
SIZES = (1_000, FILES, 100_000, 1_000_000)


class Part(StrEnum):
    INDEX = "index"
    COMMANDS = "commands"
    WARM = "warm"
    PEERS = "peers"
    TEXTBOOK = "textbook"
    GROWTH = "growth"
    EMBEDDING = "embedding"


@dataclass(frozen=True, kw_only=True)
class BenchPlan:
    folders: tuple[Path, ...]
    work: Path
    sizes: tuple[int, ...] = SIZES
    parts: frozenset[Part] = frozenset(Part)
    mempalace: Path | None = None
    quality: Path | None = None
    """A data set on which to compare the two backends' recall."""
    files: int = FILES
    """Up to this size, each chunk is a file."""
    real: int = FILES
    """So many chunks are really embedded."""
    rounds: int = 15
    """Of whole processes."""
    queries: int = 100
    """Of warm searches."""
    log_lines: int = 4000
    """Of the smaller store whose growth is timed. It has an eighth as many memories of Recall's own."""
    sample: int = 300
    """Chunks for the embedding rates."""

    @property
    def real_size(self) -> int:
        """The one store that is really embedded."""
        return min(self.real, self.main_size)

    @property
    def main_size(self) -> int:
        """The store on which every command is timed."""
        return min(self.files, max(self.sizes))
