"""Where a project's own MLflow store lies. Nothing here imports MLflow."""

import os
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from objdisco.base.errors import ObjdiscoError

HEADLINE_TAG = "headline"
"""The tag that lists a run's headline metrics. The link that `objdisco ui` prints shows them as columns."""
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

    @property
    def upgrade_advice(self) -> str:
        # SQLAlchemy ends the path at a question mark, and decodes percent signs.
        uri = "sqlite:///" + self.database.absolute().as_posix().replace("%", "%25").replace("?", "%3F")
        words = [sys.executable, "-m", "mlflow", "db", "upgrade", uri]
        command = subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
        return f"Another version of MLflow wrote this database. If it was an older one, keep a copy and run: {command}"

    def follow_move(self) -> None:
        """Point the artifacts' paths at where the folder is now. Raises `ObjdiscoError` if the database is damaged."""
        try:
            if self.database.is_file():
                self._rewrite_artifact_paths()
        except sqlite3.DatabaseError as error:
            raise ObjdiscoError(self.unreadable(str(error))) from None

    def unreadable(self, reason: str) -> str:
        return (
            f"MLflow's database '{self.database}' cannot be used ({reason}). If it is damaged, restore a copy, or "
            "move it away and the next run starts a new one. The runs' own folders do not depend on it."
        )

    def _rewrite_artifact_paths(self) -> None:
        """MLflow stores absolute paths, and has no call that changes them. This is the one use of its tables."""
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
