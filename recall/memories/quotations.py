"""Knows forgotten text again from the ledger's hashes, when a conversation quotes it."""

import re
from collections import defaultdict
from collections.abc import Sequence

from indexer.catalog.tombstones import Tombstones
from indexer.ledger import LedgerEntry
from indexer.memory import Memory, digest

# Fewer words than this turn up together by chance.
MIN_WORDS = 4
_MAX_MARKS = 32
_MARK_DIGITS = 10
_WORD = re.compile(r"\w+")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)\s+|(?<=[。！？])|\n")


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def spaced(text: str) -> str:
    """Return a text's words with spaces around, so that `in` finds whole words whatever their punctuation."""
    return f" {' '.join(words_of(text))} "


def sentences(text: str) -> list[str]:
    return [sentence for piece in _SENTENCE_END.split(text) if (sentence := piece.strip())]


def marks_of(memory: Memory) -> str:
    """Return `LENGTH:HASH` for the whole text and its first sentences, and `0:HASH` for its key."""
    pieces = (words for words in map(words_of, [memory.text, *sentences(memory.text)]) if len(words) >= MIN_WORDS)
    marks = list(dict.fromkeys(f"{len(words)}:{_hash(words)}" for words in pieces))[:_MAX_MARKS]
    return " ".join([*marks, *([f"0:{_hash([memory.key])}"] if memory.key else [])])


class Forgotten(Tombstones):
    def __init__(self, ledger: Sequence[LedgerEntry]) -> None:
        super().__init__(ledger)
        self._marks: defaultdict[int, set[str]] = defaultdict(set)
        for entry in ledger:
            for length, mark in re.findall(r"\b([0-9]{1,9}):(\w+)", entry.marks):
                self._marks[int(length)].add(mark)

    def is_quoted_in(self, text: str) -> bool:
        if Memory(id="", text=text).content_hash in self.hashes:
            return True
        words = words_of(text)
        return any(
            _hash(words[at : at + length]) in marks
            for length, marks in self._marks.items()
            if length
            for at in range(len(words) - length + 1)
        )

    def had_key(self, key: str) -> bool:
        return _hash([key]) in self._marks.get(0, ())


def _hash(words: Sequence[str]) -> str:
    return digest(*words)[:_MARK_DIGITS]
