"""The one parallel map. Each piece of work runs on one thread, so the worker count never changes a result."""

import functools
import itertools
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import cv2

from objdisco.errors import ObjdiscoError

T = TypeVar("T")
R = TypeVar("R")

_MIN_ITEMS_PER_WORKER = 6  # fewer do not repay a worker's start
_MAX_BATCH = 16


def available_cores() -> int:
    import joblib

    return int(joblib.cpu_count())


@functools.cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401 - it brings a BLAS of its own, which must be loaded to be limited
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def single_threaded() -> Iterator[None]:
    """Hold BLAS, OpenMP and OpenCV to one thread."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with _thread_pools().limit(limits=1):
            yield
    finally:
        cv2.setNumThreads(before)


@dataclass(frozen=True)
class Workers:
    """Up to `n_jobs` local processes."""

    n_jobs: int = 1

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """Results in order, as they come. `function` and the items are pickled."""
        if self.n_jobs == 1 or len(items) < 2 * _MIN_ITEMS_PER_WORKER:
            for item in items:
                with single_threaded():
                    result = function(item)
                yield result
        else:
            yield from itertools.chain.from_iterable(self._map_on_processes(function, items))

    def _map_on_processes(self, function: Callable[[T], R], items: Sequence[T]) -> Iterator[list[R]]:
        from concurrent.futures import BrokenExecutor

        import joblib

        n_workers = min(self.n_jobs, len(items) // _MIN_ITEMS_PER_WORKER)
        size = max(1, min(_MAX_BATCH, len(items) // (8 * n_workers)))
        tasks = (
            joblib.delayed(_run_batch)(function, items[start : start + size]) for start in range(0, len(items), size)
        )
        with joblib.parallel_config(
            "loky", inner_max_num_threads=1, initializer=_end_with_parent, initargs=(os.getpid(),)
        ):
            # Memory-mapped arguments would be read-only, and numba would compile each kernel again for them.
            parallel = joblib.Parallel(n_workers, return_as="generator", batch_size=1, max_nbytes=None)
        try:
            yield from parallel(tasks)
        except BrokenExecutor as error:
            raise ObjdiscoError(
                "A worker process crashed or was killed, perhaps for lack of memory. Finished work is cached: "
                "run the command again, with a smaller n_jobs."
            ) from error


def _run_batch(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    cv2.setNumThreads(1)
    return [function(item) for item in items]


def _end_with_parent(parent: int) -> None:
    """A worker would otherwise outlive a killed run by minutes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.getppid() == parent:
        threading.Thread(target=watch, daemon=True).start()
