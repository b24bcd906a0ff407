"""The jobs that hold int8 ONNX to float32 sentence-transformers.

The two share a fingerprint, so nothing here goes through a cache or a store.
"""

import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean

import numpy as np

from eval.bench.ours import TOP, WARM_UPS
from indexer.embedding import DEFAULT_MODEL, load_embedder
from indexer.embedding.base import Passage
from indexer.embedding.spec import describe

ONNX, TORCH = "int8 ONNX", "sentence-transformers"


def chunks_per_second(work: Path, backend: str, texts: list[str]) -> float:
    embed = _ours() if backend == ONNX else _plain()
    embed(texts[:WARM_UPS])
    started = time.perf_counter()
    embed(texts)
    return len(texts) / (time.perf_counter() - started)


def _ours() -> Callable[[list[str]], object]:
    embedder = load_embedder(DEFAULT_MODEL)
    return lambda texts: embedder.embed_passages([Passage("", text) for text in texts])


def _plain() -> Callable[[list[str]], object]:
    """The library with its defaults, and none of Recall's batching. In the model's own bfloat16 it would be slower."""
    from sentence_transformers import SentenceTransformer

    spec = describe(DEFAULT_MODEL, download=False)
    model = SentenceTransformer(str(spec.folder), device="cpu", local_files_only=True).float()
    return lambda texts: model.encode(texts, prompt=spec.passage_prefix)


def recall_at_10(work: Path, backend: str, dataset: str) -> float:
    """Of exact vector search alone, where no keyword can make up for a worse vector."""
    from eval.data.formats import load_dataset
    from eval.scoring.metrics import recall_curve
    from eval.systems.base import embed_whole, timestamps

    embedder = load_embedder(DEFAULT_MODEL, device=None if backend == ONNX else "cpu")
    loaded, rankings = load_dataset(Path(dataset)), {}
    for scope in loaded.scopes:
        vectors, times = embed_whole(embedder, scope.documents), np.array(timestamps(scope.documents))
        for query in scope.queries:
            order = np.argsort(-(vectors @ embedder.embed_query(query.text)))
            if query.before:
                order = order[times[order] < query.before.timestamp()]
            rankings[query.id] = [scope.documents[row].id for row in order[:TOP]]
    return mean(recall_curve(loaded.queries, rankings, [TOP]))
