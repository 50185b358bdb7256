"""A process that writes to MLflow what it is told on standard input, one JSON list to a line.

MLflow takes seconds to import, and a server may hang. In a process of its own it delays no run, and it can
mark a run as killed when the pipe closes unannounced. It is run as a script, and imports nothing of ours.
"""

import contextlib
import gc
import importlib
import json
import os
import signal
import sys
import time
from dataclasses import dataclass
from typing import Any

_MAX_PARAMS, _MAX_METRICS = 100, 1000  # MLflow's limits for one batch
_MAX_FAILURES_IN_A_ROW = 2  # the store is down, and each further call would wait for its time-out
_UNUSED_LIBRARIES = ("pandas", "pyarrow", "scipy")


@dataclass
class _OpenRun:
    """`status` is what the run is closed with. `failure` is the first one, and `n_failures` counts those in a row."""

    run_id: str = ""
    status: str = "KILLED"
    failure: str = ""
    n_failures: int = 0


class Writer:
    """Runs are known by keys of the sender's choosing. Whatever fails on the way, a run that began is closed."""

    def __init__(self, uri: str, shown_uri: str, artifacts: str, lock: str, upgrade_advice: str) -> None:
        self._uri, self._shown_uri, self._artifacts, self._lock = uri, shown_uri, artifacts, lock
        self._upgrade_advice = upgrade_advice
        self._client: Any = None
        self._open: dict[str, _OpenRun] = {}

    def serve(self) -> None:
        for line in sys.stdin:
            action, key, arguments = json.loads(line)
            if action == "start":
                self._open[key] = _OpenRun()
            run = self._open.get(key, _OpenRun())
            if action == "sync":
                with contextlib.suppress(BrokenPipeError):  # the sender was killed while it waited
                    print(run.run_id, flush=True)
            elif action == "start" or (run.run_id and (action == "end" or run.n_failures < _MAX_FAILURES_IN_A_ROW)):
                self._attempt(run, action, arguments)
                if action == "end" and not run.n_failures:
                    del self._open[key]
        for run in self._open.values():
            if run.run_id:
                self._attempt(run, "end", {"status": run.status, "tags": {}})

    def _attempt(self, run: _OpenRun, action: str, arguments: dict[str, Any]) -> None:
        try:
            getattr(self, action)(run, **arguments)
            run.n_failures = 0
        except Exception as error:
            run.n_failures += 1
            if not run.failure:
                run.failure = self._reason(error)
                print(
                    f"MLflow at {self._shown_uri} failed, so this run is not fully tracked. "
                    f"Its results on disk are not affected. {run.failure}",
                    file=sys.stderr,
                    flush=True,
                )

    def _reason(self, error: Exception) -> str:
        if "mlflow db upgrade" in str(error) and self._upgrade_advice:
            return self._upgrade_advice
        return (str(error).partition("\n")[0] or type(error).__name__).replace(self._uri, self._shown_uri)

    def start(self, run: _OpenRun, experiment: str, name: str, tags: dict[str, str], params: dict[str, str]) -> None:
        from filelock import FileLock
        from mlflow import MlflowClient
        from mlflow.entities import Param

        with FileLock(self._lock):  # processes that create a store together crash in its migrations
            self._client = self._client or MlflowClient(self._uri)
            found = self._client.get_experiment_by_name(experiment)
            if found is None:
                kind = {"mlflow.experimentKind": "custom_model_development"}  # opens on the table of runs
                experiment_id = self._client.create_experiment(experiment, self._artifacts or None, kind)
            elif (experiment_id := found.experiment_id) and found.lifecycle_stage == "deleted":
                self._client.restore_experiment(experiment_id)
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
        run.run_id = self._client.create_run(experiment_id, tags=tags, run_name=name).info.run_id
        pairs = [Param(*pair) for pair in params.items()]
        for start in range(0, len(pairs), _MAX_PARAMS):
            self._client.log_batch(run.run_id, params=pairs[start : start + _MAX_PARAMS])

    def metrics(self, run: _OpenRun, values: list[tuple[str, float, int]]) -> None:
        from mlflow.entities import Metric

        batch = [Metric(name, value, int(time.time() * 1000), step) for name, value, step in values]
        for start in range(0, len(batch), _MAX_METRICS):
            self._client.log_batch(run.run_id, metrics=batch[start : start + _MAX_METRICS])

    def dataset(self, run: _OpenRun, name: str, digest: str) -> None:
        from mlflow.entities import Dataset, DatasetInput
        from mlflow.exceptions import MlflowException

        inputs = [DatasetInput(Dataset(name, digest, "code", '{"tags": {}}'))]
        try:
            self._client.log_inputs(run.run_id, inputs)
        except MlflowException:  # jobs that end together both try to create the data set; now it exists
            self._client.log_inputs(run.run_id, inputs)

    def files(self, run: _OpenRun, paths: list[str], folder: str | None) -> None:
        for path in paths:
            self._client.log_artifact(run.run_id, path, folder)

    def table(self, run: _OpenRun, columns: list[str], rows: list[list[Any]], name: str) -> None:
        """What `log_table` writes, without its import of pandas."""
        self._client.log_dict(run.run_id, {"columns": columns, "data": rows}, name)
        self._client.set_tag(run.run_id, "mlflow.loggedArtifacts", json.dumps([{"path": name, "type": "table"}]))

    def end(self, run: _OpenRun, status: str, tags: dict[str, str]) -> None:
        from mlflow.entities import RunTag

        run.status = status
        self._client.set_terminated(run.run_id, status)
        if tags := tags | ({"tracking": "incomplete"} if run.failure else {}):
            self._client.log_batch(run.run_id, tags=[RunTag(*pair) for pair in tags.items()])


def _main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it must outlast Ctrl-C, to record it
    gc.disable()  # until the store is open: collecting on the way takes a fifth of the time, and frees nothing
    # MLflow imports these if it can, which takes a third longer. It works without, as its skinny build does.
    sys.modules.update(dict.fromkeys(_UNUSED_LIBRARIES))  # type: ignore[arg-type]
    with contextlib.suppress(Exception):  # the first run's start meets the same error, and reports it
        importlib.import_module("mlflow")
    for name in _UNUSED_LIBRARIES:
        del sys.modules[name]
    Writer(*json.loads(sys.stdin.readline())).serve()
    os._exit(0)  # all is committed, and the run waits for this process


if __name__ == "__main__":
    _main()
