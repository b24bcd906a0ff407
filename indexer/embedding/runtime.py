"""Runs a model's graph. The only module that imports onnxruntime."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from indexer.embedding.derived import open_derived
from indexer.embedding.spec import ModelSpec
from indexer.native import import_native, usable_cores

# Packing the weights for this processor pays after a few runs, but not in a process that makes one.
_RUNS_BEFORE_PACKING = 3

Tokens = Sequence[int]


class Runtime:
    """Sequences run one at a time, on a thread each.

    So nothing is padded, memory stays small, and a vector does not depend on its batch, as it otherwise
    would under dynamic quantisation.
    """

    def __init__(self, spec: ModelSpec) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        self._sessions: dict[tuple[bool, int], Any] = {}
        self._runs = 0
        self._onnxruntime = import_native("onnxruntime")
        self._inputs = open_derived(spec, self._open, _build_graph)

    def run(self, sequences: Sequence[Sequence[Tokens]], pooling: str) -> NDArray[np.float32]:
        """The pooled output for each pair of tokens and segment ids. ModernBERT ignores the second."""
        self._runs += len(sequences)
        cores = usable_cores()
        packed = self._runs > _RUNS_BEFORE_PACKING
        session = self._session(packed, threads=min(cores, 4) if packed and len(sequences) == 1 else 1)

        def one(sequence: Sequence[Tokens]) -> Any:
            feed = {name: np.array([ids], np.int32) for name, ids in zip(self._inputs, sequence, strict=False)}
            output = session.run(None, feed)[0][0]
            return output.mean(axis=0) if pooling == "mean" else output[0].copy()

        if len(sequences) == 1:
            return np.array([one(sequences[0])])
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(cores) as pool:
            return np.array(list(pool.map(one, sequences)))

    def _open(self, folder: Path) -> list[str]:
        """Load the graph, and return the names of its inputs."""
        self._folder = folder
        return [value.name for value in self._session(packed=False, threads=1).get_inputs()]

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
    from indexer.embedding import bert, modernbert

    if spec.architecture == "modernbert":
        modernbert.build_graph(spec.folder, target, spec.max_tokens)
    else:
        bert.build_graph(spec.folder, target)
