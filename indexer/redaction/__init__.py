"""The gate that all text passes before it is stored, logged or sent on.

Text or a memory goes in, and comes out with its secrets masked for where it is going.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from functools import cache, cached_property
from itertools import combinations, islice
from typing import Any, Literal, NamedTuple, Self, get_args
from urllib.parse import unquote

from indexer.errors import RecallError, UsageError
from indexer.memory import DateSource, Link, Memory, Redacted, Sensitivity, Status, digest
from indexer.redaction.patterns import INTERNAL, RULES, holds, is_secret
from indexer.redaction.private import hide_and_count, hide_private, line_breaks
from indexer.redaction.rule import Mask, Span, apply, blank_masks, compiled, mask, selector, tag_for, text_of, uncovered

__all__ = ["Destination", "RedactionError", "Redactor", "Scanned", "address_terms", "hide_private", "policy"]

Destination = Literal["local", "committed", "logs", "external", "cross-project"]

_FIELDS = tuple(spec.name for spec in fields(Memory))
_IDENTITIES = frozenset({"id", "thread", "author", "key", "supersedes"})
# Recall's own words. A user's pattern that matched one would otherwise leave an invalid record.
_FIXED = {"status": get_args(Status), "sensitivity": get_args(Sensitivity), "date_source": get_args(DateSource)}
_rules_for = cache(lambda hides_hosts: selector(RULES + INTERNAL if hides_hosts else RULES))
_LISTS = (list, tuple, set, frozenset)
_HOLDS_TEXT = (str, *_LISTS, Mapping)

ENGINE_VERSION = 4
"""Raise it when anything but a pattern changes what is masked, so that stores are scanned again."""

_CUSTOM, _NAMED, _NAME, _EMAIL = "custom", "secret", "name", "email"
_KINDS = frozenset({_CUSTOM, _NAMED, _NAME, *(rule.kind for rule in RULES + INTERNAL)})
# A mask can uncover another match, by ending a word, say. Real text settles in the second pass.
_MOST_PASSES = 24
# Enough for every choice among six secrets.
_MOST_EARLIER_FORMS = 63
_STAMP_LENGTH = 12
_HASH_LENGTH, _HASH_LETTERS = 8, "abcdefghijklmnop"
_AS_LETTERS = str.maketrans("0123456789abcdef", _HASH_LETTERS)


class Policy(NamedTuple):
    admits: tuple[Sensitivity, ...]
    """A memory of any other sensitivity may not go there at all."""
    hides_hosts: bool


_POLICIES: dict[Destination, Policy] = {
    "local": Policy(("public", "internal", "private", "secret"), hides_hosts=False),
    "committed": Policy(("public", "internal"), hides_hosts=False),
    "logs": Policy(("public", "internal"), hides_hosts=True),
    "external": Policy(("public",), hides_hosts=True),
    "cross-project": Policy(("public", "internal"), hides_hosts=True),
}


def policy(destination: Destination) -> Policy:
    if destination not in _POLICIES:
        raise UsageError(f"Unknown destination. Use one of: {', '.join(_POLICIES)}.")
    return _POLICIES[destination]


class RedactionError(RecallError):
    """Text could not be made safe, so none of it is returned."""


class Scanned(NamedTuple):
    text: str
    masked: Counter[str]
    """How many spans of each kind were masked."""


class Redactor:
    """Masks secrets. `patterns` are more to mask, in RE2 syntax; `allow` lists values to leave."""

    def __init__(self, patterns: Sequence[str] = (), allow: Sequence[str] = ()) -> None:
        self.patterns, self.allow = _listed("patterns", patterns), _listed("allow", allow)
        self._compiled = list(map(_compile, self.patterns))

    def find_custom(self, data: bytes) -> Iterator[Span]:
        return (match.span() for pattern in self._compiled for match in pattern.finditer(data))

    def allows(self, value: str) -> bool:
        choices = (".*".join(map(re.escape, entry.split("*"))) for entry in self.allow)
        return bool(self.allow and compiled("(?i)" + "|".join(choices), unicode=True).fullmatch(value.encode()))

    @cached_property
    def stamp(self) -> str:
        """Changes whenever the same text might be masked differently."""
        table = [part for rule in RULES + INTERNAL for part in (rule.kind, rule.cue, rule.pattern)]
        settings = repr((self.patterns, self.allow))
        return digest(str(ENGINE_VERSION), settings, *table)[:_STAMP_LENGTH]

    def scan(self, text: str, destination: Destination = "local") -> Scanned:
        """Return the text with its secrets masked, on as many lines as before, and a count of the masks."""
        with _Job(self, destination) as job:
            return Scanned(job.text(text), job.counts)

    def text(self, text: str, destination: Destination = "local") -> str:
        return self.scan(text, destination).text

    def memory(self, memory: Memory, destination: Destination = "local") -> Redacted:
        """Return the memory with every string of every field masked, and the stamp set."""
        with _Job(self, destination) as job:
            values = job.fields(memory)
        values["redaction"] = self.stamp
        if mask(_EMAIL) in values["text"] and not job.hides_hosts:
            earlier = filter(_is_address_hash, memory.address_hashes) if mask(_EMAIL) in memory.text else ()
            values["address_hashes"] = (*earlier, *self._addresses_in(memory.text))
        return Redacted(Memory(**values))

    def less_masked(self, text: str) -> Iterator[str]:
        """Yield the text as rules that found less would have masked it, the closest first.

        These hold secrets. They are only for recognising a hash that was recorded under such rules.
        """
        data = _encode(hide_and_count(text)[0])
        blanked = blank_masks(data, _KINDS)
        found = uncovered(_Job(self).find(blanked), blanked)
        secrets = [span for span in found if span.kind != _EMAIL]
        choices = (left for count in range(1, len(secrets) + 1) for left in combinations(secrets, count))
        for left in islice(choices, _MOST_EARLIER_FORMS):
            yield apply(data, (span for span in found if span not in left), "").decode("utf-8", "replace")

    def address_terms(self, query: str) -> list[str]:
        """Return the keywords that stand for the e-mail addresses in a query, which `text` masks."""
        return address_terms(self._addresses_in(query)) if "@" in query else []

    def _addresses_in(self, text: str) -> list[str]:
        with _Job(self) as job:
            job.text(text)
        return job.addresses

    def masked_in(self, memory: Memory) -> Counter[str]:
        """Return what `memory` would mask."""
        with _Job(self) as job:
            job.fields(memory)
        return job.counts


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


class _Job:
    """One text or memory on its way to one destination. Whatever fails within a `with` withholds the text."""

    def __init__(self, redactor: Redactor, destination: Destination = "local") -> None:
        self.redactor = redactor
        self.hides_hosts = policy(destination).hides_hosts
        self.counts: Counter[str] = Counter()
        self.addresses: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception) and not isinstance(error, RecallError):
            # The error's own message could quote the text.
            raise RedactionError(
                f"Redaction failed ({type(error).__name__}), so the text was withheld. Please report this."
            ) from None

    def text(self, text: str, tag: str = "") -> str:
        """Mask until a pass finds nothing, which is what makes the gate idempotent."""
        text, hidden = hide_and_count(text)
        if hidden:
            self.counts["private"] += hidden
        data = _encode(text)
        if not self.redactor.patterns and not _rules_for(self.hides_hosts)(data):
            return data.decode("utf-8")
        for _ in range(_MOST_PASSES):
            blanked = blank_masks(data, _KINDS)
            findings = uncovered(self.find(blanked), blanked)
            if not findings:
                return data.decode("utf-8", "replace")
            self.counts.update(finding.kind for finding in findings)
            addresses = (text_of(data[each.start : each.end]) for each in findings if each.kind == _EMAIL)
            self.addresses += map(_address_hash, addresses)
            data = apply(data, findings, tag)
        raise RedactionError("Secrets were left after masking, so the text was withheld. Remove them at the source.")

    def fields(self, memory: Memory) -> dict[str, Any]:
        """Return a memory's fields, with every string masked."""
        values = {name: getattr(memory, name) for name in _FIELDS} | {"redaction": None, "address_hashes": ()}
        for name, value in values.items():
            if value and isinstance(value, _HOLDS_TEXT) and value not in _FIXED.get(name, ()):
                values[name] = self._value(value, self._identity if name in _IDENTITIES else self.text)
        return values

    def _value(self, value: Any, text: Callable[[str], str], key: str = "") -> Any:
        """Mask each string in a value with `text`. `key` is the credential's name that it stands under, if any."""
        if isinstance(value, Link):
            return Link(self._identity(value.to), text(value.kind))
        if isinstance(value, Mapping):
            return self._mapping(value, key)
        if isinstance(value, _LISTS):
            return type(value)(self._value(item, text, key) for item in value)
        if key and type(value) in (str, int):
            masked = self._named(key, str(value))
            return value if masked == str(value) else masked
        return text(value) if isinstance(value, str) else value

    def _mapping(self, mapping: Mapping[Any, Any], outer: str) -> dict[Any, Any]:
        # In a pair such as {"name": "DB_PASSWORD", "value": …}, the name says what the value is.
        result, label = {}, str(mapping.get("name") or mapping.get("key") or "")
        for original, value in mapping.items():
            key = self._value(original, self._identity)
            names = (str(key), self.text(label) if key == "value" else "", outer)
            result[key] = self._value(value, self.text, next(filter(holds, names), ""))
        return result

    def _identity(self, name: str) -> str:
        """Put a hash of the name in its masks, so that different names stay different."""
        tag = tag_for(name)
        masked = self.text(name, tag)
        return masked if masked == name or f"-{tag}]" in masked else self.text(masked + mask(_NAME, tag))

    def _named(self, key: str, value: str) -> str:
        """Mask a value under a key that names a credential."""
        value = self.text(value)
        rest = text_of(blank_masks(value.encode(), _KINDS)).strip()
        if not is_secret(key, rest, literal=True) or self.redactor.allows(rest):
            return value
        self.counts[_NAMED] += 1
        return mask(_NAMED) + line_breaks(value)

    def find(self, data: bytes) -> Iterator[Mask]:
        finders = [(rule.kind, rule.find) for rule in _rules_for(self.hides_hosts)(data)]
        for rank, (kind, find) in enumerate([*finders, (_CUSTOM, self.redactor.find_custom)]):
            for start, end in find(data):
                if start < end and not self.redactor.allows(text_of(data[start:end])):
                    yield Mask(start, end, rank, kind)


def _address_hash(address: str) -> str:
    """Return 32 bits that tell addresses apart. They are letters, so that the analyser takes them for one word."""
    return digest("address", unquote(address).casefold())[:_HASH_LENGTH].translate(_AS_LETTERS)


def _is_address_hash(text: str) -> bool:
    return len(text) == _HASH_LENGTH and set(text) <= set(_HASH_LETTERS)


def address_terms(hashes: Iterable[str]) -> list[str]:
    """Return the keywords by which a search for an address finds the memories that had it."""
    return [f"address{each}x" for each in hashes]  # The last letter keeps a stemmer off.


def _encode(text: str) -> bytes:
    try:
        return text.encode("utf-8")
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode("utf-8")
