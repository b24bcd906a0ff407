"""The default backend: tokenises and runs embedders and the cross-encoder. It alone imports ONNX Runtime."""

import json
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache, partial
from heapq import heapify, heappop, heappush
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from indexer.durable import sqlite_uri
from indexer.embedding import RERANKER
from indexer.embedding.base import Backend, Vectors, Window
from indexer.embedding.spec import ModelSpec, describe, loading, open_derived
from indexer.native import import_native, usable_cores

# Packing the weights for this processor pays after a few runs, but not in a process that makes one.
_RUNS_BEFORE_PACKING = 3
# Beyond this, the time goes to arithmetic and not to reading weights.
_BATCH_TOKENS = 256

_TABLES = "tokenizer.sqlite"
_SCHEMA = """
    CREATE TABLE splitter (json TEXT NOT NULL);
    CREATE TABLE vocabulary (piece BLOB PRIMARY KEY, id INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE merges (pair INTEGER PRIMARY KEY, rank INTEGER NOT NULL, id INTEGER NOT NULL);
"""
# The splitter's id for any piece that is not a special token.
_ORDINARY = 0
_REMEMBERED = 1 << 16
# A byte-level vocabulary spells the unprintable bytes with the characters from 0x100 on.
_BYTE_OF = dict(enumerate([*range(0x21), *range(0x7F, 0xA1), 0xAD], start=0x100))

Tokens = Sequence[int]


class Runtime:
    """Sequences run without padding, on a thread each.

    So memory stays small, and a vector does not depend on its batch. A graph that quantises each token
    alone takes short sequences of equal length together, which saves reading its weights for each.
    """

    def __init__(self, spec: ModelSpec) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        self._sessions: dict[tuple[bool, int], Any] = {}
        self._runs = 0
        self._onnxruntime = import_native("onnxruntime")
        open_derived(spec, self._open, _build_graph)

    def run(self, sequences: Sequence[Sequence[Tokens]], pooling: str) -> NDArray[np.float32]:
        """Return the pooled output for each pair of tokens and segment ids. ModernBERT ignores the second."""
        self._runs += len(sequences)
        cores = usable_cores()
        packed = self._runs > _RUNS_BEFORE_PACKING
        session = self._session(packed, threads=min(cores, 4) if packed and len(sequences) == 1 else 1)

        def run_batch(batch: list[int]) -> Any:
            columns = zip(*(sequences[index] for index in batch), strict=True)
            feed = {name: np.array(ids, np.int32) for name, ids in zip(self._inputs, columns, strict=False)}
            output = session.run(None, feed)[0]
            return output.mean(axis=1) if pooling == "mean" else output[:, 0].copy()

        batches = list(self._batches([len(sequence[0]) for sequence in sequences]))
        if len(batches) == 1:
            return np.asarray(run_batch(batches[0]))
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(cores) as pool:
            outputs: NDArray[np.float32] = np.concatenate(list(pool.map(run_batch, batches)))
        return outputs[np.argsort(np.concatenate(batches))]

    def _batches(self, lengths: list[int]) -> Iterator[list[int]]:
        """Group the sequences' indices. The longest go first, so that the cores finish together."""
        order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
        for length, group in groupby(order, lengths.__getitem__):
            equals, size = list(group), max(1, _BATCH_TOKENS // length) if self._batched else 1
            yield from (equals[start : start + size] for start in range(0, len(equals), size))

    def _open(self, folder: Path) -> None:
        self._folder = folder
        inputs = self._session(packed=False, threads=1).get_inputs()
        self._inputs = [value.name for value in inputs]
        self._batched = inputs[0].shape[0] != 1

    def _session(self, packed: bool, threads: int) -> Any:
        if (packed, threads) not in self._sessions:
            options = self._onnxruntime.SessionOptions()
            options.graph_optimization_level = self._onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            options.intra_op_num_threads = threads
            options.enable_mem_pattern = False
            options.log_severity_level = 4
            options.add_session_config_entry("session.disable_prepacking", "0" if packed else "1")
            options.add_session_config_entry("session.force_spinning_stop", "1")
            self._sessions[packed, threads] = self._onnxruntime.InferenceSession(
                str(self._folder / "graph.onnx"), options, providers=["CPUExecutionProvider"]
            )
        return self._sessions[packed, threads]


def _build_graph(spec: ModelSpec, target: Path) -> None:
    from indexer.embedding.graph import build

    build(spec, target)


class OnnxEmbedder(Backend):
    def __init__(self, spec: ModelSpec) -> None:
        self._runtime = Runtime(spec)
        super().__init__(spec, open_tokenizer(spec))

    def _run(self, windows: list[Window]) -> Vectors:
        sequences = [(window.tokens, [0] * len(window.tokens)) for window in windows]
        return self._runtime.run(sequences, self.spec.pooling)


class Reranker:
    def __init__(self, *, download: bool) -> None:
        spec = describe(RERANKER, download=download)
        self._runtime = Runtime(spec)
        self._tokenizer = whole_tokenizer(spec)
        self._tokenizer.enable_truncation(spec.max_tokens)

    def scores(self, query: str, passages: Sequence[str]) -> list[float]:
        """Return how well each passage answers the query: higher is better."""
        pairs = [self._tokenizer.encode(query, passage) for passage in passages]
        logits = self._runtime.run([(pair.ids, pair.type_ids) for pair in pairs], "cls")
        return [float(logit) for logit in logits]


def open_tokenizer(spec: ModelSpec) -> Callable[[str], list[int]]:
    """Return a function that gives all the ids of a text, special ones included."""
    if spec.architecture == "modernbert":
        return open_derived(spec, partial(StoredBpe, import_native("tokenizers")), _build_tables).encode
    tokenizer = whole_tokenizer(spec)
    return lambda text: tokenizer.encode(text).ids


def whole_tokenizer(spec: ModelSpec) -> Any:
    """Load the model's own tokenizer, without truncation or padding."""
    tokenizers = import_native("tokenizers")
    with loading(spec):
        tokenizer = tokenizers.Tokenizer.from_file(str(spec.folder / "tokenizer.json"))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


class StoredBpe:
    """Byte-pair encoding that reads from disk only the entries that a text needs.

    Loading 180,000 entries and their merges would take several times as long as a whole search. The
    model's own rules still split the text into words and special tokens.
    """

    def __init__(self, tokenizers: Any, folder: Path) -> None:
        uri = f"{sqlite_uri((folder / _TABLES).absolute())}?immutable=1&mode=ro"
        self._tables = sqlite3.connect(uri, uri=True, check_same_thread=False)
        self._lock = threading.Lock()
        self._splitter = tokenizers.Tokenizer.from_str(self._tables.execute("SELECT json FROM splitter").fetchone()[0])
        self._word = lru_cache(_REMEMBERED)(self._encode_word)
        self._byte = lru_cache(None)(lambda byte: self._entry(bytes([byte])))
        self._merge = lru_cache(_REMEMBERED)(self._find_merge)

    def __del__(self) -> None:
        if hasattr(self, "_tables"):
            self._tables.close()

    def encode(self, text: str) -> list[int]:
        pieces = self._splitter.encode(text)
        ids: list[int] = []
        with self._lock:
            for token, (start, end) in zip(pieces.ids, pieces.offsets, strict=True):
                ids += self._word(text[start:end]) if token == _ORDINARY else (token,)
        return ids

    def _encode_word(self, word: str) -> tuple[int, ...]:
        data = word.encode()
        # A few control bytes have no entry, and the model's own tokenizer drops them.
        return self._entry(data) or self._merged([token for byte in data for token in self._byte(byte)])

    def _merged(self, ids: list[int]) -> tuple[int, ...]:
        """Join neighbours, the best-ranked pair first and the leftmost of equals, until none can be joined."""
        end = len(ids)
        following, preceding = list(range(1, end + 1)), list(range(-1, end))
        queue = [(merge, at) for at in range(end - 1) if (merge := self._merge(ids[at], ids[at + 1]))]
        heapify(queue)
        while queue:
            merge, at = heappop(queue)
            right = following[at]
            if ids[at] < 0 or right == end or self._merge(ids[at], ids[right]) != merge:
                continue
            ids[at], ids[right] = merge[1], -1
            following[at] = following[right]
            preceding[following[at]] = at
            for left in (preceding[at], at):
                if left >= 0 and following[left] < end and (joined := self._merge(ids[left], ids[following[left]])):
                    heappush(queue, (joined, left))
        return tuple(token for token in ids if token >= 0)

    def _entry(self, piece: bytes) -> tuple[int, ...]:
        return self._tables.execute("SELECT id FROM vocabulary WHERE piece = ?", (piece,)).fetchone() or ()

    def _find_merge(self, left: int, right: int) -> tuple[int, ...]:
        """Return the rank and id of the two tokens joined, or nothing."""
        query = "SELECT rank, id FROM merges WHERE pair = ?"
        return self._tables.execute(query, (left << 32 | right,)).fetchone() or ()


def _build_tables(spec: ModelSpec, target: Path) -> None:
    settings = json.loads((spec.folder / "tokenizer.json").read_bytes())
    vocabulary, merges = settings["model"]["vocab"], settings["model"]["merges"]
    special = {token["content"]: token["id"] for token in settings["added_tokens"]}
    splitter = settings | {
        "model": {"type": "WordLevel", "vocab": {"": _ORDINARY, **special}, "unk_token": ""},
        # The second step only spells bytes as characters, which the tables undo.
        "pre_tokenizer": settings["pre_tokenizer"]["pretokenizers"][0],
        "truncation": None,
        "padding": None,
    }
    pieces = ((piece.translate(_BYTE_OF).encode("latin-1"), token) for piece, token in vocabulary.items())
    pairs = ((vocabulary[a] << 32 | vocabulary[b], rank, vocabulary[a + b]) for rank, (a, b) in enumerate(merges))
    with closing(sqlite3.connect(target / _TABLES)) as tables, tables:
        tables.executescript(_SCHEMA)
        tables.execute("INSERT INTO splitter VALUES (?)", (json.dumps(splitter),))
        tables.executemany("INSERT INTO vocabulary VALUES (?, ?)", sorted(pieces))
        tables.executemany("INSERT INTO merges VALUES (?, ?, ?)", sorted(pairs))
