"""Libraries with native code: importing one that may be broken, and the cores and memory that they take."""

import gc
import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from indexer.durable import stamp
from indexer.errors import VectorsUnavailableError
from indexer.memory import digest

_PROBE_SECONDS = 120
_OBJECTS_BETWEEN_COLLECTIONS = 500_000
_M_MMAP_THRESHOLD = -3
# glibc's own threshold starts at the first and rises to the second, unless it has once been set.
_SMALL_BLOCK_BYTES, _LARGE_BLOCK_BYTES = 128 << 10, 32 << 20

probing = False
"""Whether a library is first tried in a child process. The commands set it; the library starts no process."""


def import_native(name: str) -> Any:
    try:
        if probing and name not in sys.modules and _crashes(name):
            raise ImportError("importing it crashes the process")
        return importlib.import_module(name)
    except Exception as error:
        raise VectorsUnavailableError(f"{name} cannot be loaded ({error}); reinstall it with pip") from error


def machine_cores() -> int:
    """Count the cores on which the system lets this process run."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_cores() -> int:
    """Count the cores that this process should use. Schedulers such as Ray set `OMP_NUM_THREADS`."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdecimal() and int(limit) else machine_cores()


@contextmanager
def returning_memory() -> Iterator[None]:
    """Make glibc give large buffers back as they are freed. Left alone, it keeps each thread's peak."""
    _map_blocks_from(_SMALL_BLOCK_BYTES)
    try:
        yield
    finally:
        _map_blocks_from(_LARGE_BLOCK_BYTES)


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Keep Python's cycle collector from walking a large batch of objects again and again while it grows."""
    before = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def _map_blocks_from(size: int) -> None:
    import ctypes

    with suppress(OSError, AttributeError, TypeError):
        libc = ctypes.CDLL(None)
        libc.malloc_trim(0)
        libc.mallopt(_M_MMAP_THRESHOLD, size)


@cache
def _crashes(name: str) -> bool:
    """Try the import in a child, as an illegal instruction cannot be caught. An installation need pass only once."""
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        return False
    passed = user_cache_path("recall") / "probes" / digest(spec.origin, stamp(Path(spec.origin)))
    if passed.exists():
        return False
    import subprocess

    command = [sys.executable, "-P", "-c", f"try:\n import {name}\nexcept Exception:\n pass"]
    probe = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS)
    if probe.returncode == 0:
        with suppress(OSError):
            passed.parent.mkdir(parents=True, exist_ok=True)
            passed.touch()
    return probe.returncode != 0
