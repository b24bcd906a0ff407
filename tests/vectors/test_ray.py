"""`recall reindex --ray`, on a real Ray cluster of two nodes on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from bulk import records, reindexing, sentences, stored_rows, under_way
from driving import run, write
from huggingface_hub.constants import HF_HUB_CACHE
from platformdirs import user_cache_path

from indexer.embedding import DEFAULT_MODEL
from indexer.embedding.base import Passage
from indexer.errors import RecallError
from indexer.pipeline.distributed import Worker, _from_table, _pool, _to_table
from recall import Recall

# With this, Ray takes loopback as its own address, and does not look for a route to the outside.
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}


class Cluster(NamedTuple):
    address: str
    pid: int
    settings: dict


@pytest.fixture(scope="module")
def cluster(embedder):
    pytest.importorskip("ray")
    if sys.platform != "linux":
        pytest.skip("workers are found through /proc")
    # Ray's sockets need a shorter path than pytest's folders have.
    with tempfile.TemporaryDirectory() as home:
        # Without this file, Ray's head asks cloud metadata services where it runs, even with statistics off.
        write(Path(home, "ray_bootstrap_config.yaml"), "provider: {type: local}\n")
        caches = {"HF_HUB_CACHE": str(HF_HUB_CACHE), "XDG_CACHE_HOME": str(user_cache_path())}
        settings = LOOPBACK | caches | {"HOME": home, "RAY_TMPDIR": home, "HF_HUB_OFFLINE": "1"}
        # At Ray's low default priority, workers get next to no time beside other tests.
        settings["RAY_worker_niceness"] = "0"
        command = [sys.executable, Path(__file__).with_name("ray_nodes.py")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, **pipes, encoding="utf-8", env=os.environ | settings) as nodes:
            address = nodes.stdout.readline().strip()
            assert address.startswith("127.0.0.1:")
            yield Cluster(address, nodes.pid, settings)


def workers_under(pid):
    """The embedding actors among a process's descendants."""
    found = set()
    with suppress(OSError):
        if Path(f"/proc/{pid}/cmdline").read_bytes().startswith(b"ray::MapWorker"):
            return {pid}
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            with suppress(OSError):
                found.update(*(workers_under(int(child)) for child in listing.read_text("ascii").split()))
    return found


def by_hash(rows):
    grouped = defaultdict(list)
    for content_hash, vector in rows:
        grouped[content_hash].append(vector)
    return {content_hash: np.array(vectors) for content_hash, vectors in grouped.items()}


def test_a_killed_worker_loses_and_repeats_no_vector(cluster, project, memory, embedder, tmp_path):
    # The last record is one chunk with too many tokens for the model, so it has several vectors.
    content = [*records(1000), {"id": "long", "text": " ".join("1,2;3" for _ in range(98))}]
    memory.index(write(project / "log.jsonl", content))

    arguments = ("--ray", cluster.address, "--model", DEFAULT_MODEL)
    with reindexing(*arguments, environment=os.environ | cluster.settings) as (job, events):
        next(filter(under_way, events))
        workers = workers_under(cluster.pid)
        assert len(workers) == 2
        os.kill(min(workers), signal.SIGKILL)
        assert list(events)[-1]["done"] == len(content)
        output = job.stdout.read()
        assert output.startswith("{"), output
        report = json.loads(output)
        assert (job.wait(), report["embedded"], report["pending"]) == (0, len(content), 0)

    Recall(tmp_path / "local" / ".recall", model=embedder).index(write(tmp_path / "local" / "log.jsonl", content))
    local, remote = by_hash(stored_rows(tmp_path / "local")), by_hash(stored_rows(project))
    assert len(local) == len(content) and max(map(len, local.values())) > 1
    assert {key: len(rows) for key, rows in remote.items()} == {key: len(rows) for key, rows in local.items()}
    assert min((local[key] * remote[key]).sum(axis=1).min() for key in local) > 0.99
    found = Recall(project / ".recall").search(sentences(1000)[700], mode="vector")
    assert (found.mode, found.hits[0].id) == ("vector", "r700")


def test_a_model_that_workers_cannot_load_ends_in_one_line(cluster, project, memory, embedder):
    memory.index(write(project / "log.jsonl", records(3)))
    arguments = ("--ray", cluster.address, "--model", DEFAULT_MODEL, "--device", "abacus")
    done = run("reindex", *arguments, check=False, **cluster.settings)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "abacus" in done.stderr
    assert memory.search("violin").hits


def test_a_worker_refuses_another_version_of_the_model(embedder):
    output = Worker(embedder.name, "0" * 16, None)(_to_table({"a": Passage("", "text")}))
    with pytest.raises(RecallError, match="another version"):
        _from_table(output)


@pytest.mark.parametrize(
    ("device", "expected"),
    [(None, (3, {"num_cpus": 8})), ("cpu", (3, {"num_cpus": 8})), ("cuda", (2, {"num_gpus": 1}))],
)
def test_workers_fit_the_machines(device, expected):
    machines = [({}, True), ({"CPU": 8.0}, True), ({"CPU": 20.0, "GPU": 2.0}, True), ({"CPU": 2.0}, False)]
    assert _pool([{"Resources": resources, "Alive": alive} for resources, alive in machines], device) == expected


@pytest.mark.parametrize("listening", [False, True])
def test_an_address_without_ray_ends_in_one_line(memory, listening):
    pytest.importorskip("ray")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listening:
            ours.listen()
        done = run("reindex", "--ray", f"127.0.0.1:{ours.getsockname()[1]}", check=False, **LOOPBACK)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "no Ray cluster" in done.stderr


@pytest.mark.parametrize("address", ["", "local", "127.0.0.1", "127.0.0.1:x", "ray://127.0.0.1:10001"])
def test_an_address_needs_a_host_and_a_port(memory, address):
    done = run("reindex", "--ray", address, check=False)
    assert done.returncode == 2
    assert "HOST:PORT" in done.stderr


def test_without_the_extra_it_names_the_extra(memory, tmp_path):
    write(tmp_path / "hidden" / "ray.py", "raise ModuleNotFoundError(\"No module named 'ray'\")")
    with socket.create_server(("127.0.0.1", 0)) as ours:
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        done = run("reindex", "--ray", address, check=False, PYTHONPATH=str(tmp_path / "hidden"))
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "`ray` extra" in done.stderr
