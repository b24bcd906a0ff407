"""Finds Recall's own memories that only repeat a decision record, which is the authority."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from operator import itemgetter
from typing import NamedTuple

from indexer.memory import Memory
from indexer.readers.formats.decision_records import is_decision_record
from indexer.text.headings import under
from indexer.text.structure import title_of, units
from recall.memories.likeness import Claim, judge

_MIN_TERMS = 3
_MIN_SHARE = 0.8  # Of a sentence's terms, that the decision must have too.
_DECISION = re.compile(r"(?:\d+\.? )?(?:the )?decision(?: outcome)?:?", re.IGNORECASE)
_OTHER_OPTIONS = re.compile(r"alternative|option|reject|context|consequence", re.IGNORECASE)
_NAME = re.compile(r"(?<=\s)[A-Z`]\S*")
_REJECTED = re.compile(r"(?:[,;—-] not|\binstead of|\brather than)\b[^,;.]*", re.IGNORECASE)
_LEAD = re.compile(
    r"\A(?:decision:|we (?:have )?(?:decided|agreed|chose)(?: that| to| on)?|adr[- ]?\d+:?)\s*", re.IGNORECASE
)


class Repeat(NamedTuple):
    memory: Memory
    record: Memory
    adds_nothing: bool
    """Whether the record has every one of its words."""


def repeats(own: Sequence[Memory], others: Sequence[Memory]) -> Iterator[Repeat]:
    """Yield each of `own` of which every sentence is said by one record's title or decision."""
    decisions = [_Decision(each) for each in others if each.verbatim and is_decision_record(each.path, each.title)]
    for memory in own if decisions else ():
        claims = [Claim.of(_LEAD.sub("", memory.text[unit.start : unit.end])) for unit in units(memory.text)]
        claims = [claim for claim in claims if claim.terms]
        if sum(len(claim.terms) for claim in claims) >= _MIN_TERMS:
            share, record = max(
                ((min(map(each.share_of, claims)), each.record) for each in decisions), key=itemgetter(0)
            )
            if share >= _MIN_SHARE:
                yield Repeat(memory, record, share == 1)


class _Decision:
    """What a record decides. Its context and the options that it turned down are left out."""

    def __init__(self, record: Memory) -> None:
        self.record = record
        self._sentences = [_LEAD.sub("", record.title), *_decided(record.text)]
        self._terms = Claim.of("\n".join(self._sentences)).terms

    def share_of(self, claim: Claim) -> float:
        """Return the share of the claim's terms that one sentence has in the same order, and does not deny."""
        names = Claim.of(" ".join(_NAME.findall(claim.text))).terms
        if len(claim.terms & self._terms) < _MIN_SHARE * len(claim.terms) or not claim.values | names <= self._terms:
            return 0
        # In "A, not B", B is only said by a memory that turns it down too.
        said = (Claim.of(each if _REJECTED.search(claim.text) else _REJECTED.sub("", each)) for each in self._sentences)
        agreeing = (each for each in said if each.negated == claim.negated and judge(claim, each) != "contradiction")
        matchers = (SequenceMatcher(None, claim.sequence, each.sequence, autojunk=False) for each in agreeing)
        common = (sum(block.size for block in matcher.get_matching_blocks()) for matcher in matchers)
        return max(common, default=0) / len(claim.sequence)


def _decided(text: str) -> list[str]:
    """Return the sentences under the heading "Decision", or if there is none, all but those about other options."""
    above: dict[int, str] = {}
    decided: list[str] = []
    rest: list[str] = []
    for unit in units(text):
        if unit.kind == "heading":
            above = under(above, unit.level, title_of(text, unit))
        elif not any(_OTHER_OPTIONS.search(name) for level, name in above.items() if level > 1):
            rest.append(text[unit.start : unit.end])
            decided += rest[-1:] if any(map(_DECISION.fullmatch, above.values())) else []
    return decided or rest
