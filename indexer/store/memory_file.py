"""The file of a memory that Recall itself was told: YAML front matter, then the text."""

import json
import os
import re
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from indexer.catalog.entries import record_of
from indexer.durable import write_atomically
from indexer.errors import UsageError
from indexer.memory import SCHEMA_VERSION, Memory, Redacted, digest
from indexer.readers.limits import MAX_FILE_BYTES, MAX_FRONT_MATTER_LINES, MAX_YAML_SIZE
from indexer.store.layout import Layout

_DERIVED = ("path", "line", "verbatim", "date_source")
# Safe on every file system, those that ignore case or reserve names included.
_PLAIN_ID = re.compile(r"[0-9]{8}-[0-9a-f]{8}")


def new_id(created: datetime, *seed: str) -> str:
    """Random unless seeded, so that branches never choose the same one. It says nothing of the text."""
    return f"{created.date().isoformat().replace('-', '')}-{digest(*seed)[:8] if seed else os.urandom(4).hex()}"


def is_opaque(memory_id: str) -> bool:
    return bool(_PLAIN_ID.fullmatch(memory_id))


def folder_for(layout: Layout, memory: Memory) -> Path:
    """What is sensitive, or has not been reviewed, stays out of git."""
    is_local = memory.sensitivity in ("private", "secret") or memory.status == "proposed"
    return layout.private if is_local else layout.memories


def memory_path(layout: Layout, memory: Redacted) -> Path:
    """An id that Recall did not make cannot choose a path."""
    return folder_for(layout, memory) / f"{memory.id if is_opaque(memory.id) else digest(memory.id)[:20]}.md"


def write_memory(path: Path, memory: Redacted) -> None:
    """The caller holds the lock."""
    write_atomically(path, render_memory(memory))


def render_memory(memory: Redacted) -> str:
    fields = {key: value for key, value in json.loads(record_of(memory)).items() if key not in _DERIVED}
    header = front_matter({"id": memory.id, "schema_version": SCHEMA_VERSION, "category": memory.category} | fields)
    content = f"{header}{memory.text}\n"
    if len(header) > MAX_YAML_SIZE or len(content.encode()) > MAX_FILE_BYTES:
        raise UsageError("the memory is too large to be read back; split it, or `recall index` the file that holds it")
    return content


def front_matter(fields: Mapping[str, Any]) -> str:
    import yaml

    header = yaml.safe_dump(dict(fields), sort_keys=False, allow_unicode=True, width=float("inf"))
    if header.count("\n") >= MAX_FRONT_MATTER_LINES:
        header = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
    return f"---\n{header}---\n"
