"""Embeds once for a team: publishes the vectors of what is committed, and takes those that others have published."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import compress

from indexer.embedding.base import Embedder
from indexer.errors import UsageError, VectorsUnavailableError
from indexer.pipeline.scan import file_key
from indexer.pipeline.vectorise import HashedVectors, VectorStore, are_units, whole_passages
from indexer.readers.git import git
from indexer.store.layout import Layout
from indexer.store.store import Store
from indexer.vectors.table import SharedTable

_GIT_SECONDS = 60


def take(place: str, store: Store, vectors: VectorStore, embedder: Embedder) -> Iterator[HashedVectors]:
    """Yield what the shared table has of the vectors that this store lacks."""
    table, width = SharedTable(place, store.config.project, embedder.fingerprint), embedder.embed_queries([""]).shape[1]
    for hashes, rows in whole_passages(table.batches(vectors.view.wanted)):
        if rows.shape[1] != width or not are_units(rows):
            raise VectorsUnavailableError(f"the shared vectors at {place} are damaged; publish them again")
        yield hashes, rows


def publish(place: str, store: Store, vectors: VectorStore, embedder: Embedder) -> int:
    """Make the shared table hold the vectors of what any clone has, and no others. Return for how many chunks."""
    with store.table_lock():  # A `forget` waits for it, and so cannot be overtaken.
        shareable = vectors.view.shareable(_committed_files(store.layout))

        def batches() -> Iterator[HashedVectors]:
            for hashes, rows in vectors.view.batches():
                kept = [each in shareable for each in hashes]
                yield list(compress(hashes, kept)), rows[kept]

        table = SharedTable(place, store.config.project, embedder.fingerprint)
        table.replace(batches(), embedder.embed_queries([""]).shape[1])
    return len(shareable)


def _committed_files(layout: Layout) -> list[str]:
    """Return the keys of the project's files that are as git's HEAD has them.

    They are compared here, since `git diff` would run the filters that a repository's configuration names.
    """
    listing = layout.repository and git(layout.project, ("ls-tree", "-r", "-z", "HEAD"), _GIT_SECONDS)
    if not listing:
        raise UsageError(f"only what git has committed is published, and {layout.project} has no commit")
    keys = []
    for line in filter(None, os.fsdecode(listing).split("\0")):
        facts, _, name = line.partition("\t")
        path, blob = layout.project / name, facts.split()[2]
        with suppress(OSError):
            if path.is_file() and _is_blob(path.read_bytes(), blob):
                keys.append(file_key(layout.name_of(str(path))))
    return keys


def _is_blob(content: bytes, name: str) -> bool:
    """Return whether git has this name for the content, whose line ends a checkout may have changed."""
    algorithm = "sha1" if len(name) == 40 else "sha256"
    forms = (content, content.replace(b"\r\n", b"\n"))
    return any(hashlib.new(algorithm, b"blob %d\0%b" % (len(each), each)).hexdigest() == name for each in forms)
