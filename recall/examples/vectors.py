"""A model's vectors of the examples. They take some seconds to make, so they are kept in the user's cache."""

import io
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from platformdirs import user_cache_path

from indexer.durable import write_atomically
from indexer.embedding.base import Embedder, Passage, Vectors
from indexer.memory import digest
from recall.examples.texts import PROMPT_KINDS, texts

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


def _rows(embedder: Embedder) -> Vectors:
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(_path(embedder.fingerprint)), np.float32)
    prompts = embedder.embed_queries([text for kind in PROMPT_KINDS for text in texts(kind)])
    mean = prompts.mean(axis=0)
    directions = (prompts - mean) / np.linalg.norm(prompts - mean, axis=1, keepdims=True).clip(1e-9)
    rows = np.vstack(
        [mean, directions, embedder.embed_passages([Passage("", each) for each in texts("notes")]).vectors]
    )
    with suppress(OSError):
        np.save(content := io.BytesIO(), rows)
        write_atomically(_path(embedder.fingerprint), content.getvalue())
    return rows


def _path(fingerprint: str) -> Path:
    return user_cache_path("recall") / "examples" / f"{fingerprint}-{_version()}.npy"


@cache
def _version() -> str:
    return digest(*(text for kind in PROMPT_KINDS for text in texts(kind)), *texts("notes"))[:16]
