"""Writes the ONNX graph of a BERT or ModernBERT model from its safetensors, with fused operators and int8 weights.

Doing so takes a second or two, needs no torch, and works for models that ship no ONNX file. A graph
takes sequences without padding, so it needs no padding mask.
"""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper
from onnx.numpy_helper import from_array
from safetensors.numpy import load_file

from indexer.embedding.spec import ModelSpec

_FUSED = "com.microsoft"
# Seven bits: with eight, the 16-bit sums of x86 processors without VNNI can overflow.
_WEIGHT_RANGE = 63
# ONNX Runtime maps weights instead of copying them if they start on such a boundary.
_ALIGNMENT = 64 * 1024
_INLINE_BYTES = 16 * 1024

_ACTIVATION_RANGE = 127
_ZERO_POINT = np.array([128], np.uint8)
_OUT_OF_SIGHT = -1e9
_TABLE_BLOCK = 8192


class Graph:
    """Collects nodes and constants. Each method returns the name of the value that it adds."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[NDArray[Any]] = []

    def constant(self, value: NDArray[Any]) -> str:
        self.constants.append(value)
        return f"constant{len(self.constants) - 1}"

    def quantised(self, weight: NDArray[Any]) -> tuple[str, str]:
        """Add a linear layer's weight as int8, transposed, and the scale of each of its outputs."""
        weight = weight.astype(np.float32).T
        scale = np.abs(weight).max(axis=0).clip(1e-12) / _WEIGHT_RANGE
        return self.constant(np.rint(weight / scale).astype(np.int8)), self.constant(scale)

    def node(self, operator: str, inputs: list[str], outputs: int = 1, domain: str = _FUSED, **settings: Any) -> str:
        names = [f"node{len(self.nodes)}.{index}" for index in range(outputs)]
        self.nodes.append(helper.make_node(operator, inputs, names, domain=domain, **settings))
        return names[0]

    def standard(self, operator: str, *inputs: str, **settings: Any) -> str:
        """Add one of ONNX's own operators, as opposed to ONNX Runtime's fused ones."""
        return self.node(operator, list(inputs), domain="", **settings)

    def save(self, names: Sequence[str], output: str, target: Path, *, batched: bool = False) -> None:
        """Write `graph.onnx` and `weights.bin` into `target`. Each named input has a row for each sequence."""
        initializers = []
        with (target / "weights.bin").open("wb") as weights:
            for index, value in enumerate(self.constants):
                tensor = from_array(value, f"constant{index}")
                if value.nbytes > _INLINE_BYTES:
                    offset = weights.seek(-(-weights.tell() // _ALIGNMENT) * _ALIGNMENT)
                    weights.write(tensor.raw_data)
                    onnx.external_data_helper.set_external_data(tensor, "weights.bin", offset, value.nbytes)
                    tensor.ClearField("raw_data")
                initializers.append(tensor)
        shape = ["batch" if batched else 1, "n"]
        inputs = [helper.make_tensor_value_info(name, TensorProto.INT32, shape) for name in names]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self.nodes, "encoder", inputs, outputs, initializers)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        (target / "graph.onnx").write_bytes(model.SerializeToString())


def build(spec: ModelSpec, target: Path) -> None:
    """Write the model's graph into `target`."""
    config, weights = json.loads((spec.folder / "config.json").read_bytes()), spec.folder / "model.safetensors"
    is_modern = spec.architecture == "modernbert"
    bert = _ModernBert(weights, config, spec.max_tokens) if is_modern else _Bert(weights, config)
    hidden = bert.embeddings()
    for layer in range(config["num_hidden_layers"]):
        hidden = bert.layer(hidden, layer)
    bert.finish(hidden, target)


class _Bert(Graph):
    def __init__(self, weights: Path, config: dict[str, Any]) -> None:
        super().__init__()
        self.tensors = {name.removeprefix("bert."): value for name, value in load_file(weights).items()}
        self.heads = config["num_attention_heads"]
        self.epsilon = config["layer_norm_eps"]

    def embeddings(self) -> str:
        tables = [self.tensor(f"embeddings.{kind}_embeddings.weight") for kind in ("word", "position", "token_type")]
        inputs = ["tokens", "segments", *tables, *self.norm("embeddings.LayerNorm")]
        return self.node("EmbedLayerNormalization", inputs, outputs=2, epsilon=self.epsilon)

    def finish(self, hidden: str, target: Path) -> None:
        """The output is the last layer's token vectors, or a cross-encoder's score."""
        output = self.classifier(hidden) if "classifier.weight" in self.tensors else hidden
        self.save(["tokens", "segments"], output, target)

    def layer(self, hidden: str, layer: int) -> str:
        at = f"encoder.layer.{layer}."
        parts = [self.dense(hidden, f"{at}attention.self.{part}") for part in ("query", "key", "value")]
        attended = self.node("MultiHeadAttention", parts, num_heads=self.heads)
        hidden = self.residual(attended, hidden, f"{at}attention.output")
        wide = self.dense(hidden, f"{at}intermediate.dense", bias=False)
        wide = self.node("BiasGelu", [wide, self.tensor(f"{at}intermediate.dense.bias")])
        return self.residual(wide, hidden, f"{at}output")

    def classifier(self, hidden: str) -> str:
        """Add a cross-encoder's head, in float32: it is small, and its one output is the whole result."""

        def exact(value: str, name: str) -> str:
            inputs = [value, self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")]
            return self.standard("Gemm", *inputs, transB=1)

        first = self.standard("Gather", hidden, self.constant(np.array(0)), axis=1)
        return exact(self.standard("Tanh", exact(first, "pooler.dense")), "classifier")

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


class _Bytes(NamedTuple):
    """Activations as uint8, and the value of one step for each token."""

    values: str
    step: str


class _ModernBert(Graph):
    def __init__(self, weights: Path, config: dict[str, Any], max_tokens: int) -> None:
        super().__init__()
        self.tensors, self.config, self.max_tokens = _map_bfloat16(weights), config, max_tokens
        self.heads: int = config["num_attention_heads"]
        self.reach: int = config["local_attention"] // 2
        # Values that several layers share are added once.
        self.integers = cache(lambda *values: self.constant(np.array(values, np.int64)))
        self.angles = cache(self._angles)
        self.band = cache(self._band)
        self.length = cache(self._length)

    def embeddings(self) -> str:
        """Look tokens up in an int8 table, which is mapped, so that a search reads only its own rows."""
        stored = self.tensors["embeddings.tok_embeddings.weight"]
        table, steps = np.empty(stored.shape, np.int8), np.empty((len(stored), 1), np.float32)
        for start in range(0, len(stored), _TABLE_BLOCK):
            rows = slice(start, start + _TABLE_BLOCK)
            block = _widen(stored[rows])
            steps[rows] = np.abs(block).max(axis=1, keepdims=True).clip(1e-12) / _ACTIVATION_RANGE
            table[rows] = np.rint(block / steps[rows])
        values, step = (self.standard("Gather", self.constant(part), "tokens") for part in (table, steps))
        exact = self.standard("Mul", self.standard("Cast", values, to=TensorProto.FLOAT), step)
        return self.norm(exact, "embeddings.norm")

    def finish(self, hidden: str, target: Path) -> None:
        """The output is the first token's vector alone."""
        self.save(["tokens"], self.norm(hidden, "final_norm"), target, batched=True)

    def layer(self, hidden: str, layer: int) -> str:
        at = f"layers.{layer}."
        normed = self.norm(hidden, f"{at}attn_norm") if layer else hidden
        attended = self.to_bytes(self.attention(normed, layer))
        hidden = self.first(hidden, self.needed(layer))
        hidden = self.standard("Add", hidden, self.dense(attended, self.weight(f"{at}attn.Wo")))
        return self.standard("Add", hidden, self.mlp(self.norm(hidden, f"{at}mlp_norm"), layer))

    def attention(self, normed: str, layer: int) -> str:
        asking, seen = self.needed(layer), self.needed(layer - 1)
        everyone = self.to_bytes(normed)
        askers = _Bytes(*(self.first(part, asking) for part in everyone)) if asking != seen else everyone
        weights = np.split(self.weight(f"layers.{layer}.attn.Wqkv"), 3)
        query, key, value = map(self.dense, (askers, everyone, everyone), weights)
        local = self.is_local(layer)
        query, key = (
            self.node("RotaryEmbedding", [part, self.integers(0), *self.angles(local)]) for part in (query, key)
        )
        band = ["", "", self.band(asking, seen)] if local else []
        return self.node("MultiHeadAttention", [query, key, value, *band], num_heads=self.heads)

    def mlp(self, normed: str, layer: int) -> str:
        narrow = self.to_bytes(normed)
        opening, gate = np.split(self.weight(f"layers.{layer}.mlp.Wi"), 2)
        silu = self.node("QuickGelu", [self.dense(narrow, opening)], alpha=1.0)
        # The gate is linear, so its step is applied later, to one number for each token.
        wide = self.to_bytes(self.standard("Mul", silu, self.product(narrow.values, gate)))
        step = self.standard("Mul", wide.step, narrow.step)
        return self.dense(_Bytes(wide.values, step), self.weight(f"layers.{layer}.mlp.Wo"))

    def is_local(self, layer: int) -> bool:
        return bool(layer % self.config["global_attn_every_n_layers"])

    def needed(self, layer: int) -> int:
        """Count the leading tokens whose output from this layer can still reach the first token."""
        if layer == self.config["num_hidden_layers"] - 1:
            return 1
        reached = self.needed(layer + 1) + self.reach if self.is_local(layer + 1) else self.max_tokens
        return min(reached, self.max_tokens)

    def first(self, value: str, tokens: int) -> str:
        if tokens == self.max_tokens:
            return value
        return self.standard("Slice", value, self.integers(0), self.integers(tokens), self.integers(1))

    def to_bytes(self, value: str) -> _Bytes:
        """Quantise each token on its own scale: a few tokens have activations that would drown the others'."""
        peak = self.standard("ReduceMax", self.standard("Abs", value), axes=[2])
        step = self.standard("Mul", peak, self.constant(np.array(1 / _ACTIVATION_RANGE, np.float32)))
        steps = self.standard("Reshape", step, self.integers(-1))
        zeros = self.standard("ConstantOfShape", self.standard("Shape", steps), value=from_array(_ZERO_POINT))
        rows = self.standard("QuantizeLinear", self.standard("Flatten", value, axis=2), steps, zeros, axis=0)
        return _Bytes(self.standard("Reshape", rows, self.standard("Shape", value)), step)

    def dense(self, value: _Bytes, weight: NDArray[np.float32]) -> str:
        return self.standard("Mul", self.product(value.values, weight), value.step)

    def product(self, values: str, weight: NDArray[np.float32]) -> str:
        integers, scale = self.quantised(weight)
        one, zero = self.constant(np.array(1, np.float32)), self.constant(_ZERO_POINT)
        return self.node("MatMulIntegerToFloat", [values, integers, one, scale, zero])

    def norm(self, value: str, name: str) -> str:
        scale = self.constant(self.weight(name))
        return self.standard("LayerNormalization", value, scale, epsilon=self.config["norm_eps"])

    def weight(self, name: str) -> NDArray[np.float32]:
        return _widen(self.tensors[f"{name}.weight"])

    def _length(self, at_most: int) -> str:
        return self.standard("Min", self.standard("Shape", "tokens", start=1), self.integers(at_most))

    def _angles(self, local: bool) -> tuple[str, str]:
        """Add the cosines and sines that rotate queries and keys by their position."""
        size = self.config["hidden_size"] // self.heads
        theta = self.config["local_rope_theta" if local else "global_rope_theta"]
        angles = np.outer(np.arange(self.max_tokens), theta ** -(np.arange(0, size, 2) / size))
        return self.constant(np.cos(angles).astype(np.float32)), self.constant(np.sin(angles).astype(np.float32))

    def _band(self, asking: int, seen: int) -> str:
        """Add the bias that hides distant tokens from each other in a local layer."""
        distance = np.abs(np.arange(asking)[:, None] - np.arange(seen))
        bias = np.where(distance > self.reach, _OUT_OF_SIGHT, 0).astype(np.float32)[None, None]
        ends = self.standard("Concat", self.length(asking), self.length(seen), axis=0)
        return self.standard("Slice", self.constant(bias), self.integers(0, 0), ends, self.integers(2, 3))


def _map_bfloat16(path: Path) -> dict[str, NDArray[np.uint16]]:
    """Map a safetensors file. Its own NumPy loader refuses bfloat16, and would copy every tensor."""
    data = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    header = json.loads(data[8:start].tobytes())
    header.pop("__metadata__", None)
    if other := {tensor["dtype"] for tensor in header.values()} - {"BF16"}:
        raise ValueError(f"its weights are {other.pop()}, not BF16")
    return {
        name: data[start:][slice(*tensor["data_offsets"])].view(np.uint16).reshape(tensor["shape"])
        for name, tensor in header.items()
    }


def _widen(bfloat16: NDArray[np.uint16]) -> NDArray[np.float32]:
    return (np.asarray(bfloat16, np.uint32) << 16).view(np.float32)
