"""A user's own patterns to mask and values to allow."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from indexer.errors import UsageError
from indexer.redaction.rule import Span, compiled


class Custom:
    def __init__(self, patterns: Sequence[str], allow: Sequence[str]) -> None:
        self.patterns = _listed("patterns", patterns)
        self.allow = _listed("allow", allow)
        self._compiled = [_compile(pattern) for pattern in self.patterns]

    def find(self, data: bytes) -> Iterator[Span]:
        return (match.span() for pattern in self._compiled for match in pattern.finditer(data))

    def allows(self, value: str) -> bool:
        return bool(self.allow and self._allowed.fullmatch(value.encode("utf-8")))

    @cached_property
    def _allowed(self) -> Any:
        choices = (".*".join(map(re.escape, entry.split("*"))) for entry in self.allow)
        return compiled("(?i)" + "|".join(choices), unicode=True)


def _listed(name: str, entries: Sequence[str]) -> list[str]:
    if not isinstance(entries, list | tuple) or not all(isinstance(entry, str) for entry in entries):
        raise UsageError(f'Redaction `{name}` must be a list of strings. Write {name} = ["…"].')
    return sorted(set(map(str, entries)))


def _compile(pattern: str) -> Any:
    import re2

    try:
        return compiled(pattern, unicode=True)
    except (re2.error, UnicodeError):
        raise UsageError(
            f"The redaction pattern {pattern!r} is not valid. Use RE2 syntax, which has no look-around."
        ) from None
