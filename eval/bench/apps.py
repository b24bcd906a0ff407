"""What Recall costs an application: a namespace for each user, and a batch of turns. All times are CPU time."""

import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import Annotated, Any

import typer

from eval.bench.corpus import StandIn
from eval.bench.processes import describe_machine, peak_mb, seconds_of
from indexer.embedding import DEFAULT_MODEL, load_embedder
from indexer.embedding.base import Embedder
from indexer.errors import RecallError, UsageError
from indexer.store.layout import Layout
from recall import Memory, Recall
from recall.interfaces.cli.command import JsonOption
from recall.interfaces.cli.output import print_json

_SAMPLES = 100
# Each copy is a link to the first one's files, and ext4 allows a file 65,000 of those.
_MOST_NAMESPACES = 60_000
_seconds = partial(seconds_of, clock=time.process_time)


def apps(
    source: Annotated[Path, typer.Argument(metavar="FILE", help="Turns of conversations, such as a corpus.jsonl.")],
    namespaces: Annotated[
        int, typer.Option(min=0, max=_MOST_NAMESPACES, help="How many to serve; 0 leaves that part out.")
    ] = 10_000,
    each: Annotated[int, typer.Option(min=1, help="The memories in each namespace.")] = 20,
    batch: Annotated[int, typer.Option(min=0, help="The turns for `add_many`; 0 leaves that part out.")] = 2000,
    as_json: JsonOption = False,
) -> None:
    """Measure the cost of a namespace for each user, and of `add_many` against its embedding time."""
    figures = dict[str, object](describe_machine())
    with tempfile.TemporaryDirectory(prefix="recall-apps-") as folder:
        with Recall(Path(folder, "turns"), model="none") as memory:
            memory.index(source)
            turns = memory.list(scope="project")[::-1]
        if len(turns) < max(each, batch):
            raise UsageError(f"{source} has only {len(turns):,} records; lower --batch and --each")
        embedder = load_embedder(DEFAULT_MODEL, download=True)
        if namespaces:
            figures |= measure_namespaces(turns[:each], namespaces, Path(folder), embedder)
        if batch:
            figures |= measure_batch(turns[:batch], Path(folder), embedder)
    lines = (f"{name:<20}{round(value, 2) if isinstance(value, float) else value}" for name, value in figures.items())
    print_json(figures) if as_json else print(*lines, sep="\n")


def measure_batch(turns: Sequence[Memory], work: Path, embedder: Embedder) -> dict[str, float]:
    """Time one `add_many` into a new namespace, and the part of it that the model takes."""
    model = StandIn(embedder, clock=time.process_time)
    with Recall(work / "batch", model=model) as memory:
        memory.add("The first write imports LanceDB, which a server does once.")
        model.seconds = 0
        whole = _seconds(partial(memory.namespace("user").add_many, list(map(_arguments, turns))))
        _require_vectors(memory.namespace("user"))
    return {
        "turns": len(turns),
        "add_many, s": whole,
        "its embedding, s": model.seconds,
        "ratio": whole / model.seconds,
    }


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
        "peak memory, MB": peak_mb(),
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
    return {"text": turn.text, "author": turn.author, "thread": turn.thread, "created": turn.created}


def _require_vectors(memory: Recall) -> None:
    if memory.status().pending:
        raise RecallError("the turns were not embedded; run `recall doctor` in any store to see why")
