"""For tests of bulk jobs: many records, a job in progress, and the vectors that it leaves."""

import json
import subprocess
from contextlib import contextmanager
from itertools import islice, product

from driving import RECALL

from indexer.embedding import DEFAULT_MODEL
from indexer.embedding.spec import describe
from indexer.vectors.table import VectorTable

WHO = ["The baker", "Our pilot", "A nurse", "The auditor", "My neighbour", "The intern", "A sailor", "The judge"]
DID = ["repaired", "sold", "painted", "lost", "measured", "borrowed", "hid", "cleaned", "ordered", "weighed"]
WHAT = ["a violin", "the ladder", "two kettles", "an old map", "the server", "a canoe", "the ledger", "a telescope"]
WHERE = ["in Lisbon", "at dawn", "by the river", "last winter"]


def sentences(count):
    return [" ".join(words) + "." for words in islice(product(WHO, DID, WHAT, WHERE), count)]


def records(count):
    return [{"id": f"r{number}", "text": text} for number, text in enumerate(sentences(count))]


def pad(log):
    """End a log with a blank line of such a size that Recall expects the reading to be long."""
    with open(log, "a") as file:
        print(" " * 3_000_000, file=file)


@contextmanager
def reindexing(*arguments, environment=None):
    """Return the running `recall reindex --json`, and its progress events as they come."""
    with subprocess.Popen(
        [RECALL, "reindex", "--json", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        env=environment,
    ) as process:
        try:
            yield process, map(event_of, process.stderr)
        finally:
            process.kill()


def event_of(line):
    assert line.startswith("{"), f"standard error holds more than progress: {line}"
    return json.loads(line)


def under_way(event):
    return event["stage"] == "embedding" and 0 < event["done"] < event["total"]


def stored_rows(project, model=DEFAULT_MODEL):
    """Return (hash, vector) for each row of the LanceDB table."""
    table = VectorTable(project / ".recall" / "index", describe(model, download=False).fingerprint)
    return [row for hashes, vectors in table.batches() for row in zip(hashes, vectors, strict=True)]
