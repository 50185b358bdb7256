"""The one parallel map. Each piece of work runs on one thread, so the worker count never changes a result."""

import functools
import itertools
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import cv2

from objdisco.base.errors import ObjdiscoError
from objdisco.engine.cluster import Cluster

T = TypeVar("T")
R = TypeVar("R")

_MIN_ITEMS_PER_WORKER = 6  # fewer do not repay a worker's start
_MAX_BATCH = 16
_BATCHES_AHEAD = 32  # for each worker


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
    """Up to `n_jobs` local processes, or a Dask cluster. With `one_process`, only fits use more than one core."""

    n_jobs: int = 1
    cluster: Cluster | None = None
    one_process: bool = False

    def n_processes(self, n_items: int) -> int:
        return 1 if self.one_process else max(1, min(self.n_jobs, n_items // _MIN_ITEMS_PER_WORKER))

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """Results in order, as they come. `function` and the items are pickled."""
        n_workers = self.n_processes(len(items))
        run = functools.partial(_run_batch, function)
        if not items or (n_workers == 1 and not self.cluster):
            for item in items:
                yield from run([item])
            return
        size = max(1, min(_MAX_BATCH, len(items) // (8 * n_workers)))
        batches = (items[start : start + size] for start in range(0, len(items), size))
        if self.cluster:
            yield from itertools.chain.from_iterable(self.cluster.map(run, batches))
            return
        # joblib runs ahead of a slow reader without bound, so it is given a limited amount at a time.
        while some := list(itertools.islice(batches, _BATCHES_AHEAD * n_workers)):
            yield from itertools.chain.from_iterable(_map_on_processes(n_workers, run, some))


def _map_on_processes(n_workers: int, function: Callable[[T], R], batches: Iterable[T]) -> Iterator[R]:
    from concurrent.futures import BrokenExecutor

    import joblib

    # loky replaces a worker that has grown by 300 MB, as one does when it loads a network. No work is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given to the executor")
    with joblib.parallel_config("loky", inner_max_num_threads=1, initializer=_start_worker, initargs=(os.getpid(),)):
        # Memory-mapped arguments would be read-only, and numba would compile each kernel again for them.
        parallel = joblib.Parallel(n_workers, return_as="generator", batch_size=1, max_nbytes=None)
    results = parallel(map(joblib.delayed(function), batches))
    try:
        for result in results:  # noqa: UP028 - `yield from` would close it before the warning is silenced
            yield result
    except BrokenExecutor as error:
        raise ObjdiscoError(
            "A worker process crashed or was killed, perhaps for lack of memory. Finished work is cached: "
            "run the command again, with a smaller n_jobs."
        ) from error
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib's advice on tasks that an error has cancelled
            results.close()


def _run_batch(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    with single_threaded():
        return [function(item) for item in items]


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it: a worker would outlive a killed run by minutes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":  # on Windows, a process keeps its dead parent's id
        threading.Thread(target=watch, daemon=True).start()
