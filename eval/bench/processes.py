"""Runs commands and jobs, each in a process of its own, and measures them from outside."""

import os
import pickle
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import NamedTuple, TypeVar

from eval.bench.stopwatch import PEAK_UNIT
from indexer.errors import RecallError
from indexer.native import machine_cores

T = TypeVar("T")

MEGABYTE = 1e6
# An installed package has its bytecode, so a checkout must be allowed to write it.
_LEFT_OUT = ("RECALL_", "MEMPAL", "PYTHONDONTWRITEBYTECODE")
_LIBRARIES = ("recall-index", "lancedb", "onnxruntime", "numpy", "sentence-transformers")
_RUN_JOB = """
import pathlib, pickle, sys
file = pathlib.Path(sys.argv[1])
file.write_bytes(pickle.dumps(pickle.loads(file.read_bytes())()))
"""


class BenchError(RecallError):
    """Something that was to be measured has failed."""


class Finished(NamedTuple):
    seconds: float
    peak_mb: float
    anonymous_mb: float
    """The peak without mapped files, sampled. It is zero where the system does not tell."""
    stdout: str
    stderr: str


def execute(command: Sequence[object], work: Path, stdin: str = "", settings: Mapping[str, str] = {}) -> Finished:
    """Run a command apart from the user's own stores and settings. One that fails is not taken for a fast one."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_LEFT_OUT)}
    environment |= {"RECALL_BACKGROUND": "0", "XDG_DATA_HOME": str(work / "user-data"), **settings}
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report")
        done = subprocess.run(
            [sys.executable, "-I", "-S", Path(__file__).with_name("stopwatch.py"), report, *map(str, command)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            cwd=work,
            env=environment,
        )
        if done.returncode:
            cause = (done.stderr.strip() or done.stdout.strip()).rpartition("\n")[2]
            raise BenchError(f"{Path(str(command[0])).name} failed ({cause[:300]})")
        seconds, peak, anonymous = map(float, report.read_text("utf-8").split())
    return Finished(seconds, peak / MEGABYTE, anonymous / MEGABYTE, done.stdout, done.stderr)


def run_job(job: Callable[[], T], work: Path) -> tuple[T, Finished]:
    """Return the result of a call in a fresh interpreter."""
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch, "job")).write_bytes(pickle.dumps(job))
        done = execute([sys.executable, "-P", "-c", _RUN_JOB, file], work)
        return pickle.loads(file.read_bytes()), done


def seconds_of(action: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    started = clock()
    action()
    return clock() - started


def peak_mb() -> float:
    """Return this process's peak memory, mapped files included."""
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * PEAK_UNIT / MEGABYTE


def describe_machine() -> dict[str, str]:
    """Name the hardware and the versions that the figures hold for. A system that cannot be measured is refused."""
    if not hasattr(os, "wait4"):
        raise RecallError("the benchmark cannot measure processes on this system; run it on Linux or macOS")
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    software = [f"Python {platform.python_version()}"]
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            software.append(f"{name} {version(name)}")
    return {
        "hardware": f"{machine_cores()} cores, {memory / 1e9:.0f} GB, {platform.system()} {platform.machine()}",
        "software": ", ".join(software),
        "load at the start": f"{os.getloadavg()[0]:.1f}",
    }
