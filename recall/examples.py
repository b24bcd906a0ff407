"""The words and the model-written examples in `data/`, which stand in for rules about any one language.

Null prompts need no memory, whoever types them, and memory prompts do. Follow-ups do if the prompt before them did.
The notes are a store of no one's, against which a model's cosines can be read. A situation pairs requests with
notes that bear on them in other words, as `request | request || note | note`. No data set's prompt is among them.

The examples' terms and vectors take long to make, so they come with Recall; another model's vectors are kept in the
user's cache. Run `python -m recall.examples` after a change to the examples, the analyser or the default model.
"""

import io
import json
import re
import threading
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple, get_args
from zipfile import BadZipFile

import numpy as np
from platformdirs import user_cache_path

from indexer.durable import write_atomically
from indexer.embedding import DEFAULT_MODEL, load_embedder
from indexer.embedding.base import Embedder, Passage, Vectors
from indexer.memory import digest
from indexer.text.analysis import count_terms, is_stop_word, split, words

DATA = Path(__file__).with_name("data")
Kind = Literal["null_prompts", "memory_prompts", "follow_ups", "notes", "situations"]
PROMPT_KINDS: tuple[Kind, ...] = ("null_prompts", "memory_prompts", "follow_ups")

# The nearest few situations then decide. Half of the default model's dimensions tell them apart as well as all do.
_SHARPNESS, _AXES = 20, 192
# All situations take minutes with a slow model, so one whose vectors are not shipped gets one in so many.
_THINNING = 4
# A term that this many null prompts have counts half.
_HALVING_PROMPTS = 9
_GRAMMAR_SHARE = 0.4
# A word that more null prompts have than this is an everyday one.
_EVERYDAY_PROMPTS = 3
_CLITIC = re.compile("(?:s|nt|ve|ll)$")
# Text without spaces is cut where its script changes, and Japanese endings in hiragana are left out.
_UNSPACED_RUN = "[\u30a1-\u30ff]{2,}|[\u3400-\u9fff]{2,}|[\uac00-\ud7af]{2,}"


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


def key_words(text: str) -> list[str]:
    """Return the words of a text that name its subject, as they are written."""
    null = term_counts().null
    runs = (run for word in split(text) for run in ([word] if word < "\u3040" else re.findall(_UNSPACED_RUN, word)))
    terms = {word: [term for each in words(word) for term in each.whole] for word in runs}
    telling = [word for word in terms if terms[word] and all(null[term] <= _EVERYDAY_PROMPTS for term in terms[word])]
    # "theres" and "didnt" are stop words that lack their apostrophe.
    plain = [word for word in telling if not any(map(is_stop_word, (word.lower(), _CLITIC.sub("", word.lower()))))]
    return [word for word in plain if len(word) > (2 if word.islower() else 1)]


_loaded: dict[str, "Examples"] = {}
_loading = threading.Lock()


class Examples(NamedTuple):
    prompt_mean: Vectors
    null_prompts: Vectors
    """As directions from that mean, like the next two."""
    memory_prompts: Vectors
    follow_ups: Vectors
    notes: Vectors
    axes: Vectors
    """The directions in which situations differ most."""
    requests: Vectors
    """Each situation's requests, along those axes."""
    advice: Vectors
    """And its notes."""

    def situations(self, vectors: Vectors, side: Vectors) -> Vectors:
        """Return the probability that each vector is of each situation. `side` is `requests` or `advice`."""
        odds: Vectors = np.exp(_SHARPNESS * unit(vectors - self.prompt_mean) @ self.axes.T @ side.T)
        odds /= odds.sum(axis=-1, keepdims=True)
        return odds


def example_vectors(embedder: Embedder) -> Examples:
    with _loading:
        if embedder.fingerprint not in _loaded:
            path = _path(embedder.fingerprint)
            try:
                examples = _read(path.read_bytes())
            except (OSError, ValueError, EOFError, BadZipFile):
                examples = _read(content := _embed(embedder, texts("situations")[::_THINNING]))
                with suppress(OSError):
                    write_atomically(path, content)
            _loaded[embedder.fingerprint] = examples
        return _loaded[embedder.fingerprint]


def are_cached(fingerprint: str) -> bool:
    return _path(fingerprint).is_file()


def _embed(embedder: Embedder, situations: list[str]) -> bytes:
    prompts = [embedder.embed_queries(texts(kind)) for kind in PROMPT_KINDS]
    mean = np.concatenate(prompts).mean(axis=0)
    owners, notes = embedder.embed_passages([Passage("", each) for each in texts("notes")])
    sides = map(embedder.embed_queries, zip(*(line.split(" || ") for line in situations), strict=True))
    # All requests are worded alike, and so are all notes, which says nothing of their situation.
    requests, advice = (unit(each - each.mean(axis=0)) for each in sides)
    axes = np.linalg.eigh(requests.T @ requests + advice.T @ advice)[1].T[-_AXES:]
    arrays = [mean, *(unit(each - mean) for each in prompts), notes[np.unique(owners, return_index=True)[1]], axes]
    np.savez(content := io.BytesIO(), *map(np.float16, (*arrays, requests @ axes.T, advice @ axes.T)))
    return content.getvalue()


def _read(content: bytes) -> Examples:
    return Examples(*(each.astype(np.float32) for each in np.load(io.BytesIO(content)).values()))


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-9)[..., None]
    return scaled


def file_name(fingerprint: str) -> str:
    return f"{fingerprint}-{_version()}.npz"


def _path(fingerprint: str) -> Path:
    name = file_name(fingerprint)
    return DATA / name if (DATA / name).is_file() else user_cache_path("recall") / "examples" / name


@cache
def _version() -> str:
    return digest(*((DATA / f"{kind}.txt").read_text("utf-8") for kind in get_args(Kind)))[:16]


def _write_shipped() -> None:
    terms = json.dumps(count_example_terms(), ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    (DATA / "terms.json").write_text(terms + "\n", "utf-8")
    embedder = load_embedder(DEFAULT_MODEL, download=True)
    content = _embed(embedder, texts("situations"))
    for old in DATA.glob("*.npz"):
        old.unlink()
    (DATA / file_name(embedder.fingerprint)).write_bytes(content)


if __name__ == "__main__":
    _write_shipped()
