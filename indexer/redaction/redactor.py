"""The gate: text or a memory goes in, and comes out with its secrets masked."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields
from functools import cache, cached_property
from operator import attrgetter
from typing import Any, NamedTuple

from indexer.errors import RecallError, UsageError
from indexer.memory import Link, Memory, Redacted, Sensitivity, digest
from indexer.redaction import masking
from indexer.redaction.addresses import EMAIL, INTERNAL
from indexer.redaction.contexts import CONTEXTS
from indexer.redaction.destinations import Destination, policy
from indexer.redaction.masking import Finding
from indexer.redaction.names import holds, is_secret
from indexer.redaction.private import hide_and_count
from indexer.redaction.private_keys import PRIVATE_KEYS
from indexer.redaction.rule import Rule, compiled, selector, text_of
from indexer.redaction.tokens import TOKENS

ENGINE_VERSION = 1
"""Raise it when anything but a pattern changes what is masked, so that stores are scanned again."""

RULES = (*PRIVATE_KEYS, *TOKENS, *CONTEXTS, EMAIL)
_CUSTOM, _NAMED, _NAME = "custom", "secret", "name"
_KINDS = frozenset({_CUSTOM, _NAMED, _NAME, *(rule.kind for rule in RULES + INTERNAL)})
# A mask can uncover another match, by ending a word, say. Real text settles in the second pass.
_MOST_PASSES = 12
_STAMP_LENGTH = 12
_FIELDS = tuple(spec.name for spec in fields(Memory))
_values_of = attrgetter(*_FIELDS)
_IDENTITIES = frozenset({"id", "thread", "author", "key", "supersedes"})


class RedactionError(RecallError):
    """Text could not be made safe, so none of it is returned."""


class Scan(NamedTuple):
    text: str
    masked: Counter[str]
    """How many spans of each kind were masked."""


class Redactor:
    """Masks secrets. `patterns` are more RE2 patterns to mask; `allow` are values to leave, with `*` for anything."""

    def __init__(self, patterns: Sequence[str] = (), allow: Sequence[str] = ()) -> None:
        self._patterns = _settings("patterns", patterns)
        self._allow = _settings("allow", allow)
        for pattern in self._patterns:
            _check(pattern)

    @cached_property
    def stamp(self) -> str:
        """Changes whenever the same text might be masked differently."""
        table = [part for rule in RULES + INTERNAL for part in (rule.kind, rule.cue, rule.pattern)]
        return digest(str(ENGINE_VERSION), *table, repr((self._patterns, self._allow)))[:_STAMP_LENGTH]

    @staticmethod
    def admits(sensitivity: Sensitivity, destination: Destination) -> bool:
        """Whether a memory of this sensitivity may go there at all."""
        return sensitivity in policy(destination).admits

    def scan(self, text: str, destination: Destination = "local") -> Scan:
        """The text with its secrets masked, on as many lines as before, and a count of the masks."""
        counts: Counter[str] = Counter()
        return Scan(self._settle(text, policy(destination).hides_hosts, counts), counts)

    def text(self, text: str, destination: Destination = "local") -> str:
        return self.scan(text, destination).text

    def memory(self, memory: Memory, destination: Destination = "local") -> Redacted:
        """The memory with every string of every field masked, and the stamp set."""
        values = self._fields(memory, policy(destination).hides_hosts, Counter())
        values["redaction"] = self.stamp
        return Redacted(Memory(**values))

    def masked_in(self, memory: Memory) -> Counter[str]:
        """What `memory` would mask."""
        counts: Counter[str] = Counter()
        self._fields(memory, False, counts)
        return counts

    def _fields(self, memory: Memory, hosts: bool, counts: Counter[str]) -> dict[str, Any]:
        values = dict(zip(_FIELDS, _values_of(memory), strict=True))

        def clean(value: Any, identity: bool = False, name: str = "") -> Any:
            if isinstance(value, Link):
                return Link(clean(value.to, True), clean(value.kind))
            if isinstance(value, Mapping):
                return {clean(key, True): clean(item, name=str(key)) for key, item in value.items()}
            if isinstance(value, list | tuple):
                return type(value)(clean(item, identity, name) for item in value)
            if not isinstance(value, str):
                return value
            masked = self._settle(value, hosts, counts)
            if (
                masked == value
                and name
                and holds(name)
                and is_secret(name, value, literal=True)
                and "[REDACTED" not in value
            ):
                counts[_NAMED] += 1
                return masking.mask(_NAMED)
            if identity and masked != value:
                return masked + masking.mask(_NAME, digest(value)[: masking.TAG_LENGTH])
            return masked

        return {name: clean(value, name in _IDENTITIES) if value else value for name, value in values.items()}

    def _settle(self, text: str, hosts: bool, counts: Counter[str], tag: str = "") -> str:
        """Masks until a pass finds nothing, which is what makes the gate idempotent."""
        try:
            text, hidden = hide_and_count(text)
            if hidden:
                counts["private"] += hidden
            data = _encode(text)
            for _ in range(_MOST_PASSES):
                blanked = masking.blank_masks(data, _KINDS)
                findings = masking.uncovered(self._find(blanked, hosts), blanked)
                if not findings:
                    return data.decode("utf-8", "replace")
                data = masking.apply(data, findings, counts, tag)
        except Exception as error:
            # The error's own message could quote the text.
            raise RedactionError(
                f"Redaction failed ({type(error).__name__}), so the text was withheld. Please report this."
            ) from None
        raise RedactionError(
            "Secrets were left after masking, so the text was withheld. Remove them at the source."
        )

    def _find(self, data: bytes, hosts: bool) -> Iterator[Finding]:
        rules = _selector(hosts)(data)
        for rank, rule in enumerate(rules):
            for start, end in rule.find(data):
                if not self._allows(text_of(data[start:end])):
                    yield Finding(start, end, rank, rule.kind)
        for pattern in self._patterns:
            for match in compiled(pattern, unicode=True).finditer(data):
                if not self._allows(text_of(match[0])):
                    yield Finding(match.start(), match.end(), len(rules), _CUSTOM)

    def _allows(self, value: str) -> bool:
        if not self._allow:
            return False
        pattern = "|".join(".*".join(map(re.escape, entry.split("*"))) for entry in self._allow)
        return bool(compiled(f"(?i){pattern}", unicode=True).fullmatch(value.encode("utf-8")))


@cache
def _selector(hosts: bool) -> Callable[[bytes], list[Rule]]:
    return selector(RULES + INTERNAL if hosts else RULES)


def _encode(text: str) -> bytes:
    try:
        return text.encode("utf-8")
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode("utf-8")


def _settings(name: str, entries: Sequence[str]) -> list[str]:
    if (
        not isinstance(entries, Sequence)
        or isinstance(entries, str)
        or not all(isinstance(entry, str) for entry in entries)
    ):
        raise UsageError(f'Redaction `{name}` must be a list of strings, such as {name} = ["…"].')
    return sorted(set(entries))


def _check(pattern: str) -> None:
    import re2

    try:
        compiled(pattern, unicode=True)
    except (re2.error, UnicodeError):
        raise UsageError(
            f"The redaction pattern {pattern!r} is not valid. Use RE2 syntax, which has no look-around or back-references."
        ) from None
