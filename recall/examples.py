"""The words and the model-written examples in `data/`, which stand in for rules about any one language.

Null prompts need no memory, whoever types them, and memory prompts do. Follow-ups do if the prompt before them did.
The notes are a store of no one's, against which a model's cosines can be read. No data set's prompt is among them.

The examples' terms and vectors take long to make, so they come with Recall; another model's vectors are kept in the
user's cache. Run `python -m recall.examples` after a change to the examples, the analyser or the default model.
"""

import io
import json
import threading
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from indexer.durable import write_atomically
from indexer.embedding import DEFAULT_MODEL, load_embedder
from indexer.embedding.base import Embedder, Passage, Vectors
from indexer.memory import digest
from indexer.text.analysis import count_terms

DATA = Path(__file__).with_name("data")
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
    return (DATA / f"{kind}.txt").read_text("utf-8").splitlines()


def count_example_terms() -> TermCounts:
    kinds = (texts("null_prompts"), texts("memory_prompts"))
    return TermCounts(*(Counter(term for text in prompts for term in count_terms(text)) for prompts in kinds))


@cache
def term_counts() -> TermCounts:
    return TermCounts(*map(Counter, json.loads((DATA / "terms.json").read_bytes())))


def substance(term: str) -> float:
    """Return how much a term says of a subject: 1 for most, and little for "please", "make" or "怎么"."""
    # Japanese writes its particles and endings in hiragana, in more pairs than the examples can hold.
    is_grammar = any("ぁ" <= character <= "ゖ" for character in term)
    return (_GRAMMAR_SHARE if is_grammar else 1) / (1 + term_counts().null[term] / _HALVING_PROMPTS)


def names_a_subject(text: str) -> bool:
    """Tell, without a store, whether a prompt has any word that null prompts could do without."""
    null, memory = term_counts()
    return any(null[term] <= 2 * memory[term] and not (len(term) == 1 and term.isdigit()) for term in count_terms(text))


_loaded: dict[str, "Examples"] = {}
_loading = threading.Lock()


class Examples(NamedTuple):
    prompt_mean: Vectors
    null_prompts: Vectors
    """As directions from that mean, like the next two."""
    memory_prompts: Vectors
    follow_ups: Vectors
    notes: Vectors


def example_vectors(embedder: Embedder) -> Examples:
    with _loading:
        if embedder.fingerprint not in _loaded:
            rows = _rows(embedder)
            ends = np.cumsum([len(texts(kind)) for kind in PROMPT_KINDS])
            _loaded[embedder.fingerprint] = Examples(rows[0], *np.split(rows[1:], ends))
        return _loaded[embedder.fingerprint]


def are_cached(fingerprint: str) -> bool:
    return _path(fingerprint).is_file()


def embed_examples(embedder: Embedder) -> NDArray[np.float16]:
    prompts = embedder.embed_queries([text for kind in PROMPT_KINDS for text in texts(kind)])
    mean = prompts.mean(axis=0)
    directions = (prompts - mean) / np.linalg.norm(prompts - mean, axis=1, keepdims=True).clip(1e-9)
    notes = embedder.embed_passages([Passage("", each) for each in texts("notes")]).vectors
    return np.vstack([mean, directions, notes]).astype(np.float16)


def file_name(fingerprint: str) -> str:
    return f"{fingerprint}-{_version()}.npy"


def _rows(embedder: Embedder) -> Vectors:
    path = _path(embedder.fingerprint)
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(path), np.float32)
    rows = embed_examples(embedder)
    with suppress(OSError):
        np.save(content := io.BytesIO(), rows)
        write_atomically(path, content.getvalue())
    return rows.astype(np.float32)


def _path(fingerprint: str) -> Path:
    name = file_name(fingerprint)
    return DATA / name if (DATA / name).is_file() else user_cache_path("recall") / "examples" / name


@cache
def _version() -> str:
    return digest(*(text for kind in PROMPT_KINDS for text in texts(kind)), *texts("notes"))[:16]


def _write_shipped() -> None:
    terms = json.dumps(count_example_terms(), ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    (DATA / "terms.json").write_text(terms + "\n", "utf-8")
    embedder = load_embedder(DEFAULT_MODEL, download=True)
    rows = embed_examples(embedder)
    for old in DATA.glob("*.npy"):
        old.unlink()
    np.save(DATA / file_name(embedder.fingerprint), rows)


if __name__ == "__main__":
    _write_shipped()
