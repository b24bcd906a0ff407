"""Small logs under `state/logs/`, among them the failures that nobody was there to see. Callers redact the lines."""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from indexer.durable import read_records
from indexer.errors import RecallError
from indexer.memory import format_time
from indexer.redaction import Redactor
from indexer.store.config import config_of, is_newer
from indexer.store.layout import Layout

MAX_LOG_BYTES = 1024 * 1024

_MAX_MESSAGE_CHARS = 500


def append_log(layout: Layout, name: str, record: Mapping[str, Any]) -> None:
    """Add a record to a log, and ignore any failure. A full log becomes `<name>.old.jsonl`."""
    if not layout.exists() or is_newer(layout):  # Reading a namespace must not make it, or bring a dropped one back.
        return
    path = layout.logs / f"{name}.jsonl"
    line = json.dumps({"at": format_time(datetime.now(UTC).replace(microsecond=0)), **record})
    with suppress(OSError):
        layout.state.mkdir(0o700, parents=True, exist_ok=True)
        layout.logs.mkdir(0o700, exist_ok=True)
        if path.exists() and path.stat().st_size > MAX_LOG_BYTES:
            path.replace(path.with_suffix(".old.jsonl"))
        with path.open("a", encoding="utf-8") as file:
            file.write(line + "\n")


def read_log(layout: Layout, name: str) -> list[dict[str, Any]]:
    """Return a log's records, oldest first."""
    records = read_records(layout.logs / f"{name}.old.jsonl", layout.logs / f"{name}.jsonl")
    return [record for record in records if isinstance(record, dict)]


class LoggedFailure(NamedTuple):
    at: datetime
    task: str
    message: str


def record_failure(layout: Layout, task: str, message: str) -> None:
    with suppress(RecallError, OSError):
        layout.refuse_links()
        try:
            redactor = Redactor(config_of(layout).patterns)
        except RecallError:  # A broken config may be the very failure.
            redactor = Redactor()
        append_log(layout, "failures", {"task": task, "message": redactor.text(message)[:_MAX_MESSAGE_CHARS]})


def recent_failures(layout: Layout, within: timedelta = timedelta(days=3)) -> list[LoggedFailure]:
    failures = []
    for record in read_log(layout, "failures"):
        with suppress(KeyError, ValueError, TypeError):
            failure = LoggedFailure(datetime.fromisoformat(record["at"]), str(record["task"]), str(record["message"]))
            if datetime.now(UTC) - failure.at < within:
                failures.append(failure)
    return failures
