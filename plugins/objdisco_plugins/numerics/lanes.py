"""Vectors of `WIDTH` float32 or int32 lanes for numba kernels, for loops that the compiler does not keep in registers.

LLVM maps them to whatever the processor has. Importing this imports numba, so import it where it is used.
Nothing is checked: an array must be C-ordered, and have `WIDTH` values from the flat `index` on.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import config, extending, types
from numba.core.cgutils import get_or_insert_function
from numba.core.codegen import get_host_cpu_features

from objdisco import Array

# Numba keys its cache on these same features, so a cached kernel never has another width.
_FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
WIDTH = 16 if "+avx512f" in _FEATURES else 8
_HAS_BYTE_PRODUCTS = ("+avx512vnni" if WIDTH == 16 else "+avxvnni") in _FEATURES
PACKED_TYPES = (np.uint8, np.int8) if _HAS_BYTE_PRODUCTS else (np.int16, np.int16)
"""What an int32 lane of each factor of `multiply_add` holds: four bytes where the processor can, or else two int16."""

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_WHOLE_VECTOR = ir.VectorType(ir.IntType(32), WIDTH)


def padded_zeros(n_rows: int, n_columns: int) -> Array:
    """Zeros with rows widened to whole vectors, none of which straddles two cache lines."""
    width = -(-n_columns // WIDTH) * WIDTH
    room = np.zeros(n_rows * width + WIDTH, np.float32)
    start = -room.__array_interface__["data"][0] // room.itemsize % WIDTH
    return room[start : start + n_rows * width].reshape(n_rows, width)


def padded(values: Array) -> Array:
    """A copy of a matrix, laid out as `padded_zeros`."""
    copy = padded_zeros(*values.shape)
    copy[:, : values.shape[1]] = values
    return copy


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES, _WHOLE_LANES = _LanesType("Lanes"), _LanesType("WholeLanes")
_VECTORS = {_LANES: _VECTOR, _WHOLE_LANES: _WHOLE_VECTOR}
_LANES_OF = {types.float32: _LANES, types.int32: _WHOLE_LANES}
extending.register_model(_LanesType)(lambda models, kind: extending.models.PrimitiveModel(models, kind, _VECTORS[kind]))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    assert kind.layout == "C"
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(first, _VECTORS[_LANES_OF[kind.dtype]].as_pointer())


def _load(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return _LANES_OF[array.dtype](array, types.intp), emit


def _store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.intp, _LANES_OF[array.dtype]), emit


def _splat(_: Any, value: Any) -> Any:
    """An int32 gives whole lanes, and any other number float32 ones."""
    scalar = types.int32 if value == types.int32 else types.float32

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_VECTORS[_LANES_OF[scalar]](ir.Undefined), values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _WHOLE_VECTOR(None))

    return _LANES_OF[scalar](scalar), emit


def _multiply_add(_: Any, sums: Any, left: Any, right: Any) -> Any:
    """sums + left x right. In whole lanes, the product is the dot product of the `PACKED_TYPES` in each lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if sums == _LANES:
            return builder.fadd(values[0], builder.fmul(*values[1:], flags=("contract",)), flags=("contract",))
        if _HAS_BYTE_PRODUCTS:
            kind = ir.FunctionType(_WHOLE_VECTOR, [_WHOLE_VECTOR] * 3)
            name = f"llvm.x86.avx512.vpdpbusd.{32 * WIDTH}"
            return builder.call(get_or_insert_function(builder.module, kind, name), values)
        # LLVM turns this pattern into one instruction, such as x86's pmaddwd.
        halves, wide = (ir.VectorType(ir.IntType(bits), 2 * WIDTH) for bits in (16, 32))
        products = builder.mul(*(builder.sext(builder.bitcast(value, halves), wide) for value in values[1:]))
        places = (_WHOLE_VECTOR(list(range(first, 2 * WIDTH, 2))) for first in (0, 1))
        even, odd = (builder.shuffle_vector(products, products, chosen) for chosen in places)
        return builder.add(values[0], builder.add(even, odd))

    return sums(sums, sums, sums), emit


def _total(_: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        reduce = get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{WIDTH}f32")
        return builder.call(reduce, [ir.FloatType()(-0.0), values[0]], fastmath=("reassoc",))

    return types.float32(_LANES), emit


def _if_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        compare = builder.fcmp_ordered if left == _LANES else builder.icmp_signed
        return builder.select(compare(">", *values[:2]), *values[2:])

    return then(left, left, then, then), emit


def _define(instruction: str, *operators: Callable[[Any, Any], Any]) -> None:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*values, flags=("contract",))

    for symbol in operators:
        extending.type_callable(symbol)(lambda _: lambda left, right: _LANES if left == right == _LANES else None)
        extending.lower_builtin(symbol, _LANES, _LANES)(emit)


_define("fadd", operator.add, operator.iadd)
_define("fmul", operator.mul)
load, store, splat, total, if_greater = map(extending.intrinsic, (_load, _store, _splat, _total, _if_greater))
multiply_add = extending.intrinsic(_multiply_add)
