"""The default backend: BERT models on ONNX Runtime."""

from indexer.embedding.base import Backend, Vectors, Window
from indexer.embedding.runtime import Runtime
from indexer.embedding.spec import ModelSpec


class OnnxEmbedder(Backend):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self._runtime = Runtime(spec)

    def _tokenize(self, text: str) -> list[int]:
        tokens: list[int] = self._runtime.tokenizer.encode(text).ids
        return tokens

    def _run(self, windows: list[Window]) -> Vectors:
        sequences = [(window.tokens, [0] * len(window.tokens)) for window in windows]
        return self._runtime.run(sequences, self.spec.pooling)
