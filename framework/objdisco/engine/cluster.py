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
from objdisco.base.fingerprint import fingerprint, module_digest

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
            for worker, outcome in client.run(call, cloudpickle.dumps(check), on_error="return").items():
                if isinstance(outcome, Exception):
                    with _blaming(f"The Dask worker {worker}"):
                        raise outcome
            for batch in batches:
                pending.append(client.submit(call, payload, pickle.dumps(batch), pure=False))
                if len(pending) >= _BATCHES_PER_THREAD * sum(client.nthreads().values()):
                    yield _awaited(client, pending.popleft())
            while pending:
                yield _awaited(client, pending.popleft())

    def _worker_check(self) -> Callable[[], None]:
        expected = [(stage, fingerprint(stage)) for stage in map(unfitted_copy, self.stages)]
        return functools.partial(_check_worker, _engine_digest(), expected, [str(path) for path in self.paths])


class _WorkerMismatchError(Exception):
    """A worker could not give the results that the cache's keys promise."""


def _engine_digest() -> str:
    return module_digest("objdisco.engine.pipeline")


def _check_worker(engine: str, expected: Sequence[tuple[Component, str]], paths: Sequence[str]) -> None:
    if _engine_digest() != engine:
        raise _WorkerMismatchError("has another version of objdisco or its libraries. Install the same ones everywhere")
    for stage, theirs in expected:
        # A class from a local file or a notebook travels with its code, and its module stays behind.
        is_installed = type(stage).__module__ in sys.modules.keys() - {"__main__"}
        if is_installed and fingerprint(stage) != theirs:
            raise _WorkerMismatchError(
                f"has another version of the {stage.kind} '{stage.name}', or other weights or hardware for it"
            )
    for path in paths:
        if not os.path.exists(path):
            raise _WorkerMismatchError(
                f"cannot see '{path}'. The images and the cache must lie at the same paths on every machine"
            )


def _checked(check: Callable[[], None], function: Callable[[T], R], batch: T) -> R:
    check()
    return function(batch)


def _caller() -> Callable[..., Any]:
    # A local function travels by value, so the scheduler needs no objdisco, and a worker can say what it lacks.
    def call(payload: bytes, *arguments: bytes) -> Any:
        try:
            function = pickle.loads(payload)
        except AttributeError as error:  # the module is there, but not the class
            raise ImportError(str(error)) from None
        return function(*map(pickle.loads, arguments))

    return call


@contextmanager
def _blaming(worker: str) -> Iterator[None]:
    try:
        yield
    except _WorkerMismatchError as error:
        raise ObjdiscoError(f"{worker} {error}.") from None
    except ImportError as error:
        raise ObjdiscoError(f"{worker} lacks objdisco or a plugin ({error}). Install it on every worker.") from None


def _awaited(client: Any, future: Any) -> Any:
    # A finished result is lost with its worker, so fetching it needs a time limit too. A slow one gets longer.
    seconds = 1
    while True:
        try:
            with _blaming("A Dask worker"):
                return future.result(timeout=seconds)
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
