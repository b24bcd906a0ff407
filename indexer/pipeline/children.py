"""Reads many files in child processes, one for each core, while this process writes the catalog.

A child that fails costs only time: its files are then read here.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from typing import IO

from indexer import native
from indexer.catalog.database import Database
from indexer.pipeline.reading import Update, read_updates
from indexer.pipeline.scan import Changed
from indexer.readers.file_types import kind_of
from indexer.store.store import Store

# The writer does about a quarter of the work, so it could not keep up with more.
_MAX_CHILDREN = 4
# Where a pipe can hold this much, a child goes on reading while the parent commits.
_PIPE_BYTES = 2**20


def count_for(catalog: Database, changes: Sequence[Changed]) -> int:
    """Return how many children should read these files, which is none where none can be had."""
    if not (native.probing and catalog.path and native.usable_cores() > 1):
        return 0
    if len(changes) == 1 and kind_of(changes[0].path) == "document":  # Its parser has a process of its own.
        return 0
    return min(native.usable_cores(), _MAX_CHILDREN, len(changes))


def read(store: Store, catalog: Database, changes: Sequence[Changed], count: int) -> Iterator[Iterator[Update]]:
    """Yield the updates of each file, in order. Each file's must be used up before the next's are asked for."""
    results: dict[int, IO[bytes]] = {}

    def updates(number: int, changed: Changed) -> Iterator[Update]:
        with suppress(KeyError, EOFError, OSError, pickle.UnpicklingError):
            while update := pickle.load(results[number]):
                yield update
            return
        results.pop(number, None)
        yield from read_updates(store, catalog, changed)

    with ExitStack() as stack:
        with suppress(OSError):
            for number, child in enumerate([_start(stack) for _ in range(count)]):
                assert child.stdin and child.stdout
                with child.stdin as job:
                    pickle.dump((store.layout, catalog.path, changes[number::count]), job)
                results[number] = child.stdout
        yield from (updates(at % count, changed) for at, changed in enumerate(changes))


def _start(stack: ExitStack) -> subprocess.Popen[bytes]:
    # With -P, a file in the project cannot pose as a module.
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, pipesize=_PIPE_BYTES)
    stack.callback(stack.enter_context(child).kill)
    return child


def _serve(jobs: IO[bytes], results: IO[bytes]) -> None:
    layout, path, changes = pickle.load(jobs)
    store, catalog = Store(layout), Database(Path(path))
    for changed in changes:
        for update in chain(read_updates(store, catalog, changed), [None]):
            pickle.dump(update, results, pickle.HIGHEST_PROTOCOL)
        results.flush()


if __name__ == "__main__":
    wire = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not reach the parent.
    _serve(sys.stdin.buffer, wire)
