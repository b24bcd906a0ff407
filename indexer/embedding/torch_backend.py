"""The second backend, for GPUs and any other model. The only module that imports sentence_transformers."""

import numpy as np

from indexer.embedding.base import Backend, Vectors, Window
from indexer.embedding.spec import ModelSpec
from indexer.errors import VectorsUnavailableError

# Padded tokens in one batch, which bounds the memory that attention takes.
_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 4096, 65536


class TorchEmbedder(Backend):
    def __init__(self, spec: ModelSpec, device: str | None) -> None:
        """With no `device`, or with "auto", it takes a GPU if there is one."""
        try:
            from sentence_transformers import SentenceTransformer
            from transformers.utils.logging import disable_progress_bar

            disable_progress_bar()
        except Exception as error:
            raise VectorsUnavailableError(
                f"this model or device needs sentence-transformers ({error}); install Recall's `torch` extra"
            ) from error
        try:
            self._model = SentenceTransformer(
                str(spec.folder), device=None if device == "auto" else device, local_files_only=True
            )
        except Exception as error:
            raise VectorsUnavailableError(
                f"sentence-transformers cannot load {spec.name} ({error}); check the model and the device"
            ) from error
        if self._model.device.type == "cpu":
            self._model.float()  # Weights may be stored as bfloat16, in which most processors cannot calculate.
        super().__init__(spec, lambda text: self._model.tokenizer(text, truncation=False, verbose=False)["input_ids"])
        self.max_tokens = min(spec.max_tokens, self._model.max_seq_length or spec.max_tokens)

    def _run(self, windows: list[Window]) -> Vectors:
        order = sorted(range(len(windows)), key=lambda index: -len(windows[index].tokens))
        budget = _CPU_BATCH_TOKENS if self._model.device.type == "cpu" else _GPU_BATCH_TOKENS
        waiting, batches = [windows[index] for index in order], []
        while waiting:
            size = max(1, budget // len(waiting[0].tokens))
            batches.append(self._model.encode([window.text for window in waiting[:size]], prompt="", batch_size=size))
            del waiting[:size]
        vectors: Vectors = np.concatenate(batches, dtype=np.float32)[np.argsort(order)]
        return vectors
