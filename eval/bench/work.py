"""The work folder, which keeps what was built so that a second run only times it."""

import json
import shutil
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from eval.bench.processes import MEGABYTE, Finished
from eval.bench.results import RECALL, Build
from indexer.errors import UsageError

_MARKER = ".recall-bench"


def claim(work: Path) -> None:
    """Outdated stores in it get deleted, so it must be the benchmark's own."""
    work.mkdir(parents=True, exist_ok=True)
    if not (work / _MARKER).exists() and any(work.iterdir()):
        raise UsageError(f"{work} holds other files; give --work a new or empty folder")
    (work / _MARKER).touch()


def text_file(work: Path) -> Path:
    return work / "text.json"


def recording_file(work: Path) -> Path:
    return work / "real-vectors.npz"


def folder_of(work: Path, system: str, size: int) -> Path:
    return work / f"{system.lower()}-{size}"


def store_of(work: Path, size: int) -> Path:
    return folder_of(work, RECALL, size) / ".recall"


def notes_of(work: Path, size: int) -> Path:
    return folder_of(work, RECALL, size) / "notes"


def kept_or_built(folder: Path, stamp: str, build: Callable[[], Build]) -> Build:
    """The record is written last, so a build that was cut short starts afresh."""
    record = folder / "build.json"
    try:
        saved = json.loads(record.read_bytes())
        if saved["stamp"] == stamp:
            return Build(**saved["build"] | {"kept": True})
    except (OSError, ValueError, LookupError, TypeError):
        pass
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    built = build()
    record.write_text(json.dumps({"stamp": stamp, "build": asdict(built)}), "utf-8")
    return built


def build_of(system: str, size: int, done: Finished, output: Path) -> Build:
    disk = sum(path.stat().st_size for path in output.rglob("*") if path.is_file())
    return Build(
        system=system,
        size=size,
        seconds=done.seconds,
        peak_mb=done.peak_mb,
        anonymous_mb=done.anonymous_mb,
        disk_mb=disk / MEGABYTE,
    )
