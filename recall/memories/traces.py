"""Finds a memory that is being forgotten in the other text that the store keeps."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from indexer.durable import write_atomically
from indexer.memory import Memory
from recall.memories.quotations import MIN_WORDS, spaced, words_of

MASK = "[FORGOTTEN]"
# Shorter text is not taken for a quotation where another memory has it.
_MIN_QUOTED_CHARS = 16
# Short enough to lie within one passage.
_PROBE_CHARS = 200


class Traces:
    def __init__(self, memories: Sequence[Memory]) -> None:
        self._memories = memories
        self._spaced = [text for memory in memories if (text := spaced(memory.text)).strip()]
        quotable = [memory.text.rstrip(".!?") for memory in memories if len(memory.text) >= _MIN_QUOTED_CHARS]
        self.probes = [text[:_PROBE_CHARS] for text in quotable]
        self._quotations = [text.split() for text in quotable]

    def is_echoed_by(self, proposal: Memory) -> bool:
        """Return whether one of the two holds the other."""
        if self.is_about_others(proposal):
            return False
        own = spaced(proposal.text)
        pairs = (sorted((own, text), key=len) for text in self._spaced)
        return any(short == long or (short.count(" ") > MIN_WORDS and short in long) for short, long in pairs)

    def is_about_others(self, memory: Memory) -> bool:
        """Return whether it lacks their addresses and has its own, so that the same words do not say the same."""
        theirs = f" {' '.join(memory.address_hashes)} "
        ours = (f" {' '.join(each.address_hashes)} " for each in self._memories)
        return bool(theirs.strip()) and all(each.strip() and each not in theirs for each in ours)

    def masked(self, memory: Memory) -> Memory:
        if self.is_about_others(memory):
            return memory
        evidence = tuple(map(self._mask, memory.evidence))
        return replace(memory, text=self._mask(memory.text), title=self._mask(memory.title), evidence=evidence)

    def clean(self, handoffs: Sequence[Path]) -> None:
        """Remove each line of a handoff that shares a run of words with the text, which may be cut or wrapped."""
        texts = [words for each in self._memories for words in map(words_of, (each.text, each.title)) if words]
        runs = {run for words in texts if handoffs for run in _runs(words, min(MIN_WORDS, len(words)))}
        ids = {memory.id for memory in self._memories}
        for handoff in handoffs:
            lines = handoff.read_text("utf-8", "replace").split("\n")
            placed = [(word, number) for number, line in enumerate(lines) for word in words_of(line)]
            doomed = {number for number, line in enumerate(lines) if not ids.isdisjoint(_names_in(line))}
            for size in set(map(len, runs)):
                for at in (at for at, run in enumerate(_runs([word for word, _ in placed], size)) if run in runs):
                    doomed.update(number for _, number in placed[at : at + size])
            if doomed:
                write_atomically(handoff, "\n".join(line for number, line in enumerate(lines) if number not in doomed))

    def _mask(self, text: str) -> str:
        for words in (words for words in self._quotations if words and words[-1].casefold() in text.casefold()):
            if sum(map(len, words)) <= len(text):  # Spares making a pattern of a whole document.
                text = re.sub(r"\s+".join(map(re.escape, words)), _mask_if_whole, text, flags=re.IGNORECASE)
        return text


def _mask_if_whole(found: re.Match[str]) -> str:
    """A longer sentence, such as "We deploy on Fridays and Mondays", says something of its own."""
    before, after = found.string[: found.start()].rstrip(" ")[-1:], found.string[found.end() :].lstrip(" ")[:1]
    return found[0] if before.isalnum() or after.isalnum() else MASK


def _runs(words: Sequence[str], size: int) -> Iterator[tuple[str, ...]]:
    return (tuple(words[at : at + size]) for at in range(len(words) - size + 1))


def _names_in(line: str) -> list[str]:
    return re.findall(r"[^\s\[\]()\"'`,]+", line)
