"""The examples' texts, and what their words show."""

import json
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from indexer.text.analysis import count_terms

TERMS_FILE = Path(__file__).with_name("terms.json")
Kind = Literal["null_prompts", "memory_prompts", "follow_ups", "notes"]
PROMPT_KINDS: tuple[Kind, ...] = ("null_prompts", "memory_prompts", "follow_ups")

# A term that this many null prompts have counts half.
_HALVING_PROMPTS = 6
_GRAMMAR_SHARE = 0.4


class TermCounts(NamedTuple):
    """How many prompts of each kind have a term."""

    null: Counter[str]
    memory: Counter[str]


@cache
def texts(kind: Kind) -> list[str]:
    return Path(__file__).with_name(f"{kind}.txt").read_text("utf-8").splitlines()


def count_example_terms() -> TermCounts:
    """Analyse the prompts. That takes longer than a search, so `python -m recall.examples` saves the result."""
    kinds = (texts("null_prompts"), texts("memory_prompts"))
    return TermCounts(*(Counter(term for text in prompts for term in count_terms(text)) for prompts in kinds))


@cache
def term_counts() -> TermCounts:
    return TermCounts(*map(Counter, json.loads(TERMS_FILE.read_bytes())))


def substance(term: str) -> float:
    """Return how much a term says of a subject: 1 for most, and little for "please", "make" or "怎么"."""
    # Japanese writes its particles and endings in hiragana, in more pairs than the examples can hold.
    is_grammar = any("ぁ" <= character <= "ゖ" for character in term)
    return (_GRAMMAR_SHARE if is_grammar else 1) / (1 + term_counts().null[term] / _HALVING_PROMPTS)


def names_a_subject(text: str) -> bool:
    """Tell, without a store, whether a prompt has any word that null prompts could do without."""
    null, memory = term_counts()
    return any(null[term] <= 2 * memory[term] and not (len(term) == 1 and term.isdigit()) for term in count_terms(text))
