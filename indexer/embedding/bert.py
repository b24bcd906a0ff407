"""The graph of a BERT model, which may be a cross-encoder."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from indexer.embedding.graph import Graph


def build_graph(model: Path, target: Path) -> None:
    """Write the graph into `target`. Its output is the last layer's token vectors."""
    config = json.loads((model / "config.json").read_bytes())
    tensors = load_file(model / "model.safetensors")
    bert = _Bert({name.removeprefix("bert."): value for name, value in tensors.items()}, config)
    hidden = bert.embeddings()
    for layer in range(config["num_hidden_layers"]):
        hidden = bert.layer(hidden, f"encoder.layer.{layer}.")
    if "classifier.weight" in bert.tensors:
        hidden = bert.classifier(hidden)
    bert.save(["tokens", "segments"], hidden, target)


class _Bert(Graph):
    def __init__(self, tensors: dict[str, NDArray[Any]], config: dict[str, Any]) -> None:
        super().__init__()
        self.tensors = tensors
        self.heads = config["num_attention_heads"]
        self.epsilon = config["layer_norm_eps"]

    def embeddings(self) -> str:
        tables = [self.tensor(f"embeddings.{kind}_embeddings.weight") for kind in ("word", "position", "token_type")]
        inputs = ["tokens", "segments", *tables, *self.norm("embeddings.LayerNorm")]
        return self.node("EmbedLayerNormalization", inputs, outputs=2, epsilon=self.epsilon)

    def layer(self, hidden: str, at: str) -> str:
        parts = [self.dense(hidden, f"{at}attention.self.{part}") for part in ("query", "key", "value")]
        attended = self.node("MultiHeadAttention", parts, num_heads=self.heads)
        hidden = self.residual(attended, hidden, f"{at}attention.output")
        wide = self.dense(hidden, f"{at}intermediate.dense", bias=False)
        wide = self.node("BiasGelu", [wide, self.tensor(f"{at}intermediate.dense.bias")])
        return self.residual(wide, hidden, f"{at}output")

    def classifier(self, hidden: str) -> str:
        """A cross-encoder's head, in float32: it is small, and its one output is the whole result."""

        def exact(value: str, name: str) -> str:
            inputs = [value, self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")]
            return self.node("Gemm", inputs, domain="", transB=1)

        first = self.node("Gather", [hidden, self.constant(np.array(0))], domain="", axis=1)
        return exact(self.node("Tanh", [exact(first, "pooler.dense")], domain=""), "classifier")

    def residual(self, value: str, skipped: str, at: str) -> str:
        inputs = [self.dense(value, f"{at}.dense"), skipped, *self.norm(f"{at}.LayerNorm")]
        return self.node("SkipLayerNormalization", inputs, epsilon=self.epsilon)

    def dense(self, value: str, name: str, *, bias: bool = True) -> str:
        inputs = [value, *self.quantised(self.tensors[f"{name}.weight"])]
        return self.node("DynamicQuantizeMatMul", [*inputs, "", self.tensor(f"{name}.bias")] if bias else inputs)

    def norm(self, name: str) -> list[str]:
        return [self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")]

    def tensor(self, name: str) -> str:
        return self.constant(self.tensors[name].astype(np.float32, copy=False))
