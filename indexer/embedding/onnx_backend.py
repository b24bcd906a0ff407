"""The default backend: embedders and the cross-encoder on ONNX Runtime. The only module that imports onnxruntime."""

import os
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from indexer.embedding import RERANKER
from indexer.embedding.base import Backend, Vectors, Window
from indexer.embedding.spec import ModelSpec, describe, open_derived
from indexer.embedding.tokenizer import open_tokenizer, whole_tokenizer
from indexer.native import import_native, usable_cores

# Packing the weights for this processor pays after a few runs, but not in a process that makes one.
_RUNS_BEFORE_PACKING = 3
# Beyond this, the time goes to arithmetic and not to reading weights.
_BATCH_TOKENS = 256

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
    from indexer.embedding import graph

    if spec.architecture == "modernbert":
        graph.build_modernbert(spec.folder, target, spec.max_tokens)
    else:
        graph.build_bert(spec.folder, target)


class OnnxEmbedder(Backend):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self._runtime = Runtime(spec)
        self._encode = open_tokenizer(spec)

    def _tokenize(self, text: str) -> list[int]:
        return self._encode(text)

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
