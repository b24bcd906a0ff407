"""For tests on Ray: a node's settings, its workers, and what a job leaves in the store."""

import json
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

from driving import write
from huggingface_hub.constants import HF_HUB_CACHE
from platformdirs import user_cache_path

from indexer.pipeline.purge import vector_stores
from indexer.store.layout import Layout
from indexer.store.store import Store


def ray_settings(home):
    """Return the environment of a node that keeps its files in `home`, and asks nothing of any other machine."""
    # Without this file, Ray's head asks cloud metadata services where it runs, even with statistics off.
    write(Path(home, "ray_bootstrap_config.yaml"), "provider: {type: local}\n")
    return {
        "HOME": str(home),
        "RAY_TMPDIR": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_worker_niceness": "0",  # At Ray's low default priority, workers get next to no time beside other tests.
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_CACHE": str(HF_HUB_CACHE),
        "XDG_CACHE_HOME": str(user_cache_path()),
    }


def descendants(pid, program):
    """Yield the processes under this one whose first argument ends so."""
    with suppress(OSError):
        if Path(f"/proc/{pid}/cmdline").read_bytes().partition(b"\0")[0].strip().endswith(program):
            yield pid
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            with suppress(OSError):
                for child in listing.read_text("ascii").split():
                    yield from descendants(int(child), program)


def worker_in(task, pid):
    """Wait for a worker under this process to be in the middle of such a task, and return it."""
    deadline = time.monotonic() + 120
    while not (worker := next(descendants(pid, f"ray::{task}".encode()), None)):
        assert time.monotonic() < deadline, f"no worker has run {task}"
        time.sleep(0.01)
    return worker


def kill_worker_in(task, pid):
    os.kill(worker_in(task, pid), signal.SIGKILL)


def report_of(job, events):
    """Wait for `recall reindex --json`, whose output must hold nothing of Ray's."""
    list(events)
    output = job.stdout.read()
    assert job.wait() == 0
    return json.loads(output)


def contents(project):
    """Return a store's chunks, keywords and vectors."""
    store = Store(Layout.at(project / ".recall"))
    catalog = store.catalogs.open()
    (vectors,) = vector_stores(store, catalog)
    rows = (row for hashes, some in vectors.table.batches() for row in zip(hashes, some, strict=True))
    return (
        catalog.execute("SELECT * FROM chunks").fetchall(),
        catalog.execute("SELECT * FROM postings ORDER BY block, term").fetchall(),
        sorted((each, vector.tobytes()) for each, vector in rows),
    )
