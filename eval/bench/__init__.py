"""The benchmark of speed, memory and disk: suite.py builds the stores, and runs each job of jobs.py on them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from eval.bench.corpus import StandIn, Text
from eval.bench.report import RECALL
from indexer.embedding import DEFAULT_MODEL, load_embedder

SIZES = (1_000, 10_000, 100_000, 1_000_000)
TEXT = "text.json"

Part = Literal["index", "commands", "warm", "peers", "textbook", "shared", "driver", "growth", "embedding"]
PARTS: tuple[Part, ...] = get_args(Part)


@dataclass(frozen=True, kw_only=True)
class Plan:
    folders: tuple[Path, ...]
    work: Path
    sizes: tuple[int, ...] = SIZES
    parts: frozenset[str] = frozenset(PARTS)
    mempalace: Path | None = None
    quality: Path | None = None
    """A data set on which to compare the two backends' recall."""
    files: int = 10_000
    """Up to this size, each chunk is a file."""
    rounds: int = 15
    """How often each whole process is timed."""
    queries: int = 100
    """How often each warm search is."""
    log_lines: int = 4000
    """The size of the smaller store whose growth is timed. It has an eighth as many memories of Recall's own."""

    @property
    def main_size(self) -> int:
        """The size of the one store that is really embedded, and on which every command is timed."""
        return min(self.files, max(self.sizes))

    @property
    def recording(self) -> Path:
        return self.work / "real-vectors.npz"

    def folder(self, size: int, system: str = RECALL) -> Path:
        return self.work / f"{system.lower()}-{size}"

    def text(self) -> Text:
        return Text.load(self.work / TEXT)

    def stand_in(self) -> StandIn:
        return StandIn(load_embedder(DEFAULT_MODEL), self.recording)
