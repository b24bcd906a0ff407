"""Small logs under `state/logs/`: a JSON object a line, redacted by the caller, and capped in size."""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from indexer.memory import format_time
from indexer.store.layout import Layout

MAX_LOG_BYTES = 256 * 1024


def append_log(layout: Layout, name: str, record: Mapping[str, Any]) -> None:
    """Add a record to a log, and ignore any failure. A full log becomes `<name>.old.jsonl`."""
    if not layout.exists():  # Reading a namespace must not make it, or bring a dropped one back.
        return
    path = layout.logs / f"{name}.jsonl"
    line = json.dumps({"at": format_time(datetime.now(UTC).replace(microsecond=0)), **record})
    with suppress(OSError):
        layout.logs.mkdir(parents=True, exist_ok=True)
        if path.exists() and path.stat().st_size > MAX_LOG_BYTES:
            path.replace(path.with_suffix(".old.jsonl"))
        with path.open("a", encoding="utf-8") as file:
            file.write(line + "\n")


def read_log(layout: Layout, name: str) -> list[dict[str, Any]]:
    """Return a log's records, oldest first."""
    records = []
    for path in (layout.logs / f"{name}.old.jsonl", layout.logs / f"{name}.jsonl"):
        for line in path.read_bytes().splitlines() if path.is_file() else ():
            with suppress(ValueError):
                records.append(json.loads(line))
    return [record for record in records if isinstance(record, dict)]
