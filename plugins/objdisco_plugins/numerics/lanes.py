"""Vectors of `WIDTH` float32 lanes for numba kernels, for loops that the compiler does not keep in registers.

LLVM maps them to whatever the processor has. Importing this imports numba, so import it where it is used.
Nothing is checked: an array must be C-ordered float32, and have `WIDTH` values from the flat `index` on.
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
WIDTH = 16 if "+avx512f" in (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES) else 8

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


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


_LANES = _LanesType("Lanes")
extending.register_model(_LanesType)(lambda manager, kind: extending.models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    assert kind.dtype == types.float32
    assert kind.layout == "C"
    return builder.bitcast(
        builder.gep(context.make_array(kind)(context, builder, array).data, [index]), _VECTOR.as_pointer()
    )


def _load(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return _LANES(array, types.intp), emit


def _store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.intp, _LANES), emit


def _splat(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return _LANES(types.float32), emit


def _total(_: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        reduce = get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{WIDTH}f32")
        return builder.call(reduce, [ir.FloatType()(-0.0), values[0]], fastmath=("reassoc",))

    return types.float32(_LANES), emit


def _if_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values[:2]), *values[2:])

    return _LANES(_LANES, _LANES, _LANES, _LANES), emit


def _define(instruction: str, *operators: Callable[[Any, Any], Any]) -> None:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*values, flags=("contract",))

    for symbol in operators:
        extending.type_callable(symbol)(lambda _: lambda left, right: _LANES if left == right == _LANES else None)
        extending.lower_builtin(symbol, _LANES, _LANES)(emit)


_define("fadd", operator.add, operator.iadd)
_define("fmul", operator.mul)
load, store, splat, total, if_greater = map(extending.intrinsic, (_load, _store, _splat, _total, _if_greater))
