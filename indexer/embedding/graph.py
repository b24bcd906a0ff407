"""Builds the ONNX graph of a BERT model from its safetensors, with fused operators and int8 weights.

Doing so takes a second or two, needs no torch, and works for models that ship no ONNX file. The graph
takes one sequence without padding, so it has no mask.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

_FUSED = "com.microsoft"
# Seven bits: with eight, the 16-bit sums of x86 processors without VNNI can overflow.
_WEIGHT_RANGE = 63
# ONNX Runtime maps weights instead of copying them if they start on such a boundary.
_ALIGNMENT = 64 * 1024
_INLINE_BYTES = 16 * 1024


def build_graph(model: Path, target: Path) -> None:
    """Write `graph.onnx` and `weights.bin` into `target`. The output is the last layer's token vectors."""
    config = json.loads((model / "config.json").read_bytes())
    tensors = load_file(model / "model.safetensors")
    bert = _Bert({name.removeprefix("bert."): value for name, value in tensors.items()}, config)
    hidden = bert.embeddings()
    for layer in range(config["num_hidden_layers"]):
        hidden = bert.layer(hidden, f"encoder.layer.{layer}.")
    if "classifier.weight" in bert.tensors:
        hidden = bert.classifier(hidden)
    bert.save(hidden, target)


class _Bert:
    def __init__(self, tensors: dict[str, NDArray[Any]], config: dict[str, Any]) -> None:
        self.tensors = tensors
        self.heads = config["num_attention_heads"]
        self.epsilon = config["layer_norm_eps"]
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[NDArray[Any]] = []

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
        weight = self.tensors[f"{name}.weight"].astype(np.float32).T
        scale = np.abs(weight).max(axis=0).clip(1e-12) / _WEIGHT_RANGE
        inputs = [value, self.constant(np.rint(weight / scale).astype(np.int8)), self.constant(scale)]
        return self.node("DynamicQuantizeMatMul", [*inputs, "", self.tensor(f"{name}.bias")] if bias else inputs)

    def norm(self, name: str) -> list[str]:
        return [self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")]

    def tensor(self, name: str) -> str:
        return self.constant(self.tensors[name].astype(np.float32, copy=False))

    def constant(self, value: NDArray[Any]) -> str:
        self.constants.append(value)
        return f"constant{len(self.constants) - 1}"

    def node(self, operator: str, inputs: list[str], outputs: int = 1, domain: str = _FUSED, **settings: Any) -> str:
        names = [f"node{len(self.nodes)}.{index}" for index in range(outputs)]
        self.nodes.append(helper.make_node(operator, inputs, names, domain=domain, **settings))
        return names[0]

    def save(self, output: str, target: Path) -> None:
        initializers = []
        with (target / "weights.bin").open("wb") as weights:
            for index, value in enumerate(self.constants):
                tensor = numpy_helper.from_array(value, f"constant{index}")
                if value.nbytes > _INLINE_BYTES:
                    offset = weights.seek(-(-weights.tell() // _ALIGNMENT) * _ALIGNMENT)
                    weights.write(tensor.raw_data)
                    onnx.external_data_helper.set_external_data(tensor, "weights.bin", offset, value.nbytes)
                    tensor.ClearField("raw_data")
                initializers.append(tensor)
        inputs = [helper.make_tensor_value_info(name, TensorProto.INT32, [1, "n"]) for name in ("tokens", "segments")]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self.nodes, "bert", inputs, outputs, initializers)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        (target / "graph.onnx").write_bytes(model.SerializeToString())
