"""Writing a network as an ONNX graph. A value is the name of a node's output; an array becomes a constant."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from objdisco import Array

Precision = Literal["float32", "int8"]
Affine = tuple[Array, Array]
"""A weight and a bias. A linear layer's weight is (outputs, inputs)."""
Operand = str | Array

_OPSET, _IR_VERSION = 20, 9
_FUSED = "com.microsoft"
_MAX_WEIGHT = 63  # without VNNI, the processor's sum of two 8-bit products saturates on larger weights
_ZERO_POINT = 128


class Graph:
    """With `precision="int8"`, linear layers multiply 8-bit numbers. All else stays in float32."""

    def __init__(self, precision: Precision = "float32") -> None:
        self.precision = precision
        self._inputs: dict[str, int] = {}
        self._constants: dict[str, Array] = {}
        self._nodes: list[tuple[str, list[str], list[str], dict[str, Any]]] = []

    def input(self, name: str, n_axes: int) -> str:
        """A float32 input of any size."""
        self._inputs[name] = n_axes
        return name

    def op(self, kind: str, *operands: Operand, **attributes: Any) -> str:
        return self.ops(kind, 1, *operands, **attributes)[0]

    def ops(self, kind: str, n_outputs: int, *operands: Operand, **attributes: Any) -> list[str]:
        outputs = [f"{kind}_{len(self._nodes)}_{index}" for index in range(n_outputs)]
        self._nodes.append((kind, [self._named(operand) for operand in operands], outputs, attributes))
        return outputs

    def add(self, first: Operand, second: Operand) -> str:
        return self.op("Add", first, second)

    def matmul(self, first: Operand, second: Operand) -> str:
        return self.op("MatMul", first, second)

    def reshape(self, value: str, *shape: int) -> str:
        """A 0 keeps that axis's length."""
        return self.op("Reshape", value, np.array(shape))

    def transpose(self, value: str, *axes: int) -> str:
        return self.op("Transpose", value, perm=axes)

    def slice(self, value: str, axis: int, start: int, end: int = 2**31) -> str:
        return self.op("Slice", value, np.array([start]), np.array([end]), np.array([axis]))

    def split(self, value: str, n_parts: int) -> list[str]:
        """Equal parts of the last axis."""
        return self.ops("Split", n_parts, value, axis=-1, num_outputs=n_parts)

    def norm(self, value: str, layer: Affine, epsilon: float = 1e-6) -> str:
        return self.op("LayerNormalization", value, *layer, epsilon=epsilon)

    def gelu(self, value: str) -> str:
        return self.op("Gelu", value)

    def linear(self, value: str, layer: Affine, exact: bool = False) -> str:
        """`exact` keeps this layer in float32."""
        weight, bias = layer
        if exact or self.precision == "float32":
            return self.add(self.matmul(value, weight.T), bias)
        # Each token gets a scale of its own, because a few tokens are far larger than the rest.
        largest = self.op("ReduceMax", self.op("Abs", value), np.array([-1]))
        step = self.op("Mul", self.add(largest, np.array(1e-12)), np.array(1 / (_ZERO_POINT - 1)))
        zero_point, one = np.array(_ZERO_POINT, np.uint8), np.array(1.0)
        codes = self.op("QuantizeLinear", self.op("Div", value, step), one, zero_point)
        weight_steps = np.abs(weight).max(axis=1) / _MAX_WEIGHT + 1e-12
        weight_codes = np.rint(weight.T / weight_steps).astype(np.int8)
        product = self.op("MatMulIntegerToFloat", codes, weight_codes, one, weight_steps, zero_point, domain=_FUSED)
        return self.add(self.op("Mul", product, step), bias)

    def attention(self, queries: str, keys: str, values: str, n_heads: int) -> str:
        """Scaled dot-product attention of (batch, tokens, width) values."""
        return self.op("MultiHeadAttention", queries, keys, values, num_heads=n_heads, domain=_FUSED)

    def serialized(self, outputs: Mapping[str, str]) -> bytes:
        """The ONNX model that computes these values, under these names."""
        from onnx import TensorProto, helper, numpy_helper

        def declared(name: str, shape: Sequence[None] | None = None) -> Any:
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

        nodes = [helper.make_node(kind, ins, outs, **attributes) for kind, ins, outs, attributes in self._nodes]
        nodes += [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        graph = helper.make_graph(
            nodes,
            "network",
            [declared(name, [None] * n_axes) for name, n_axes in self._inputs.items()],
            [declared(name) for name in outputs],
            [numpy_helper.from_array(array, name) for name, array in self._constants.items()],
        )
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_FUSED, 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION).SerializeToString())

    def _named(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        name = f"constant_{len(self._constants)}"
        self._constants[name] = operand.astype(np.float32) if operand.dtype.kind == "f" else operand
        return name
