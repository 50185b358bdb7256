"""The pipe to the process that writes to MLflow."""

import atexit
import contextlib
import functools
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from objdisco import LocalStore, ObjdiscoError, mark, mlflow_environment


class Link:
    """`uri` is MLFLOW_TRACKING_URI; without one, the store in `runs_dir` is used."""

    def __init__(self, runs_dir: Path, uri: str | None) -> None:
        store = LocalStore(runs_dir)
        # A server on loopback may be a tunnel to anywhere, so only files count as local.
        self.is_remote = bool(uri and re.match(r"(?!sqlite:|file:)([\w+]{2,}:|databricks$)", uri))
        self.shown_uri = re.sub(r"//[^/]*@", "//", uri) if uri else str(store.database)
        runs_dir.mkdir(parents=True, exist_ok=True)
        if not self.is_remote:
            mark(store.artifacts, "artifacts")
        if not uri:
            with contextlib.suppress(ObjdiscoError):  # the writer reports what is wrong with the store
                store.follow_move()
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("mlflow_writer.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=None if uri else runs_dir,
            env=mlflow_environment(),
            start_new_session=True,
        )
        artifacts = "" if self.is_remote else store.artifacts.as_uri()
        advice = "" if uri else store.upgrade_advice
        self._write([uri or store.uri, self.shown_uri, artifacts, str(runs_dir / ".mlflow.lock"), advice])
        atexit.register(self._close)

    def send(self, action: str, key: str, **arguments: Any) -> None:
        """Call a method of `mlflow_writer.Writer`, without waiting for it."""
        self._write([action, key, arguments])

    def sync(self, key: str) -> str:
        """Wait for all that was sent. Returns the run's id, if it is open."""
        assert self._process.stdout is not None
        self.send("sync", key)
        return str(self._process.stdout.readline().strip())

    def _write(self, message: list[Any]) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(OSError):  # the writer has died, and said why
            print(json.dumps(message), file=self._process.stdin, flush=True)

    def _close(self) -> None:
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            self._process.communicate(timeout=5)


def link_to(runs_dir: Path) -> Link:
    """One writer serves all the runs of this process."""
    return _link(runs_dir.absolute(), os.environ.get("MLFLOW_TRACKING_URI") or None)


_link = functools.cache(Link)
