"""Numba kernels that cost nothing until they are called."""

import functools
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

# Sums may be reordered, which lets loops vectorise; infinities and NaNs keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


class Kernel(Generic[P, R]):
    """A function that is compiled at its first call, cached on disk, and runs without the GIL."""

    def __init__(self, function: Callable[P, R]) -> None:
        self._function = function
        functools.update_wrapper(self, function)

    @functools.cached_property
    def _dispatcher(self) -> Callable[P, R]:
        import numba

        jit = numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
        dispatcher: Callable[P, R] = jit(self._function)
        return dispatcher

    @property
    def _numba_type_(self) -> Any:
        # Numba looks for this attribute when one kernel calls another.
        import numba

        return numba.typeof(self._dispatcher)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._dispatcher(*args, **kwargs)


def kernel(function: Callable[P, R]) -> Kernel[P, R]:
    """Use in place of `numba.njit`: it does not import numba until the function is needed."""
    return Kernel(function)
