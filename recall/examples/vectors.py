"""A model's vectors of the examples.

They take long to make, so the default model's come with Recall, and another's are kept in the user's cache.
"""

import io
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from indexer.durable import write_atomically
from indexer.embedding.base import Embedder, Passage, Vectors
from indexer.memory import digest
from recall.examples.texts import PROMPT_KINDS, texts

SHIPPED = Path(__file__).parent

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
    return SHIPPED / name if (SHIPPED / name).is_file() else user_cache_path("recall") / "examples" / name


@cache
def _version() -> str:
    return digest(*(text for kind in PROMPT_KINDS for text in texts(kind)), *texts("notes"))[:16]
