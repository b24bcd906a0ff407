"""Reads, redacts, cuts and embeds on a Ray cluster. The only module that imports ray.

A worker opens the files itself and returns only what it has redacted, so no other text passes through Ray. The driver
alone commits. The work goes out as small tasks, so Ray runs a dead worker's again, and a new machine gets its share.
"""

import logging
import os
import re
import socket
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import chdir, contextmanager, redirect_stdout, suppress
from functools import cache, partial
from itertools import chain, takewhile
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from indexer.catalog.database import Database
from indexer.durable import stamp
from indexer.embedding import load_embedder
from indexer.embedding.base import Embedder
from indexer.errors import RecallError, UsageError
from indexer.pipeline.reading import Update, read_updates
from indexer.pipeline.repair import version_for
from indexer.pipeline.scan import Changed
from indexer.pipeline.vectorise import Batch, Compute, HashedVectors, embed_batch
from indexer.store.layout import Layout
from indexer.store.store import Store

T = TypeVar("T")

READ_TASK, EMBED_TASK = "recall.read", "recall.embed"
"""The tasks' names in Ray's dashboard, and in the titles of the workers' processes."""
# So few names fit into a task's own message, which Ray keeps out of its object store.
_TASK_FILES, _TASK_BYTES = 64, 500_000
_RESULT_MEMORIES = 1000
_TASKS_PER_CORE = 2
_RETRIES = 10
_CONNECT_SECONDS = 5
_CAUSE_CHARS = 400
# Ray reads these when it is imported. Left alone, it reports its usage, writes among Recall's progress,
# and retries a wrong address for many minutes.
_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_BACKEND_LOG_LEVEL": "fatal",
    "RAY_NUM_REDIS_GET_RETRIES": "1",
    "RAY_py_gcs_connect_timeout_s": str(_CONNECT_SECONDS),
}


class Cluster:
    """A cluster that has been joined. Its workers embed on `device`."""

    def __init__(self, ray: Any, device: str | None) -> None:
        self._ray, self._device = ray, device
        resources = ray.cluster_resources()
        if not resources.get("CPU"):
            raise RecallError("the Ray cluster has no CPUs; start its workers, then run this again")
        gpus = int(bool(resources.get("GPU") and device and device.startswith(("cuda", "auto"))))
        self._read = ray.remote(name=READ_TASK, max_retries=_RETRIES)(_read)
        # Without `max_calls`, Ray would end a GPU's worker after each task, and its model with it.
        self._embed = ray.remote(name=EMBED_TASK, max_retries=_RETRIES, num_gpus=gpus, max_calls=0)(_embed)
        self.unseen = 0
        """How many files the driver has read because a worker saw them, or the store, differently."""

    def read(self, store: Store, catalog: Database, changes: Sequence[Changed]) -> Iterator[Iterable[Update]]:
        """Yield the updates of each file, in order. Each file's must be used up before the next's are asked for."""

        def start(files: list[Changed]) -> Any:
            # What a file that was read before has gained, only the catalog can tell.
            return self._read.remote(store.layout, _rules_of(store), [each for each in files if not each.known_stamp])

        for files, results in self._ahead(start, _in_tasks(changes)):
            sent = chain.from_iterable(map(self._get, results))
            for changed in files:
                if not changed.known_stamp and (first := next(sent)):
                    yield (Update(changed, *parts) for parts in chain([first], takewhile(bool, sent)))
                else:
                    self.unseen += not changed.known_stamp
                    yield read_updates(store, catalog, changed)

    def compute(self, embedder: Embedder) -> Compute:
        start = partial(self._embed.remote, embedder.name, embedder.fingerprint, self._device)
        return lambda batches: (self._get(result) for _, result in self._ahead(start, batches))

    def _ahead(self, start: Callable[[T], Any], tasks: Iterable[T]) -> Iterator[tuple[T, Any]]:
        """Yield each task with its future result, and keep enough started for the cores that there are now."""
        started = deque[tuple[T, Any]]()
        for task in tasks:
            started.append((task, start(task)))
            if len(started) > _TASKS_PER_CORE * self._ray.cluster_resources().get("CPU", 0):
                yield started.popleft()
        yield from started

    def _get(self, result: Any) -> Any:
        try:
            return self._ray.get(result)
        except self._ray.exceptions.RayError as error:
            raise RecallError(
                f"the Ray job failed ({_cause(error)}); check that every machine has this version of Recall "
                "and can load the model, then run it again: it goes on from the last commit"
            ) from error


@contextmanager
def ray_cluster(address: str, device: str | None = None) -> Iterator[Cluster]:
    """Join the running cluster whose head is at HOST:PORT."""
    endpoint = _endpoint(address)
    ray = _import_ray()
    try:
        socket.create_connection(endpoint, _CONNECT_SECONDS).close()
        # Workers import from the driver's working directory, where a project's file could pose as a module.
        with _without_stderr(), chdir(Path(__file__).parents[2]):
            ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL)
    except Exception as error:
        raise RecallError(
            f"no Ray cluster can be joined at {address} ({_cause(error)}); "
            "give the address that `ray start --head` printed, and run this on one of the cluster's machines"
        ) from error
    # Ray prints what happens in the cluster to standard output, which is for data. Its logs have it too.
    with open(os.devnull, "w", encoding="utf-8") as nowhere, redirect_stdout(nowhere):
        try:
            yield Cluster(ray, device)
        finally:
            ray.shutdown()


def _read(layout: Layout, rules: str, files: list[Changed]) -> Iterator[list[tuple[Any, ...] | None]]:
    """On a worker, yield each file's updates and then None, in lists. A file that it cannot vouch for has none."""
    store, empty, waiting, memories = None, Database(None, new=True), list[tuple[Any, ...] | None](), 0
    with suppress(RecallError, OSError):
        store = found if _rules_of(found := _open_store(layout)) == rules else None
    for changed in files:
        if store and _is_as_scanned(changed):
            for update in read_updates(store, empty, changed):
                waiting.append((update.file, update.entries, update.present))  # The real name may hold a secret.
                if (memories := memories + len(update.entries)) >= _RESULT_MEMORIES:
                    yield waiting
                    waiting, memories = [], 0
        waiting.append(None)
    yield waiting


def _embed(model: str, fingerprint: str, device: str | None, batch: Batch) -> HashedVectors:
    """On a worker, embed one batch."""
    try:
        if (embedder := _load_embedder(model, download=True, device=device)).fingerprint != fingerprint:
            raise RecallError(f"there is another version of {model}")
        return embed_batch(embedder, batch)
    except RecallError as error:
        raise RecallError(f"on {socket.gethostname()}, {error}") from None


# A worker keeps these from one task to the next.
_open_store, _load_embedder = cache(Store), cache(load_embedder)


def _rules_of(store: Store) -> str:
    """Return what decides how a file is read: the code, the redaction rules and the ledger."""
    return " ".join([version_for(store), *map(stamp, store.layout.ledgers)])


def _is_as_scanned(changed: Changed) -> bool:
    with suppress(OSError):
        status = os.stat(changed.path)
        return changed.stamp.startswith(f"{status.st_size}:{status.st_mtime_ns}:")
    return False


def _in_tasks(changes: Iterable[Changed]) -> Iterator[list[Changed]]:
    files: list[Changed] = []
    for changed in changes:
        files.append(changed)
        if len(files) == _TASK_FILES or sum(each.size for each in files) >= _TASK_BYTES:
            yield files
            files = []
    if files:
        yield files


def _endpoint(address: str) -> tuple[str, int]:
    """Return the host and the port. Ray would take some other words as a request to start a cluster."""
    with suppress(ValueError):
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address:
            return parts.hostname, parts.port
    raise UsageError(f"--ray cannot be {address!r}; give the HOST:PORT that `ray start --head` printed")


def _import_ray() -> Any:
    for name, value in _SETTINGS.items():
        os.environ.setdefault(name, value)
    try:
        with _without_stderr():
            import ray
    except ImportError as error:
        raise RecallError(f"--ray needs Ray ({error}); install Recall's `ray` extra") from error
    return ray


@contextmanager
def _without_stderr() -> Iterator[None]:
    """Drop what Ray's native code writes as it starts, whatever its log level. Failures still come as exceptions."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def _cause(error: Exception) -> str:
    """Return what happened. Ray's messages may hold a remote traceback, whose last error says so."""
    message = str(error).strip()
    named = re.findall(r"^[\w.]+Error: .*", message, re.MULTILINE)
    return (named[-1] if named else message.partition("\n")[0])[:_CAUSE_CHARS] or type(error).__name__
