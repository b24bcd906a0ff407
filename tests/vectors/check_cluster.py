"""`make cluster`: a reindex across three hosts, of which one loses its worker and then dies, and one joins late.

The hosts are network namespaces on one bridge, inside a namespace that has no way out. They share the files.
To learn its own address, Ray asks the kernel for a route to a public one. Here there is none, and it says so.
"""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bulk import records, reindexing
from clusters import contents, descendants, kill_worker_in, ray_settings, report_of, worker_in
from driving import write
from tiny_model import tiny_model

from indexer.pipeline.distributed import EMBED_TASK, READ_TASK
from recall import Recall

RAY, HEAD = Path(sys.executable).with_name("ray"), "10.77.0.1"
ADDRESS = f"{HEAD}:6379"


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


@contextmanager
def node(environment, *options, inside=()):
    command = [*inside, RAY, "start", "--block", "--num-gpus=0", f"--object-store-memory={80 << 20}", *options]
    with subprocess.Popen(command, env=environment | {"PYTHONUNBUFFERED": "1"}, stdout=subprocess.PIPE) as process:
        try:
            assert any(b"Ray runtime started" in line for line in process.stdout)
            yield process.pid
        finally:
            power_off(process.pid)


def power_off(pid):
    for each in list(descendants(pid, b"")):
        with suppress(ProcessLookupError):
            os.kill(each, signal.SIGKILL)


def host(environment, number):
    ip(f"netns add host{number}")
    ip(f"link add wire{number} master switch up type veth peer name eth0 netns host{number}")
    for command in (f"address add 10.77.0.{number}/24 dev eth0", "link set eth0 up", "link set lo up"):
        ip(f"-n host{number} {command}")
    options = (f"--address={ADDRESS}", f"--node-ip-address=10.77.0.{number}", "--num-cpus=1")
    return node(environment, *options, inside=("ip", "netns", "exec", f"host{number}"))


def test_hosts_come_and_go_and_the_store_is_whole(project, tmp_path):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run it with `make cluster`"
    for command in ("link set lo up", "link add switch up type bridge", f"address add {HEAD}/24 dev switch"):
        ip(command)
    content = records(2000)
    for folder in (project, tmp_path / "local"):
        for start in range(0, len(content), 10):
            write(folder / "notes" / f"{start}.jsonl", content[start : start + 10])
        write(folder / ".recall" / "config.toml", "sources = ['notes']\nmodel = 'none'\n")

    with tempfile.TemporaryDirectory() as home, ExitStack() as running:
        environment = (
            os.environ | ray_settings(home) | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": os.urandom(32).hex()}
        )
        head = ("--head", "--port=6379", f"--node-ip-address={HEAD}", "--include-dashboard=false", "--num-cpus=0")
        # With this, the head does not look for a route to the outside to learn the address that it is given.
        running.enter_context(node(environment | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}, *head))
        first = running.enter_context(host(environment, 2))
        job, events = running.enter_context(
            reindexing("--ray", ADDRESS, "--model", tiny_model(), environment=environment)
        )
        kill_worker_in(READ_TASK, first)
        worker_in(EMBED_TASK, first)
        power_off(first)
        running.enter_context(host(environment, 3))  # The job can end only if this one takes over.
        report = report_of(job, events)
    assert (report["embedded"], report["pending"], report["warnings"]) == (len(content), 0, [])

    Recall(tmp_path / "local" / ".recall", model=tiny_model()).index()
    assert contents(project) == contents(tmp_path / "local")
