"""The parallel map's distributed back end: an existing Dask cluster that shares our file system."""

import functools
import importlib.util
import os
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from objdisco.errors import ObjdiscoError
from objdisco.fingerprint import fingerprint

T = TypeVar("T")
R = TypeVar("R")

_TIMEOUT_SECONDS = 10
_BATCHES_PER_THREAD = 3


def check_cluster(address: str, paths: Iterable[Path]) -> None:
    """Fail now, and clearly, if a worker could not give the same results as this process."""
    client = _client(address)
    # A lambda travels by value, so it runs where objdisco is missing.
    for worker, is_missing in client.run(lambda: importlib.util.find_spec("objdisco") is None).items():
        if is_missing:
            raise ObjdiscoError(f"The Dask worker {worker} does not have objdisco. Install it there.")
    for worker, theirs in client.run(fingerprint, None).items():
        if theirs != fingerprint(None):
            raise ObjdiscoError(f"The Dask worker {worker} has other versions of objdisco or its libraries.")
    for path in paths:
        for worker, exists in client.run(os.path.exists, str(path)).items():
            if not exists:
                raise ObjdiscoError(
                    f"The Dask worker {worker} cannot see '{path}'. The images and the cache must lie at the "
                    "same paths on every machine."
                )


def map_on_cluster(address: str, function: Callable[[T], R], batches: Iterable[T]) -> Iterator[R]:
    """Results in order. Dask runs a dead worker's batches again on the others."""
    from distributed import KilledWorker

    client = _client(address)
    window = _BATCHES_PER_THREAD * max(1, sum(client.nthreads().values()))
    payload = cloudpickle.dumps(function)
    pending: deque[Any] = deque()
    try:
        for batch in batches:
            pending.append(client.submit(_run, payload, pickle.dumps(batch), pure=False))
            if len(pending) >= window:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except KilledWorker as error:
        raise ObjdiscoError("Several Dask workers died on the same images, perhaps for lack of memory.") from error
    finally:
        client.cancel(list(pending))


@functools.cache
def _client(address: str) -> Any:
    if importlib.util.find_spec("distributed") is None:
        raise ObjdiscoError('dask_address needs the extra "dask". In the project\'s folder: pip install ".[dask]"')
    from distributed import Client

    try:
        client = Client(address, timeout=_TIMEOUT_SECONDS, set_as_default=False)
        client.wait_for_workers(1, timeout=6 * _TIMEOUT_SECONDS)
    except (OSError, ValueError) as error:
        raise ObjdiscoError(f"Cannot use the Dask scheduler at {address}: {error}") from None
    return client


def _run(payload: bytes, batch: bytes) -> Any:
    # Unpickled here, and not by Dask, so that a missing plugin can be named.
    try:
        function = pickle.loads(payload)
    except (ImportError, AttributeError) as error:
        raise ObjdiscoError(f"A Dask worker lacks a plugin ({error}). Install it on every worker.") from None
    return function(pickle.loads(batch))
