"""The default backend: BERT and ModernBERT models on ONNX Runtime."""

from indexer.embedding.base import Backend, Vectors, Window
from indexer.embedding.runtime import Runtime
from indexer.embedding.spec import ModelSpec
from indexer.embedding.tokenizer import open_tokenizer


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
