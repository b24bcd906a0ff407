"""The jobs that measure the peers in Python. Both embed their queries with sentence-transformers."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from statistics import median
from typing import Any

from eval.bench.ours import TOP, WARM_UPS, timed
from eval.bench.results import LANCEDB
from eval.bench.text import Text
from eval.bench.vectors import StandIn
from eval.bench.work import folder_of, recording_file, text_file
from eval.data.model import Document
from indexer.embedding import DEFAULT_MODEL, load_embedder
from indexer.embedding.base import Passage
from indexer.vectors.table import import_lancedb

_BATCH_ROWS = 8192
# An exact search of a million rows takes seconds, so only a few queries decide whether the ANN index helps.
_TRIAL_QUERIES = 5


def build_lancedb(work: Path, size: int) -> None:
    import pyarrow as pa
    from lancedb.index import FTS, IvfSq

    embedder = StandIn(load_embedder(DEFAULT_MODEL), recording_file(work))
    pieces = Text.load(text_file(work)).pieces(size)

    def batches() -> Iterator[Any]:
        while some := list(islice(pieces, _BATCH_ROWS)):
            vectors = embedder.embed_passages([Passage("", piece.text) for piece in some]).vectors
            column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
            ids, texts = [piece.id for piece in some], [piece.text for piece in some]
            yield pa.record_batch({"id": ids, "text": texts, "vector": column})

    first = next(rest := batches())
    stream = pa.RecordBatchReader.from_batches(first.schema, chain([first], rest))
    table = import_lancedb().connect(folder_of(work, LANCEDB, size)).create_table("chunks", stream)
    table.create_index("text", config=FTS())
    table.create_index("vector", config=IvfSq())


def search_lancedb(work: Path, size: int, queries: list[str]) -> dict[str, Any]:
    from lancedb.query import MatchQuery

    table = import_lancedb().connect(folder_of(work, LANCEDB, size)).open_table("chunks")
    embedder = load_embedder(DEFAULT_MODEL, device="cpu")

    def search(exact: bool, query: str) -> None:
        # As a plain string, a query in quotes would be a phrase search, which the default index refuses.
        hybrid = table.search(query_type="hybrid").text(MatchQuery(query, "text")).vector(embedder.embed_query(query))
        hybrid = hybrid.select(["id", "text"]).limit(TOP)
        (hybrid.bypass_vector_index() if exact else hybrid).to_arrow()

    with_index = timed(partial(search, False), queries)
    trial = timed(partial(search, True), queries[: WARM_UPS + _TRIAL_QUERIES])
    without = timed(partial(search, True), queries) if median(trial) < 2 * median(with_index) else trial
    return {"seconds": min(with_index, without, key=median), "ann": median(with_index) <= median(without)}


def search_textbook(work: Path, size: int, queries: list[str]) -> list[float]:
    """Its time does not depend on the values in its matrix, so ours, which are as wide, stand in."""
    from eval.systems import baselines

    embedder = StandIn(load_embedder(baselines.MODEL, download=True, device="cpu"), recording_file(work))
    documents = [Document(id=piece.id, text=piece.text) for piece in Text.load(text_file(work)).pieces(size)]
    system = baselines.Textbook(documents, embedder)
    return timed(lambda query: system.search(query, TOP), queries)
