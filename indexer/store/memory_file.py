"""The file of a memory that Recall itself was told: YAML front matter, then the text."""

import json
import os
import re
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from typing import Any

from indexer.catalog.entries import record_of
from indexer.errors import UsageError
from indexer.memory import SCHEMA_VERSION, Memory, Redacted, digest, is_shareable
from indexer.readers.source_file import MAX_FILE_BYTES, MAX_FRONT_MATTER_LINES, MAX_YAML_SIZE

CONFLICT = "it holds the conflict markers of an unfinished merge, so it is left out; resolve the conflict"
QUOTED = "# The conflict markers in the text are quoted on purpose."
"""Recall puts this in the front matter of a memory whose text came with markers."""

ONLY_ME = "only-me"
"""The tag of a memory that the user's own agents are told, and that is never committed."""

_MARKERS = (b"<" * 7, b"=" * 7, b">" * 7)
_LINE = re.compile(rb"^(?:(<{7}|={7}|>{7})(?: .*)?\r?$| {0,3}(?:```|~~~))", re.MULTILINE)

TOO_LARGE = "the memory is too large to be read back; split it, or `recall index` the file that holds it"

DERIVED = ("path", "line", "verbatim", "date_source")
"""The fields that come from reading a file, and so are never written to one."""
# Safe on every file system, those that ignore case or reserve names included.
_PLAIN_ID = re.compile(r"[0-9]{8}-[0-9a-f]{8}")
# Text that would be read back as a word of YAML's, or with other line breaks.
_NEEDS_QUOTES = re.compile("^(?:null|true|false)$|[\n\x85\u2028\u2029]", re.IGNORECASE)


def has_conflict(data: bytes) -> bool:
    """Return whether all three markers stand in order. In a code block they are taken for an example."""
    if _MARKERS[0] not in data:
        return False
    if (excused := data.find(f"\n{QUOTED}".encode())) >= 0:
        data = data[:excused]
    seen, in_code = 0, False
    for line in _LINE.finditer(data):
        if line[1] is None:
            in_code = not in_code
        elif line[1] == _MARKERS[seen] and (seen or not in_code) and (seen := seen + 1) == len(_MARKERS):
            return True
    return False


def new_id(created: datetime, *seed: str) -> str:
    """Return an id that says nothing of the text. It is random unless seeded, so that branches never clash."""
    return f"{created.date().isoformat().replace('-', '')}-{digest(*seed)[:8] if seed else os.urandom(4).hex()}"


def is_opaque(memory_id: str) -> bool:
    return bool(_PLAIN_ID.fullmatch(memory_id))


def stays_local(memory: Memory) -> bool:
    """Return whether a memory must stay out of git, as it is sensitive, personal or not yet reviewed."""
    return not is_shareable(memory) or ONLY_ME in memory.tags or memory.status == "proposed"


def file_name(memory: Memory) -> str:
    """Return the name of a memory's file. An id that Recall did not make cannot choose a path."""
    return f"{memory.id if is_opaque(memory.id) else digest(memory.id)[:20]}.md"


def render_memory(memory: Redacted) -> str:
    fields = {key: value for key, value in json.loads(record_of(memory)).items() if key not in DERIVED}
    header = front_matter({"id": memory.id, "schema_version": SCHEMA_VERSION, "category": memory.category} | fields)
    if has_conflict(memory.text.encode()):
        header = header.removesuffix("---\n") + f"{QUOTED}\n---\n"
    content = f"{header}{memory.text}\n"
    if len(header) > MAX_YAML_SIZE or len(content.encode()) > MAX_FILE_BYTES:
        raise UsageError(TOO_LARGE)
    return content


def front_matter(fields: Mapping[str, Any]) -> str:
    import yaml

    header = yaml.dump(dict(fields), Dumper=_dumper(), sort_keys=False, allow_unicode=True, width=MAX_YAML_SIZE)
    if header.count("\n") >= MAX_FRONT_MATTER_LINES:
        header = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
    return f"---\n{header}---\n"


@cache
def _dumper() -> Any:
    import yaml

    def text(dumper: Any, data: str) -> Any:
        return dumper.represent_scalar("tag:yaml.org,2002:str", data, '"' if _NEEDS_QUOTES.search(data) else None)

    # With Python's own, writing the front matter is a quarter of what a batch costs beside its embedding.
    dumper: Any = type("Dumper", (getattr(yaml, "CSafeDumper", yaml.SafeDumper),), {})
    dumper.add_representer(str, text)
    return dumper
