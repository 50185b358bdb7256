"""A process that writes to MLflow what it is told on standard input, one JSON list to a line.

MLflow takes seconds to import, and a server may hang. In a process of its own it delays no run, and it can
mark a run as killed when the pipe closes unannounced. It is run as a script, and imports nothing of ours.
"""

import json
import signal
import sys
import time
from typing import Any

_MAX_PARAMS, _MAX_METRICS = 100, 1000  # MLflow's limits for one batch


class Writer:
    """Runs are known by keys of the sender's choosing. After a failure, a run's other messages are dropped."""

    def __init__(self, uri: str, shown_uri: str, artifacts: str, lock: str) -> None:
        self._uri, self._shown_uri, self._artifacts, self._lock = uri, shown_uri, artifacts, lock
        self._client: Any = None
        self._open: dict[str, str] = {}

    def serve(self) -> None:
        for line in sys.stdin:
            action, key, arguments = json.loads(line)
            if action == "sync":
                print(self._open.get(key, ""), flush=True)
            elif action == "start" or key in self._open:
                self._attempt(action, key, arguments)
        for key in list(self._open):
            self._attempt("end", key, {"status": "KILLED", "tags": {}})

    def _attempt(self, action: str, key: str, arguments: dict[str, Any]) -> None:
        try:
            getattr(self, action)(key, **arguments)
        except Exception as error:
            self._open.pop(key, None)
            reason = str(error).partition("\n")[0].replace(self._uri, self._shown_uri)[:160]
            print(
                f"MLflow at {self._shown_uri} failed, so this run is not fully tracked. "
                f"Its results on disk are not affected. ({reason})",
                file=sys.stderr,
                flush=True,
            )

    def start(self, key: str, experiment: str, name: str, tags: dict[str, str], params: dict[str, str]) -> None:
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
        run_id = self._open[key] = self._client.create_run(experiment_id, tags=tags, run_name=name).info.run_id
        pairs = [Param(*pair) for pair in params.items()]
        for start in range(0, len(pairs), _MAX_PARAMS):
            self._client.log_batch(run_id, params=pairs[start : start + _MAX_PARAMS])

    def metrics(self, key: str, values: list[tuple[str, float, int]]) -> None:
        from mlflow.entities import Metric

        batch = [Metric(name, value, int(time.time() * 1000), step) for name, value, step in values]
        for start in range(0, len(batch), _MAX_METRICS):
            self._client.log_batch(self._open[key], metrics=batch[start : start + _MAX_METRICS])

    def dataset(self, key: str, name: str, digest: str) -> None:
        from mlflow.entities import Dataset, DatasetInput
        from mlflow.exceptions import MlflowException

        inputs = [DatasetInput(Dataset(name, digest, "code", '{"tags": {}}'))]
        try:
            self._client.log_inputs(self._open[key], inputs)
        except MlflowException:  # jobs that end together both try to create the data set; now it exists
            self._client.log_inputs(self._open[key], inputs)

    def files(self, key: str, paths: list[str], folder: str | None) -> None:
        for path in paths:
            self._client.log_artifact(self._open[key], path, folder)

    def table(self, key: str, columns: dict[str, list[Any]], name: str) -> None:
        self._client.log_table(self._open[key], columns, name)

    def end(self, key: str, status: str, tags: dict[str, str]) -> None:
        for pair in tags.items():
            self._client.set_tag(self._open[key], *pair)
        self._client.set_terminated(self._open.pop(key), status)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it must outlast Ctrl-C, to record it
    Writer(*json.loads(sys.stdin.readline())).serve()
