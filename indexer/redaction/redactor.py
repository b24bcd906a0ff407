"""The gate: text or a memory goes in, and comes out with its secrets masked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import combinations, islice
from typing import Any, NamedTuple, TypeVar

from indexer.errors import RecallError
from indexer.memory import Memory, Redacted, Sensitivity, digest
from indexer.redaction import masking, records
from indexer.redaction.addresses import EMAIL, INTERNAL, address_hash, address_terms, is_address_hash
from indexer.redaction.contexts import CONTEXTS
from indexer.redaction.custom import Custom
from indexer.redaction.destinations import Destination, policy
from indexer.redaction.masking import Span
from indexer.redaction.names import holds, is_secret
from indexer.redaction.nearby import NEARBY
from indexer.redaction.private import hide_and_count, line_breaks
from indexer.redaction.private_keys import PRIVATE_KEYS
from indexer.redaction.rule import Rule, compiled, selector, text_of
from indexer.redaction.statements import STATEMENTS
from indexer.redaction.tables import TABLE
from indexer.redaction.tokens import TOKENS

ENGINE_VERSION = 4
"""Raise it when anything but a pattern changes what is masked, so that stores are scanned again."""

RULES = (*PRIVATE_KEYS, *TOKENS, *CONTEXTS, *NEARBY, *STATEMENTS, TABLE, EMAIL)
"""Where two rules find the same text, the earlier one names the mask."""

_CUSTOM, _NAMED, _NAME = "custom", "secret", "name"
_KINDS = frozenset({_CUSTOM, _NAMED, _NAME, *(rule.kind for rule in RULES + INTERNAL)})
# A mask can uncover another match, by ending a word, say. Real text settles in the second pass.
_MOST_PASSES = 24
# Enough for every choice among six secrets.
_MOST_EARLIER_FORMS = 63
_STAMP_LENGTH = 12
_EMAIL_MASK = masking.mask(EMAIL.kind)

_Result = TypeVar("_Result")


class RedactionError(RecallError):
    """Text could not be made safe, so none of it is returned."""


class Scanned(NamedTuple):
    text: str
    masked: Counter[str]
    """How many spans of each kind were masked."""


class Redactor:
    """Masks secrets. `patterns` are more to mask, in RE2 syntax; `allow` lists values to leave."""

    def __init__(self, patterns: Sequence[str] = (), allow: Sequence[str] = ()) -> None:
        self._custom = Custom(patterns, allow)

    @cached_property
    def stamp(self) -> str:
        """Changes whenever the same text might be masked differently."""
        table = [part for rule in RULES + INTERNAL for part in (rule.kind, rule.cue, rule.pattern)]
        settings = repr((self._custom.patterns, self._custom.allow))
        return digest(str(ENGINE_VERSION), settings, *table)[:_STAMP_LENGTH]

    @staticmethod
    def admits(sensitivity: Sensitivity, destination: Destination) -> bool:
        """Whether a memory of this sensitivity may go there at all."""
        return sensitivity in policy(destination).admits

    def scan(self, text: str, destination: Destination = "local") -> Scanned:
        """The text with its secrets masked, on as many lines as before, and a count of the masks."""
        job = _Job(self._custom, destination)
        return Scanned(_fail_closed(job.text, text), job.counts)

    def text(self, text: str, destination: Destination = "local") -> str:
        return self.scan(text, destination).text

    def memory(self, memory: Memory, destination: Destination = "local") -> Redacted:
        """The memory with every string of every field masked, and the stamp set."""
        values = _fail_closed(_Job(self._custom, destination).fields, memory)
        values["redaction"] = self.stamp
        if _EMAIL_MASK in values["text"] and not policy(destination).hides_hosts:
            earlier = filter(is_address_hash, memory.address_hashes) if _EMAIL_MASK in memory.text else ()
            values["address_hashes"] = (*earlier, *self._addresses_in(memory.text))
        return Redacted(Memory(**values))

    def less_masked(self, text: str) -> Iterator[str]:
        """Yield the text as rules that found less would have masked it, the closest first.

        These hold secrets. They are only for recognising a hash that was recorded under such rules.
        """
        data = _encode(hide_and_count(text)[0])
        blanked = masking.blank_masks(data, _KINDS)
        found = masking.uncovered(_Job(self._custom, "local").find(blanked), blanked)
        secrets = [span for span in found if span.kind != EMAIL.kind]
        choices = (left for count in range(1, len(secrets) + 1) for left in combinations(secrets, count))
        for left in islice(choices, _MOST_EARLIER_FORMS):
            yield masking.apply(data, (span for span in found if span not in left), "").decode("utf-8", "replace")

    def address_terms(self, query: str) -> list[str]:
        """Return the keywords that stand for the e-mail addresses in a query, which `text` masks."""
        return address_terms(self._addresses_in(query)) if "@" in query else []

    def _addresses_in(self, text: str) -> list[str]:
        job = _Job(self._custom, "local")
        _fail_closed(job.text, text)
        return job.addresses

    def masked_in(self, memory: Memory) -> Counter[str]:
        """What `memory` would mask."""
        job = _Job(self._custom, "local")
        _fail_closed(job.fields, memory)
        return job.counts


class _Job:
    """One text or memory on its way to one destination."""

    def __init__(self, custom: Custom, destination: Destination) -> None:
        self.custom = custom
        self.hides_hosts = policy(destination).hides_hosts
        self.counts: Counter[str] = Counter()
        self.addresses: list[str] = []

    def text(self, text: str, tag: str = "") -> str:
        """Masks until a pass finds nothing, which is what makes the gate idempotent."""
        text, hidden = hide_and_count(text)
        if hidden:
            self.counts["private"] += hidden
        data = _encode(text)
        if not self.custom.patterns and not _selector(self.hides_hosts)(data):
            return data.decode("utf-8")
        for _ in range(_MOST_PASSES):
            blanked = masking.blank_masks(data, _KINDS)
            findings = masking.uncovered(self.find(blanked), blanked)
            if not findings:
                return data.decode("utf-8", "replace")
            self.counts.update(finding.kind for finding in findings)
            addresses = (text_of(data[each.start : each.end]) for each in findings if each.kind == EMAIL.kind)
            self.addresses += map(address_hash, addresses)
            data = masking.apply(data, findings, tag)
        raise RedactionError("Secrets were left after masking, so the text was withheld. Remove them at the source.")

    def fields(self, memory: Memory) -> dict[str, Any]:
        values = records.values_of(memory)
        values["redaction"], values["address_hashes"] = None, ()
        if self._is_clean(values):
            return values
        return records.cleaned(values, records.Cleaners(self.text, self._identity, self._named))

    def _is_clean(self, values: dict[str, Any]) -> bool:
        """One look at all strings together, which is enough for most memories."""
        keys: list[str] = []
        strings = records.strings_in(values.values(), keys)
        joined = "\n".join(strings)
        data = joined.encode("utf-8", "ignore")
        if any(map(holds, keys)) or b"[REDACTED" in data or b"[PRIVATE" in data or data.decode() != joined:
            return False
        return not (
            hide_and_count(joined)[1]
            or any(compiled(rule.pattern).search(data) for rule in _selector(self.hides_hosts)(data))
            or (self.custom.patterns and any(any(self.custom.find(text.encode())) for text in strings))
        )

    def _identity(self, name: str) -> str:
        """Puts a hash of the name in its masks, so that different names stay different."""
        tag = digest(name)[: masking.TAG_LENGTH]
        masked = self.text(name, tag)
        return masked if masked == name or f"-{tag}]" in masked else self.text(masked + masking.mask(_NAME, tag))

    def _named(self, key: str, value: str) -> str:
        value = self.text(value)
        rest = text_of(masking.blank_masks(value.encode(), _KINDS)).strip()
        if not is_secret(key, rest, literal=True) or self.custom.allows(rest):
            return value
        self.counts[_NAMED] += 1
        return masking.mask(_NAMED) + line_breaks(value)

    def find(self, data: bytes) -> Iterator[Span]:
        finders = [(rule.kind, rule.find) for rule in _selector(self.hides_hosts)(data)]
        for rank, (kind, find) in enumerate([*finders, (_CUSTOM, self.custom.find)]):
            for start, end in find(data):
                if start < end and not self.custom.allows(text_of(data[start:end])):
                    yield Span(start, end, rank, kind)


def _fail_closed(work: Callable[[Any], _Result], subject: str | Memory) -> _Result:
    try:
        return work(subject)
    except RecallError:
        raise
    except Exception as error:
        # The error's own message could quote the text.
        raise RedactionError(
            f"Redaction failed ({type(error).__name__}), so the text was withheld. Please report this."
        ) from None


@cache
def _selector(hides_hosts: bool) -> Callable[[bytes], list[Rule]]:
    return selector(RULES + INTERNAL if hides_hosts else RULES)


def _encode(text: str) -> bytes:
    try:
        return text.encode("utf-8")
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode("utf-8")
