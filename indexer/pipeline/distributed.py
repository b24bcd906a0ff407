"""Embeds on a Ray cluster. The only module that imports ray.

Workers see redacted passages and nothing of the store. The driver alone commits.
"""

import logging
import os
import re
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cached_property, partial
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from indexer.embedding import load_embedder
from indexer.embedding.base import Embedder, Passage
from indexer.errors import RecallError, UsageError
from indexer.pipeline.vectorise import Batch, Compute, HashedVectors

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


@contextmanager
def ray_cluster(address: str, device: str | None = None) -> Iterator[Callable[[Embedder], Compute]]:
    """Join the running cluster whose head is at HOST:PORT. Its workers embed on `device`."""
    endpoint = _endpoint(address)
    ray = _import_ray()
    try:
        socket.create_connection(endpoint, _CONNECT_SECONDS).close()
        with _without_stderr():
            ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL)
    except Exception as error:
        raise RecallError(
            f"no Ray cluster can be joined at {address} ({_cause(error)}); "
            "give the address that `ray start --head` printed, and run this on one of the cluster's machines"
        ) from error
    # Ray prints what happens in the cluster to standard output, which is for data. Its logs have it too.
    with open(os.devnull, "w", encoding="utf-8") as nowhere, redirect_stdout(nowhere):
        try:
            _silence(ray)
            yield lambda embedder: partial(_compute, ray, embedder, device)
        finally:
            ray.shutdown()


def _compute(ray: Any, embedder: Embedder, device: str | None, batches: Iterator[Batch]) -> Iterator[HashedVectors]:
    # The catalog is read here, on the caller's thread. Text waits in Ray's object store, which spills to disk,
    # so this process holds one reference for each batch.
    blocks = [ray.put(_to_table(batch)) for batch in batches]
    if not blocks:
        return
    workers, resources = _pool(ray.nodes(), device)
    workers = min(workers, len(blocks))
    try:
        job = ray.data.from_arrow_refs(blocks).map_batches(
            Worker,
            fn_constructor_args=(embedder.name, embedder.fingerprint, device),
            batch_size=None,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(min_size=1, initial_size=workers, max_size=workers),
            **resources,
        )
        yield from map(_from_table, job.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0))
    except Exception as error:
        raise RecallError(
            f"the Ray job failed ({_cause(error)}); check that every machine has this version of Recall "
            "and can load the model, then run it again: it goes on from the last commit"
        ) from error


class Worker:
    """A Ray actor. Ray restarts one that dies, and runs its unfinished batches again."""

    def __init__(self, model: str, fingerprint: str, device: str | None) -> None:
        self._model, self._fingerprint, self._device = model, fingerprint, device

    @cached_property
    def _embedder(self) -> Embedder:
        """Loaded with the first batch. Ray would take a failing constructor for a crash, and try it again."""
        embedder = load_embedder(self._model, download=True, device=self._device)
        if embedder.fingerprint != self._fingerprint:
            raise RecallError(f"there is another version of {self._model}")
        return embedder

    def __call__(self, batch: Any) -> Any:
        """One row for each passage, so that however Ray cuts the output, a passage's vectors stay together."""
        import pyarrow as pa

        passages = list(map(Passage, batch["heading"].to_pylist(), batch["text"].to_pylist()))
        try:
            owners, vectors = self._embedder.embed_passages(passages)
        except RecallError as error:  # Raised, it would be tried again in vain, and reach the driver buried in Ray's.
            return pa.table({"failure": [f"on {socket.gethostname()}, {error}"]})
        starts = np.searchsorted(owners, np.arange(len(passages) + 1))
        rows = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
        return pa.table({"hash": batch["hash"], "vectors": pa.ListArray.from_arrays(starts, rows)})


def _to_table(batch: Batch) -> Any:
    import pyarrow as pa

    headings, texts = zip(*batch.values(), strict=True)
    return pa.table({"hash": list(batch), "heading": headings, "text": texts})


def _from_table(table: Any) -> HashedVectors:
    if "failure" in table.column_names:
        raise RecallError(table["failure"].drop_null()[0].as_py())
    column = table["vectors"].combine_chunks()
    hashes = table["hash"].take(column.value_parent_indices()).to_pylist()
    return hashes, np.array(column.flatten().flatten(), np.float32).reshape(len(hashes), -1)


def _pool(nodes: list[dict[str, Any]], device: str | None) -> tuple[int, dict[str, int]]:
    """Return how many workers to start, and what each reserves: a GPU, or as many cores as the smallest machine has.

    An embedder spreads over all the cores that it finds, so more workers would only take more memory.
    """
    resources = [node["Resources"] for node in nodes if node["Alive"]]
    gpus = sum(int(each.get("GPU", 0)) for each in resources)
    if gpus and device and device.startswith(("cuda", "auto")):
        return gpus, {"num_gpus": 1}
    cores = [int(each["CPU"]) for each in resources if each.get("CPU", 0) >= 1]
    if not cores:
        raise RecallError("the Ray cluster has no CPUs; start its workers, then run this again")
    return sum(count // min(cores) for count in cores), {"num_cpus": min(cores)}


def _endpoint(address: str) -> tuple[str, int]:
    """Ray would take some other words as a request to start a cluster, or to search for one."""
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise UsageError(f"--ray cannot be {address!r}; give the HOST:PORT that `ray start --head` printed")


def _import_ray() -> Any:
    for name, value in _SETTINGS.items():
        os.environ.setdefault(name, value)
    try:
        with _without_stderr():
            import ray
    except ImportError as error:
        raise _needs_extra(error) from error
    return ray


def _silence(ray: Any) -> None:
    """Standard error is for Recall's own progress."""
    try:
        __import__("ray.data")
    except ImportError as error:
        raise _needs_extra(error) from error
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)


@contextmanager
def _without_stderr() -> Iterator[None]:
    """Ray's native code writes there as it starts, whatever its log level is. Failures still come as exceptions."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def _needs_extra(error: ImportError) -> RecallError:
    return RecallError(f"--ray needs Ray Data ({error}); install Recall's `ray` extra")


def _cause(error: Exception) -> str:
    """Ray's messages may hold a remote traceback, in which the last error says what happened."""
    message = str(error).strip()
    named = re.findall(r"^[\w.]+Error: .*", message, re.MULTILINE)
    return (named[-1] if named else message.partition("\n")[0])[:_CAUSE_CHARS] or type(error).__name__
