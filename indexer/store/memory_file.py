"""The file of a memory that Recall itself was told: YAML front matter, then the text."""

import json
import re
from pathlib import Path

from indexer.catalog.entries import record_of
from indexer.memory import SCHEMA_VERSION, Redacted, digest
from indexer.store.durable import write_atomically
from indexer.store.layout import Layout

_DERIVED = ("path", "line", "verbatim", "date_source")
# Safe on every file system, those that ignore case or reserve names included.
_PLAIN_ID = re.compile(r"\d{8}-[0-9a-f]{8}")


def memory_path(layout: Layout, memory: Redacted) -> Path:
    """An id that Recall did not make cannot choose a path. The name says nothing of the text."""
    name = memory.id if _PLAIN_ID.fullmatch(memory.id) else digest(memory.id)[:20]
    folder = layout.private if memory.sensitivity in ("private", "secret") else layout.memories
    return folder / f"{name}.md"


def write_memory(path: Path, memory: Redacted) -> None:
    """The caller holds the lock."""
    import yaml

    fields = {key: value for key, value in json.loads(record_of(memory)).items() if key not in _DERIVED}
    fields = {"id": memory.id, "schema_version": SCHEMA_VERSION, "category": memory.category} | fields
    header = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=float("inf"))
    write_atomically(path, f"---\n{header}---\n{memory.text}\n")
