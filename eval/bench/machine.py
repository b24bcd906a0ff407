"""The hardware and the versions that the figures hold for."""

import os
import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from indexer.native import machine_cores

_LIBRARIES = ("recall-index", "lancedb", "onnxruntime", "numpy", "sentence-transformers", "torch", "pandas")


def describe_machine() -> dict[str, str]:
    cores = machine_cores()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    software = [f"Python {platform.python_version()}"]
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            software.append(f"{name} {version(name)}")
    return {
        "hardware": f"{_processor()}, {cores} cores, {memory / 1e9:.0f} GB, {platform.system()} {platform.machine()}",
        "software": ", ".join(software),
        "load at the start": f"{os.getloadavg()[0]:.1f}",
    }


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text("utf-8").splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or "unknown processor"
