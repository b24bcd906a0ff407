"""`recall reindex --ray`, on a real Ray cluster on loopback. `make cluster` tries it across several hosts."""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from bulk import records, reindexing
from clusters import contents, descendants, kill_worker_in, ray_settings, report_of
from driving import run, write
from tiny_model import tiny_model

from indexer.errors import RecallError, UsageError
from indexer.pipeline.distributed import EMBED_TASK, READ_TASK
from recall import Recall

# With this, Ray takes loopback as its own address, and does not look for a route to the outside.
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
# It prints its address, and stops when its standard input closes.
NODE = """
import ray, sys
options = {"include_dashboard": False, "object_store_memory": 80 * 2**20, "_node_ip_address": "127.0.0.1"}
print(ray.init("local", num_cpus=2, num_gpus=0, **options).address_info["gcs_address"], flush=True)
sys.stdin.read()
"""
PASSWORD = "zq8Lw3mXv71Kd"


@pytest.fixture(scope="module")
def cluster():
    """Return the address, the process and the environment of a node with two cores."""
    pytest.importorskip("ray")
    if sys.platform != "linux":
        pytest.skip("workers are found through /proc")
    # Ray's sockets need a shorter path than pytest's folders have.
    with tempfile.TemporaryDirectory() as home:
        settings = LOOPBACK | ray_settings(home)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen([sys.executable, "-c", NODE], **pipes, env=os.environ | settings) as node:
            address = node.stdout.readline().strip()
            assert address.startswith("127.0.0.1:")
            yield address, node.pid, settings


def held_by_ray(pid, home):
    """Return the bytes of the node's object store, and of all its files."""
    links = [link for each in descendants(pid, b"raylet") for link in Path(f"/proc/{each}/fd").iterdir()]
    stores = [link for link in links if link.is_file() and "plasma" in os.readlink(link)]
    return b"".join(file.read_bytes() for file in (*stores, *filter(Path.is_file, Path(home).rglob("*"))))


def test_workers_read_and_embed_as_one_machine_does_though_some_are_killed(cluster, project, tmp_path):
    address, pid, settings = cluster
    # The last record is one chunk with too many tokens for the model, so it has several vectors.
    content = [*records(1100), {"id": "long", "text": " ".join("1,2;3;4" for _ in range(110))}]
    content[7]["text"] += f" Its password={PASSWORD} stays."
    for folder in (project, tmp_path / "local"):
        write(folder / "notes" / "log.jsonl", content)
        write(folder / "notes" / "a.md", "Apples are kept in the cellar.")
        write(folder / ".recall" / "config.toml", "sources = ['notes']\nmodel = 'none'\n")
    write(project / "numpy.py", "raise SystemExit('a worker has imported a file of the project')")

    with reindexing("--ray", address, "--model", tiny_model(), environment=os.environ | settings) as (job, events):
        kill_worker_in(READ_TASK, pid)
        kill_worker_in(EMBED_TASK, pid)
        report = report_of(job, events)
    assert (report["embedded"], report["pending"], report["warnings"]) == (report["chunks"], 0, [])

    Recall(tmp_path / "local" / ".recall", model=tiny_model()).index()
    assert contents(project) == contents(tmp_path / "local")
    held = held_by_ray(pid, settings["HOME"])
    assert b"repaired a violin" in held and PASSWORD.encode() not in held


def test_the_driver_reads_what_workers_would_redact_differently(cluster, project, memory):
    address, _, settings = cluster
    memory.index(write("a.md", "Project Falcon starts in May."))
    write(Path(os.environ["XDG_DATA_HOME"], "recall", "settings.toml"), "[redaction]\npatterns = ['Falcon']\n")
    done = run("reindex", "--ray", address, **settings)
    assert "this machine read 1 of the files itself" in done.stderr
    assert "Falcon" not in memory.search("project starts").hits[0].text


def test_a_model_that_workers_cannot_load_ends_in_one_line(cluster, project, memory):
    address, _, settings = cluster
    memory.index(write("log.jsonl", records(3)))
    code = f"""
from recall import Recall
from indexer.embedding import load_embedder
from indexer.errors import RecallError
(model := load_embedder({tiny_model()!r})).name = {tiny_model(1)!r}
try:
    Recall(model=model).reindex(ray={address!r})
except RecallError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | settings)
    assert "another version" in done.stdout and (done.stdout.count("\n"), done.stderr) == (1, "")
    assert memory.search("violin").hits


def test_an_address_without_ray_ends_in_one_line(memory):
    pytest.importorskip("ray")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        done = run("reindex", "--ray", f"127.0.0.1:{ours.getsockname()[1]}", check=False, **LOOPBACK)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "no Ray cluster" in done.stderr


@pytest.mark.parametrize("address", ["", "local", "127.0.0.1", "127.0.0.1:x", "ray://127.0.0.1:10001"])
def test_an_address_needs_a_host_and_a_port(memory, address):
    with pytest.raises(UsageError, match="HOST:PORT"):
        memory.reindex(ray=address)


def test_without_the_extra_it_names_the_extra(memory, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with socket.create_server(("127.0.0.1", 0)) as ours, pytest.raises(RecallError, match="`ray` extra"):
        memory.reindex(ray=f"127.0.0.1:{ours.getsockname()[1]}")
