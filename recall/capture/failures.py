"""Reads a failure out of a log, counts its repeats, and keeps its cause and fix."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice

from indexer.catalog.lookup import Stored
from indexer.errors import RecallError
from indexer.memory import Memory, digest
from recall.memories.details import require_shareable
from recall.memories.fields import storable
from recall.memories.quotations import Forgotten
from recall.memories.succession import holders
from recall.memories.transaction import Transaction, change
from recall.memories.writing import drafted, finish
from recall.results import Failure
from recall.stores.workspace import Workspace

_MAX_LINE_CHARS = 300
_MAX_CONTEXT = 3

# The most telling first. Each is tried on every line before the next is.
_SIGNS = (
    r"^(?:FAILED|ERROR) \S+(?:::\S+| - )|^\s*--- FAIL: |^\s*(?:●|✕|×) \S|^not ok \d|panicked at |^panic: ",
    r"^(?:E\s+)?[\w.]*(?:Error|Exception)\b(?: \[\w+\])?:|\berror(?:\[\w+\]| TS\d+)?:"
    r"|^\S+:\d+(?::\d+)?: \S|\d+:\d+\s+error ",
    r"(?i:\b(?:error|fatal|fail(?:ed|ure)?|timed out|cannot|not found|denied|killed|segmentation fault)\b|\bERR!)",
)
_HARMLESS = re.compile(
    r"\b(?:0|no|without) (?:errors?|fail(?:ed|ures?))\b|\b(?:errors?|fail(?:ed|ures?))[:=] ?0\b|\bwarning\b[:\[]"
    r"|\bPASSED\b|^\s*(?:ok|✓|✔) |\.\.\. ok$",
    re.IGNORECASE,
)
# The first that matches names the class.
_CLASSES = {
    "flaky": r"\bflak[ey]|intermittent|passed on retry|ECONNRESET|connection reset",
    "timeout": r"timed? ?out(?!\w*[ _-]?=)|deadline exceeded|ETIMEDOUT",
    "dependency": r"ModuleNotFound|ImportError|no module named|cannot find (?:module|package)|ERESOLVE"
    r"|could not resolve dependenc|no matching (?:distribution|version)|could not find a version|command not found",
    "config": r"environment variable|env var|ImproperlyConfigured|(?:invalid|missing|bad) (?:config|setting)"
    r"|is not set\b",
    "lint": r"\b(?:eslint|ruff|flake8|pylint|clippy|prettier|lint)\b|:\d+: [A-Z]{1,3}\d{3,4} |\d+:\d+\s+error ",
    "build": r"\berror(?:\[E\d+\]| TS\d+)|SyntaxError|compil|undefined reference|\bmake(?:\[\d+\])?: |:\d+:\d+: error:",
    "test": r"assert|^FAILED |--- FAIL|\bexpected\b|^not ok|●|✕",
}
_TIME = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?|\b\d\d:\d\d:\d\d(?:[.,]\d+)?"
_STAMP = re.compile(rf"^\[?(?:{_TIME})\]?\s+")
# What differs between two runs of one failure. Other numbers, such as a status code, tell failures apart.
_VOLATILE = re.compile(
    rf"{_TIME}|(?<=\w):\d+(?::\d+)?\b|\(\d+,\d+\)|^\s*\d+:\d+|\b(?:line|col|column|pid|port|attempt|ok) ?=?\d+"
    r"|\b\d+(?:\.\d+)? ?(?:ms|s|m|secs?|seconds?|minutes?)\b|\b0x[0-9a-f]+|\b[0-9a-f-]{12,}\b|/(?:tmp|var/folders)/\S+",
    re.IGNORECASE,
)
_LABELS = ("Cause", "Fix")

_WORD = re.compile(r"\w+")
# The words that errors of every kind are made of.
_BOILERPLATE = re.compile(
    r"\w*(?:error|exception)|e|err|fatal|fail(?:ed|ure)?|can(?:not)?|could|t|not|no|such|file|directory|found|find"
    r"|module|named|command|open|connect|unable|(?:ba|z)?sh|npm|line|a|an|the|is|was|has|to|of|or|in|on|at|for|with"
)


def failing_line(log: str) -> str | None:
    return next(iter(failing_lines(log, 1)), None)


def failing_lines(log: str, most: int) -> list[str]:
    """Return the lines that show a failure, the most telling first."""
    lines = [_STAMP.sub("", line[: 4 * _MAX_LINE_CHARS]).rstrip() for line in log.splitlines()]
    lines = [line for line in lines if not _HARMLESS.search(line)]
    found = (line for sign in map(re.compile, _SIGNS) for line in lines if sign.search(line))
    return list(dict.fromkeys(" ".join(line.split())[:_MAX_LINE_CHARS] for line in islice(found, most)))


def stable(line: str) -> str:
    """Return a failing line without what differs from one run to the next."""
    return _VOLATILE.sub(" ", line)


def key_of(line: str) -> str:
    return "failure:" + digest(*stable(line).split())[:12]


def is_explained(failure: Memory) -> bool:
    """Return whether a recorded failure has its cause or its fix."""
    return any(line.partition(": ")[0] in _LABELS for line in failure.text.split("\n")[1:])


def classify(line: str, log: str, stage: str | None) -> str:
    """By the line itself, else by the log's other errors, else by the stage."""
    errors = [each for each in log.splitlines() if re.search(_SIGNS[1], each[:_MAX_LINE_CHARS])][:_MAX_CONTEXT]
    text = "\n".join([line, *(each[:_MAX_LINE_CHARS] for each in errors)])
    matching = (kind for kind, pattern in _CLASSES.items() if re.search(pattern, text, re.IGNORECASE | re.MULTILINE))
    return next(matching, stage if stage in _CLASSES else "unknown")


def record(
    workspace: Workspace,
    log: str,
    *,
    stage: str | None,
    cause: str | None,
    fix: str | None,
    embed: bool,
    by_agent: bool = False,
) -> Failure | None:
    """None if the log shows no failure, or one that was forgotten.

    A failure is a proposal until someone gives its cause or fix, which is not counted as a repeat.
    """
    store = workspace.store
    log = store.redactor.text(storable(log))
    if (line := failing_line(log)) is None:
        if cause or fix:
            raise RecallError("the log shows no failure to explain; give the log of the run that failed")
        return None
    stage = " ".join(storable(stage or "").casefold().split()) or None
    kind, key = classify(line, log, stage), key_of(line)
    told = {label: " ".join(storable(text).split()) for label, text in zip(_LABELS, (cause, fix), strict=True) if text}

    def plan(transaction: Transaction) -> Stored | None:
        known = next(iter(holders(transaction, key)), None)
        if known and by_agent:
            require_shareable(known.memory)
        if known is None:
            if not told and Forgotten(transaction.store.ledger).had_key(key):
                return None
            fields = {"text": _with(line, told), "category": "failure", "key": key}
            tags = tuple(dict.fromkeys(filter(None, (kind, stage))))
            return transaction.put(drafted(fields | {"tags": tags}, propose=not told))
        if told:
            before = transaction.written(known)
            transaction.put(replace(before, text=_with(before.text, told), status="active"), known)
            if known.memory.status == "archived":
                transaction.record("activate", known)
        else:
            transaction.count_repeat(known, datetime.now(UTC))
        return known

    if (stored := change(workspace, store.layout, plan)) is None:
        return None
    saved = finish(workspace, store, stored, embed=embed)
    cause, fix = (next(iter(re.findall(rf"^{label}: (.+)", saved.text, re.MULTILINE)), None) for label in _LABELS)
    return Failure(saved.id, kind, line, saved.seen_count, cause, fix, saved.status)


def _with(text: str, told: dict[str, str]) -> str:
    """The cause and the fix are lines of the text, where searches find them and an editor can change them."""
    kept = [line for line in text.split("\n") if line.partition(": ")[0] not in told]
    return "\n".join([*kept, *(f"{label}: {value}" for label, value in told.items())])


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def telling_words(words: Iterable[str]) -> set[str]:
    return {word for word in words if not _BOILERPLATE.fullmatch(word)}
