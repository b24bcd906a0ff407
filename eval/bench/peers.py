"""The systems that Recall is timed beside: LanceDB's own search at its best settings, and mempalace."""

import json
import shutil
import time
from collections.abc import Iterable
from datetime import timedelta
from heapq import nlargest
from pathlib import Path
from statistics import mean
from typing import Any

from eval.bench.processes import BenchError, Finished, execute
from eval.datasets import Document
from eval.systems import LanceHybrid, any_word, embedded
from indexer.embedding.base import Embedder, Vectors
from indexer.errors import UsageError
from indexer.scores import highest
from indexer.vectors.table import import_lancedb

TOP = 10
ENOUGH_FOUND = 0.98

_BATCH_ROWS = 4096
# For each of LanceDB's indexes, the option that buys recall with time, and its values.
_PROBES = ("nprobes", [1, 2, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256])
_EFFORTS = {"IvfSq": _PROBES, "IvfRq": _PROBES, "HnswSq": ("ef", [100, 150, 200, 300, 400, 600, 800])}
_REFINE_FACTORS = (10, 4, 2, None)
_MOST_ROWS_UNINDEXED = 100_000

_FILL_PALACE = """
import json, sys
from mempalace.palace import get_collection

drawers = get_collection("palace")
for batch in sys.stdin:
    drawers.upsert(**json.loads(batch))
"""


class Lance(LanceHybrid):
    """LanceDB with the index and the settings that `tune` has found best."""

    def __init__(self, folder: Path, embedder: Embedder) -> None:
        super().__init__(folder, embedder)
        self._file = folder / "settings.json"
        self.settings = json.loads(self._file.read_bytes()) if self._file.exists() else {}

    def tune(self, queries: Vectors) -> None:
        """Try each index, and keep the settings that find enough of the exact top ten in the least time."""
        exact, trials = self._exact(queries), list[tuple[float, int, dict[str, Any]]]()

        def suffices(**settings: Any) -> bool:
            self.settings = settings
            if is_enough := self._share(queries, exact) >= ENOUGH_FOUND:
                started = time.process_time()
                self._share(queries, exact)
                trials.append((time.process_time() - started, self._table.version, settings))
            return is_enough

        if self._table.count_rows() <= _MOST_ROWS_UNINDEXED:
            suffices(index=None)
        for index, (effort, values) in _EFFORTS.items():
            self._table.create_index("vector", config=getattr(import_lancedb().index, index)())
            for refine in _REFINE_FACTORS:
                tried = (
                    at
                    for at, value in enumerate(values)
                    if suffices(index=index, refine_factor=refine, **{effort: value})
                )
                if (at := next(tried, None)) is None:
                    break
                values = values[at : at + 2]  # With less refining, the same effort or a little more must do.
        _, version, self.settings = min(trials, key=lambda trial: trial[0])
        self._table.restore(version)
        self._table.optimize(cleanup_older_than=timedelta(milliseconds=1), delete_unverified=True)
        self._file.write_text(json.dumps(self.settings), "utf-8")

    def hybrid(self, text: str) -> None:
        self._tuned(self._hybrid(text)).select(["id", "text"]).limit(TOP).to_arrow()

    def keyword(self, text: str) -> None:
        self._table.search(any_word(text)).select(["id", "text", "_score"]).limit(TOP).to_arrow()

    def share_found(self, queries: Vectors) -> float:
        return self._share(queries, self._exact(queries))

    def _share(self, queries: Vectors, exact: list[set[str]]) -> float:
        searches = (self._tuned(self._table.search(query)).select(["id", "_distance"]) for query in queries)
        found = (search.limit(TOP).to_arrow()["id"].to_pylist() for search in searches)
        return mean(len(best.intersection(ids)) / TOP for best, ids in zip(exact, found, strict=True))

    def _exact(self, queries: Vectors) -> list[set[str]]:
        batches = self._table.search().select(["id", "vector"]).limit(None).to_batches(_BATCH_ROWS)
        columns = ((each["id"].to_pylist(), each["vector"].flatten().to_numpy()) for each in batches)
        return exact_top(queries, ((ids, values.reshape(len(ids), -1)) for ids, values in columns))

    def _tuned(self, search: Any) -> Any:
        for option in ("nprobes", "ef", "refine_factor"):
            if value := self.settings.get(option):
                search = getattr(search, option)(value)
        return search


class Mempalace:
    """It runs with no telemetry, no resident process, and nothing of the user's own palace."""

    def __init__(self, path: Path) -> None:
        if not (found := shutil.which(path / "bin" / "mempalace" if path.is_dir() else path)):
            raise UsageError(f"there is no mempalace at {path}; give its command or its virtual environment")
        self.program = Path(found).absolute()

    def version(self, folder: Path) -> str:
        return self._run(folder, self.program, "--version").stdout.strip()

    def fill(self, folder: Path, documents: Iterable[Document], embedder: Embedder) -> None:
        """Give its library the chunks and our vectors, which are as wide. Mining would take longer than all else."""
        lines = []
        for some, vectors in embedded(embedder, documents):
            ids, texts = [each.id for each in some], [each.text for each in some]
            places = [{"wing": "notes", "room": "general", "source_file": f"{each}.md"} for each in ids]
            lines.append({"ids": ids, "documents": texts, "metadatas": places, "embeddings": vectors.tolist()})
        python = self.program.resolve().with_name("python")
        self._run(folder, python, "-c", _FILL_PALACE, stdin="\n".join(map(json.dumps, lines)))

    def search(self, folder: Path, query: str) -> Finished:
        done = self._run(folder, self.program, "--palace", folder / "palace", "search", "--results", TOP, "--", query)
        if ".md" not in done.stdout:
            raise BenchError("mempalace found nothing")
        return done

    def _run(self, folder: Path, *command: object, stdin: str = "") -> Finished:
        settings = {"ANONYMIZED_TELEMETRY": "False", "ORT_DISABLE_TELEMETRY": "1", "MEMPALACE_HUB_FORWARD": "0"}
        return execute(command, folder, stdin, settings | {"MEMPALACE_CONFIG_DIR": str(folder / "config")})


def exact_top(queries: Vectors, batches: Iterable[tuple[list[str], Vectors]]) -> list[set[str]]:
    """Return the names of each query's ten nearest vectors."""
    nearest = [list[tuple[float, str]]() for _ in queries]
    for names, vectors in batches:
        for best, scores in zip(nearest, queries @ vectors.T, strict=True):
            best[:] = nlargest(TOP, best + [(scores[at], names[at]) for at in highest(scores, TOP)])
    return [{name for _, name in best} for best in nearest]
