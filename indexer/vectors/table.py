"""One model's LanceDB tables, of content hashes and float16 vectors and no text. No other module imports lancedb."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any

from indexer.durable import delete_folder
from indexer.errors import VectorsUnavailableError
from indexer.memory import digest
from indexer.native import import_native, returning_memory

if TYPE_CHECKING:
    from indexer.embedding.base import Vectors

# LanceDB's default caches may take 7 GB.
_CACHE_BYTES = 32 << 20
_READ_BATCH_ROWS = 8192
# Every commit leaves a version and a fragment behind.
_MAX_VERSIONS = 16
# Other writers are locked out and searches have the view, so nobody needs an old version. Zero prints a warning.
_KEEP_VERSIONS_FOR = timedelta(milliseconds=1)
_FRAGMENT_ROWS = 16_384
# With LanceDB's own read-ahead, compacting a million vectors takes over a gigabyte.
_SETTINGS = {
    "LANCEDB_LOG": "off",
    "LANCE_DEFAULT_IO_BUFFER_SIZE": str(32 << 20),
    "LANCE_DEFAULT_FRAGMENT_READAHEAD": "1",
    "LANCE_DEFAULT_BATCH_SIZE": "2048",
}
# Left alone, LanceDB tries a server that is down for minutes.
_PATIENCE = {"connect_timeout": "3s", "timeout": "20s", "client_max_retries": "1", "client_retry_timeout": "5"}


class VectorTable:
    """Writers hold the store's table lock."""

    def __init__(self, index: Path, model: str) -> None:
        self._root = index / "lance"
        self._name = f"vectors_{model}"
        self.folder = self._root / f"{self._name}.lance"
        self._handle: Any = None

    def stamp(self) -> str:
        """Changes when any of its files does. Empty if there are none."""
        files = []
        for folder, _, names in os.walk(self.folder):
            for name in names:
                with suppress(FileNotFoundError):  # A reader holds no lock, and a compaction may be running.
                    stat = os.lstat(os.path.join(folder, name))
                    files.append(f"{name} {stat.st_size} {stat.st_mtime_ns}")
        return digest(*sorted(files)) if files else ""

    def append(self, hashes: Sequence[str], vectors: Vectors) -> None:
        with self._errors():
            batch = _to_arrow(hashes, vectors)
            if self.stamp():
                self._table().add(batch)
            else:
                self.drop()  # Empty folders are no table, and stand in the way of a new one.
                self._handle = _connect(self._root).create_table(self._name, batch)

    def batches(self) -> Iterator[tuple[list[str], Vectors]]:
        with self._errors():
            yield from map(_from_arrow, filter(len, self._table().search().limit(None).to_batches(_READ_BATCH_ROWS)))

    def rewrite(self, batches: Iterable[tuple[Sequence[str], Vectors]]) -> None:
        """Start afresh, which leaves no old version behind."""
        self.drop()
        for hashes, vectors in batches:
            self.append(hashes, vectors)

    def drop(self) -> None:
        self._handle = None
        delete_folder(self.folder)

    def needs_compacting(self) -> bool:
        return sum(len(names) for _, _, names in os.walk(self.folder / "_versions")) > _MAX_VERSIONS

    def compact(self) -> None:
        """Merge small fragments, and drop old versions."""
        with self._errors(), returning_memory():
            table = self._table()
            for index in table.list_indices():  # A large table of format 1 has an ANN index, which nothing reads.
                table.drop_index(index.name)
            compaction = {"target_rows_per_fragment": _FRAGMENT_ROWS, "num_threads": 1}
            table.optimize(cleanup_older_than=_KEEP_VERSIONS_FOR, delete_unverified=True, compaction_options=compaction)
            self._handle = None

    def _table(self) -> Any:
        if self._handle is None:
            self._handle = _connect(self._root).open_table(self._name)
        return self._handle

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            with _failing_as("the vector table cannot be used", "check the disk, then run `recall index`"):
                yield
        except VectorsUnavailableError:
            self._handle = None
            raise


class SharedTable:
    """A team's table for one project and model, in a folder or under an s3:// address."""

    def __init__(self, place: str, project: str, model: str) -> None:
        self._place, self._name = os.path.expanduser(place), f"{digest(project)[:16]}_{model}"
        self._remedy = "check the address and the AWS_ settings" if "://" in place else "check the folder"

    def batches(self, wanted: Callable[[list[str]], set[str]]) -> Iterator[tuple[list[str], Vectors]]:
        """Yield the rows whose hashes are wanted. They are picked here, so the server is told no hash."""
        remedy = f"{self._remedy}, and that `recall index --publish` has run with this model"
        with _failing_as(f"the shared vectors at {self._place} cannot be read", remedy):
            if "://" not in self._place and not os.path.isdir(self._place):
                raise FileNotFoundError("there is no such folder")
            table = self._connect().open_table(self._name)
            for batch in table.search().select(["hash"]).with_row_id(True).limit(None).to_batches(_READ_BATCH_ROWS):
                kept = wanted(hashes := batch["hash"].to_pylist())
                if rows := [row for row, each in zip(batch["_rowid"].to_pylist(), hashes, strict=True) if each in kept]:
                    yield _from_arrow(table.take_row_ids(rows).with_row_id().to_arrow().sort_by("_rowid"))

    def replace(self, batches: Iterable[tuple[Sequence[str], Vectors]], width: int) -> None:
        """Make these the table's only rows, in one step, and delete what it held before."""
        with _failing_as(f"the shared vectors at {self._place} cannot be written", self._remedy):
            import numpy as np
            import pyarrow as pa

            schema = _to_arrow([], np.zeros((0, width), np.float32)).schema
            rows = pa.RecordBatchReader.from_batches(schema, starmap(_to_arrow, batches))
            table = self._connect().create_table(self._name, rows, mode="overwrite")
            table.optimize(cleanup_older_than=_KEEP_VERSIONS_FOR)

    def _connect(self) -> Any:
        if "://" in self._place and not self._place.startswith("s3://"):
            raise ValueError("it is neither a folder nor an s3:// address")
        return import_lancedb().connect(self._place, storage_options=_PATIENCE)


def _connect(folder: Path) -> Any:
    lancedb = import_lancedb()
    session = lancedb.Session(_CACHE_BYTES, _CACHE_BYTES)
    return lancedb.connect(folder, read_consistency_interval=timedelta(0), session=session)


def _to_arrow(hashes: Sequence[str], vectors: Vectors) -> Any:
    import pyarrow as pa

    import_lancedb()  # The program may have imported a `datasets` of its own since the last write.
    # Half precision moves a cosine by a hundredth of what the model's own int8 products do.
    column = pa.FixedSizeListArray.from_arrays(pa.array(vectors.astype("f2").ravel()), vectors.shape[1])
    return pa.record_batch({"hash": pa.array(hashes, pa.string()), "vector": column})


def _from_arrow(rows: Any) -> tuple[list[str], Vectors]:
    import pyarrow.compute as pc

    return rows["hash"].to_pylist(), pc.list_flatten(rows["vector"]).to_numpy().astype("f4").reshape(len(rows), -1)


@contextmanager
def _failing_as(problem: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except (VectorsUnavailableError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # A panic in LanceDB's Rust is no `Exception`.
        cause = re.sub(r", \S+\.rs:\d+:\d+", "", str(error).partition("\n")[0])[:200]
        raise VectorsUnavailableError(f"{problem} ({cause}); {remedy}") from error


def import_lancedb() -> Any:
    for name, value in _SETTINGS.items():
        os.environ.setdefault(name, value)
    # LanceDB takes any module of this name for Hugging Face's, even a folder that another library has imported.
    if not hasattr(sys.modules.get("datasets"), "Dataset"):
        sys.modules.pop("datasets", None)
    return import_native("lancedb")
