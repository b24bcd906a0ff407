"""Runs a BERT graph. The only module that imports onnxruntime and tokenizers."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from indexer.embedding.spec import ModelSpec
from indexer.errors import VectorsUnavailableError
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
        tokenizers = import_native("tokenizers")
        try:
            self.tokenizer = tokenizers.Tokenizer.from_file(str(spec.folder / "tokenizer.json"))
            self.tokenizer.no_truncation()
            self.tokenizer.no_padding()
            self._open_graph(spec)
        except Exception as error:
            raise VectorsUnavailableError(
                f"the model {spec.name} cannot be loaded ({error}); delete {spec.folder} and fetch it again"
            ) from error

    def run(self, sequences: Sequence[tuple[Tokens, Tokens]], pooling: str) -> NDArray[np.float32]:
        """The pooled output for each pair of tokens and segment ids."""
        self._runs += len(sequences)
        cores = usable_cores()
        packed = self._runs > _RUNS_BEFORE_PACKING
        session = self._session(packed, threads=min(cores, 4) if packed and len(sequences) == 1 else 1)

        def one(sequence: tuple[Tokens, Tokens]) -> Any:
            tokens, segments = (np.array([ids], np.int32) for ids in sequence)
            output = session.run(None, {"tokens": tokens, "segments": segments})[0][0]
            return output.mean(axis=0) if pooling == "mean" else output[0].copy()

        if len(sequences) == 1:
            return np.array([one(sequences[0])])
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(cores) as pool:
            return np.array(list(pool.map(one, sequences)))

    def _open_graph(self, spec: ModelSpec) -> None:
        from platformdirs import user_cache_path

        self._folder = user_cache_path("recall") / "graphs" / spec.fingerprint
        try:
            self._session(packed=False, threads=1)
        except Exception:
            self._build_graph(spec)
            self._session(packed=False, threads=1)

    def _build_graph(self, spec: ModelSpec) -> None:
        from indexer.embedding.graph import build_graph

        self._folder.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=self._folder))
        try:
            build_graph(spec.folder, draft)
            # Racing builders write the same bytes, so whichever finishes last does no harm.
            for name in ("weights.bin", "graph.onnx"):
                with (draft / name).open("r+b") as file:
                    os.fsync(file.fileno())
                with suppress(PermissionError):
                    (draft / name).replace(self._folder / name)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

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
