"""Failures that nobody was there to see, as a hook's or the background process's, kept for `recall doctor`."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from indexer.errors import RecallError
from indexer.redaction import Redactor
from indexer.store.config import NewerStoreError, config_of
from indexer.store.layout import Layout
from indexer.store.logs import append_log, read_log

_MAX_MESSAGE_CHARS = 500


class LoggedFailure(NamedTuple):
    at: datetime
    task: str
    message: str


def record_failure(layout: Layout, task: str, message: str) -> None:
    with suppress(RecallError, OSError):
        layout.refuse_links()
        try:
            redactor = Redactor(config_of(layout).patterns)
        except NewerStoreError:
            return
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
