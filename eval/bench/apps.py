"""What Recall costs an application: a namespace for each user, and a batch of turns. All times are CPU time."""

import os
import resource
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import Any
from unittest.mock import patch

from indexer.embedding.base import Embedded, Embedder, Passage
from indexer.errors import RecallError
from indexer.store.layout import Layout
from recall import Memory, Recall

_SAMPLES = 100
_PEAK_UNIT = 1 if sys.platform == "darwin" else 1024


def read_turns(source: Path, work: Path) -> list[Memory]:
    """Return the records of a file or folder, oldest first."""
    with Recall(work / "turns", model="none") as memory:
        memory.index(source)
        return memory.list(scope="project")[::-1]


def measure_batch(turns: Sequence[Memory], work: Path, embedder: Embedder) -> dict[str, float]:
    """Time one `add_many` into a new namespace, and the part of it that the model takes."""
    embed, spent = embedder.embed_passages, []

    def timed(passages: Sequence[Passage]) -> Embedded:
        started = time.process_time()
        embedded = embed(passages)
        spent.append(time.process_time() - started)
        return embedded

    with Recall(work / "batch", model=embedder) as memory:
        memory.add("The first write imports LanceDB, which a server does once.")
        with patch.object(embedder, "embed_passages", timed):
            whole = _seconds(partial(memory.namespace("user").add_many, list(map(_arguments, turns))))
        _require_vectors(memory.namespace("user"))
    return {"turns": len(turns), "add_many, s": whole, "its embedding, s": sum(spent), "ratio": whole / sum(spent)}


def measure_namespaces(turns: Sequence[Memory], count: int, work: Path, embedder: Embedder) -> dict[str, float]:
    """Make `count` copies of one namespace, and search a sample of them from one process."""
    queries = [" ".join(turn.text.split()[:12]) for turn in turns]
    with Recall(work / "users", model=embedder) as memory:
        first = memory.namespace("user 0")
        first.add_many(map(_arguments, turns))
        _require_vectors(first)
        first.close()
        files = [path.stat() for path in (first.path, *first.path.rglob("*"))]
        names = [f"user {number}" for number in range(count)]
        for name in names[1:]:
            _copy(first.path, Layout.at(memory.path).namespace(name), name)

        def search(name: str, number: int) -> None:
            if not memory.namespace(name).search(queries[number % len(queries)]).hits:
                raise RecallError(f"{name} found nothing; give turns that have words")

        sample, most_files = Random(0).sample(names, min(count, _SAMPLES)), 0
        for number, name in enumerate(sample):  # A copy's files look changed, so its first search reads them again.
            search(name, number)
            most_files = max(most_files, len(os.listdir("/dev/fd")))
        cold, warm = [], []
        for number, name in enumerate(sample):
            memory.namespace(name).close()
            cold.append(_seconds(partial(search, name, number)))
            warm.append(_seconds(partial(search, name, number + 1)))
        listing = _seconds(memory.namespaces)
    return {
        "namespaces": count,
        "memories in each": len(turns),
        "first search, ms": 1000 * statistics.median(cold),
        "warm search, ms": 1000 * statistics.median(warm),
        "listing them, ms": 1000 * listing,
        "most open files": most_files,
        "peak memory, MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _PEAK_UNIT / 1e6,
        "disk for each, kB": sum(stat.st_blocks * 512 for stat in files) / 1e3,
    }


def _copy(source: Path, target: Layout, name: str) -> None:
    """Copy a namespace, vectors and all, so that nothing is embedded again. What a search only reads is linked."""

    def copy(old: str, new: str) -> None:
        shutil.copy2(old, new) if old.endswith((".db", "lock")) else os.link(old, new)

    shutil.copytree(source, target.root, copy_function=copy)
    target.name_file.unlink()
    target.name_file.write_text(name, "utf-8")


def _arguments(turn: Memory) -> dict[str, Any]:
    return {
        "text": turn.text,
        "author": turn.author,
        "thread": turn.thread,
        "created": turn.created,
    }


def _require_vectors(memory: Recall) -> None:
    if memory.status().pending:
        raise RecallError("the turns were not embedded; run `recall doctor` in any store to see why")


def _seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started
