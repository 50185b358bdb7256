"""The parallel map's distributed back end: an existing Dask cluster that shares our file system."""

import functools
import importlib.util
import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from objdisco.base.components import Component, unfitted_copy
from objdisco.base.errors import ObjdiscoError
from objdisco.base.fingerprint import fingerprint

T = TypeVar("T")
R = TypeVar("R")

_CONNECT_SECONDS = 10
_WAIT_FOR_WORKERS_SECONDS = 120
_BATCHES_PER_THREAD = 3


@dataclass(frozen=True)
class Cluster:
    """The scheduler at `address`, whose workers must have our version of the `stages` and see the `paths`."""

    address: str
    stages: Sequence[Component] = ()
    paths: Sequence[Path] = ()

    def map(self, function: Callable[[T], list[R]], batches: Iterable[T]) -> Iterator[list[R]]:
        """Results in order. Dask runs a dead worker's batches again on the others."""
        call, check = _caller(), self._worker_check()
        payload = cloudpickle.dumps(functools.partial(_checked, check, function))
        pending: deque[Any] = deque()
        with _connection(self.address) as client:
            # All workers are checked at once, and again with each batch, since more may join.
            for worker, outcome in client.run(call, cloudpickle.dumps(check)).items():
                _result(outcome, f"The Dask worker {worker}")
            for batch in batches:
                pending.append(client.submit(call, payload, pickle.dumps(batch), pure=False))
                if len(pending) >= _BATCHES_PER_THREAD * sum(client.nthreads().values()):
                    yield _awaited(client, pending.popleft())
            while pending:
                yield _awaited(client, pending.popleft())

    def _worker_check(self) -> Callable[[], str | None]:
        expected = [(stage, fingerprint(stage)) for stage in (None, *map(unfitted_copy, self.stages))]
        return functools.partial(_unfitness, expected, [str(path) for path in self.paths])


def _unfitness(expected: Sequence[tuple[Component | None, str]], paths: Sequence[str]) -> str | None:
    """Why this worker could not give the results that the cache's keys promise."""
    for stage, theirs in expected:
        # A class from a local file or a notebook travels with its code, and its module stays behind.
        is_installed = type(stage).__module__ in sys.modules.keys() - {"__main__"}
        if is_installed and fingerprint(stage) != theirs:
            if stage is None:
                return "has another version of objdisco or its libraries. Install the same ones everywhere"
            return f"has another version of the {stage.kind} '{stage.name}', or other weights or hardware for it"
    for path in paths:
        if not os.path.exists(path):
            return f"cannot see '{path}'. The images and the cache must lie at the same paths on every machine"
    return None


def _checked(check: Callable[[], str | None], function: Callable[[T], R], batch: T) -> R | str:
    return check() or function(batch)


def _caller() -> Callable[..., Any]:
    # A local function travels by value, so the scheduler needs no objdisco, and a worker can say what it lacks.
    def call(payload: bytes, *arguments: bytes) -> Any:
        try:
            function = pickle.loads(payload)
        except (ImportError, AttributeError) as error:
            return f"lacks objdisco or a plugin ({error}). Install it on every worker"
        return function(*map(pickle.loads, arguments))

    return call


def _result(outcome: Any, worker: str) -> Any:
    if isinstance(outcome, str):
        raise ObjdiscoError(f"{worker} {outcome}.")
    return outcome


def _awaited(client: Any, future: Any) -> Any:
    # A finished result is lost with its worker, so fetching it needs a time limit too. A slow one gets longer.
    seconds = 1
    while True:
        try:
            return _result(future.result(timeout=seconds), "A Dask worker")
        except TimeoutError:
            if future.status == "error":
                raise future.exception() from None
            _wait_for_a_worker(client)  # with none left, Dask would wait for ever
            seconds = min(2 * seconds, _WAIT_FOR_WORKERS_SECONDS)


def _wait_for_a_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=_WAIT_FOR_WORKERS_SECONDS)
    except TimeoutError:
        raise ObjdiscoError(
            f"The Dask cluster has had no workers for {_WAIT_FOR_WORKERS_SECONDS} seconds. Finished work is cached."
        ) from None


@contextmanager
def _connection(address: str) -> Iterator[Any]:
    if importlib.util.find_spec("distributed") is None:
        raise ObjdiscoError('dask_address needs the extra "dask". In the project\'s folder: pip install ".[dask]"')
    from distributed import Client, KilledWorker
    from distributed.comm import CommClosedError

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ObjdiscoError(f"Cannot use the Dask scheduler at {address}: {error}") from None
    try:
        _wait_for_a_worker(client)
        yield client
    except KilledWorker as error:
        raise ObjdiscoError("Several Dask workers died on the same images, perhaps for lack of memory.") from error
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise ObjdiscoError(f"Lost the Dask scheduler at {address}. Finished work is cached.") from error
    finally:
        client.close()  # which cancels what is still waiting
