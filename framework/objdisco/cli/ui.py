"""`objdisco ui`."""

import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from objdisco.base.errors import ObjdiscoError
from objdisco.cli import runs_dir
from objdisco.cli.options import options
from objdisco.storage.tracking_store import LocalStore, mlflow_environment

_HOST, _PORT = "127.0.0.1", 5000


def ui(arguments: Sequence[str]) -> int:
    """MLflow's UI on the project's store, with one worker, until it is interrupted."""
    given = options(arguments, ("runs_dir", "port"))
    store = LocalStore(Path(given.get("runs_dir") or runs_dir.in_use()).expanduser())
    if not store.database.is_file():
        raise ObjdiscoError(f"There is no MLflow store in '{store.folder}'. Run objdisco first, or set runs_dir.")
    store.follow_move()
    port = _free_port(given.get("port"))
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--backend-store-uri", store.uri, "--workers=1"]
    command += [f"--host={_HOST}", f"--port={port}", "--no-serve-artifacts", "--uvicorn-opts=--log-level error"]
    command += ["--default-artifact-root", store.artifacts.as_uri()]

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server is stopped either way
    log = store.folder / "mlflow-ui.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(command, cwd=store.folder, env=mlflow_environment(), stdout=output, stderr=output) as server,
    ):
        try:
            while server.poll() is None and not _is_listening(port):
                time.sleep(0.1)
            if server.poll() is None:
                print(f"MLflow's UI is at http://{_HOST}:{port}/{_first_page(store)}  (Ctrl-C stops it)", flush=True)
            server.wait()
        except KeyboardInterrupt:
            server.terminate()
            return 0
    raise ObjdiscoError(f"MLflow's server stopped. Its messages are in '{log}'.")


def _first_page(store: LocalStore) -> str:
    """The table of runs. MLflow's own first page is about language models."""
    experiment = store.latest_experiment()
    return "" if experiment is None else f"#/experiments/{experiment}/runs?workflowType=machine_learning"


def _free_port(wanted: str | None) -> int:
    if wanted is not None and not (wanted.isdecimal() and 0 < int(wanted) < 2**16):
        raise ObjdiscoError(f"port={wanted} is not a number from 1 to 65535.")
    for port in (int(wanted),) if wanted else (_PORT, 0):
        try:
            with socket.create_server((_HOST, port)) as probe:
                return int(probe.getsockname()[1])
        except OSError:
            continue
    raise ObjdiscoError(f"Port {wanted} is in use. Choose another with port=N.")


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0
