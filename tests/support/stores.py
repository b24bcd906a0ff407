"""Makes stores, and looks into them."""

import os
import subprocess
from pathlib import Path
from random import Random

from driving import ids

from indexer.pipeline.purge import vector_stores
from indexer.pipeline.sync import writing
from indexer.store.layout import Layout
from indexer.store.store import Store
from indexer.vectors.table import VectorTable


def word(number):
    """Return a word that no other number shares."""
    return "".join(Random(number).choices("bcdfghjklmnpqrtvwxz", k=12))


def token(number=0):
    """Return a made-up forge token, of which `word(number)` is a part."""
    return "gh" + "p_" + f"Q7{word(number)}3Z" + word(-number - 1000).upper() + "a1B2c3D4"


def found(memory, query, **options):
    """Return the ids that keywords find, in the order of the alphabet."""
    return sorted(ids(memory.search(query, 1000, "keyword", **options)))


def statuses(memory):
    """Return the status of every memory, by its text."""
    return {each.text: each.status for each in memory.list(status="all")}


def snapshot(folder):
    """Return what changes with any write under `folder`, less SQLite's shared memory, which readers write."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and not path.name.endswith("-shm"))
    return {path: (stat.st_size, stat.st_mtime_ns) for path in files if (stat := path.stat()).st_size}


def size_of(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


def table_rows(store=".recall"):
    """Return the content hash of each row, for each LanceDB table."""
    index = Layout.at(store).index
    models = [path.stem.removeprefix("vectors_") for path in sorted(index.glob("lance/*.lance"))]
    return [[each for hashes, _ in VectorTable(index, model).batches() for each in hashes] for model in models]


def pack_vectors(folder):
    """Give a small store the packed files that only a large one would have."""
    store = Store(Layout.at(folder))
    (vectors,) = vector_stores(store, catalog := store.catalogs.open())
    with writing(store, catalog):
        for segment in vectors.view.segments():
            vectors.view.pack(segment)
    vectors.view.sweep()


def problems(memory):
    return [finding for finding in memory.doctor() if finding.level != "ok" and "nearly full" not in finding.message]


def git(*arguments, cwd=".", when="2020-01-01T00:00:00Z"):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    done = subprocess.run(
        ["git", *identity, *map(str, arguments)],
        cwd=cwd,
        env=environment | {"GIT_AUTHOR_DATE": when},
        capture_output=True,
        text=True,
        check=True,
    )
    return done.stdout


def commit_all(when="2020-01-01T00:00:00Z"):
    git("init")
    git("add", "-A")
    git("commit", "-m", "Notes", when=when)
