"""Writes ONNX graphs from a model's safetensors, with fused operators and int8 weights.

Doing so takes a second or two, needs no torch, and works for models that ship no ONNX file. A graph
takes sequences without padding, so it needs no padding mask.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

_FUSED = "com.microsoft"
# Seven bits: with eight, the 16-bit sums of x86 processors without VNNI can overflow.
_WEIGHT_RANGE = 63
# ONNX Runtime maps weights instead of copying them if they start on such a boundary.
_ALIGNMENT = 64 * 1024
_INLINE_BYTES = 16 * 1024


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
                tensor = numpy_helper.from_array(value, f"constant{index}")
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
