"""Where a project's own MLflow store lies. Nothing here imports MLflow."""

import os
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

_ARTIFACTS = "mlflow-artifacts"


@dataclass(frozen=True)
class LocalStore:
    """A sqlite file and its artifacts, side by side in `folder`."""

    folder: Path

    uri = "sqlite:///mlflow.db"
    """Relative, for a process that starts in `folder`: some characters of a path mean other things in a URI."""

    @property
    def database(self) -> Path:
        return self.folder / "mlflow.db"

    @property
    def artifacts(self) -> Path:
        return self.folder.absolute() / _ARTIFACTS

    def latest_experiment(self) -> int | None:
        with closing(sqlite3.connect(self.database, timeout=30)) as connection:
            row = connection.execute("SELECT experiment_id FROM runs ORDER BY start_time DESC LIMIT 1").fetchone()
        return int(row[0]) if row else None

    def follow_move(self) -> None:
        """MLflow stores absolute paths to artifacts. Point them at where the folder is now."""
        if not self.database.is_file():
            return
        moved = "artifact_location LIKE :ours AND artifact_location != :here"
        values = {"ours": f"file:%/{_ARTIFACTS}", "here": self.artifacts.as_uri()}
        with closing(sqlite3.connect(self.database, timeout=30)) as connection, connection:
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            if tables >= {"runs", "experiments"} and any(
                connection.execute(f"SELECT 1 FROM experiments WHERE {moved}", values)
            ):
                connection.execute(
                    "UPDATE runs SET artifact_uri = :here || '/' || run_uuid || '/artifacts' "
                    f"WHERE experiment_id IN (SELECT experiment_id FROM experiments WHERE {moved})",
                    values,
                )
                connection.execute(f"UPDATE experiments SET artifact_location = :here WHERE {moved}", values)


def mlflow_environment() -> dict[str, str]:
    """For a process that imports MLflow: quiet, quick to fail, and contacting nobody. The user's settings win."""
    return {
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "MLFLOW_DISABLE_AGENT_HINT": "true",
        "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
        "MLFLOW_LOGGING_LEVEL": "ERROR",
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
        "MLFLOW_HTTP_REQUEST_TIMEOUT": "8",
        "OPENBLAS_NUM_THREADS": "1",
        **os.environ,
    }
