"""`objdisco ui`."""

import json
import re
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

from objdisco.base.errors import ObjdiscoError
from objdisco.cli import runs_dir
from objdisco.cli.options import options
from objdisco.storage.tracking_store import HEADLINE_TAG, LocalStore, mlflow_environment

_HOST, _PORT = "127.0.0.1", 5000
_JSON = {"Content-Type": "application/json"}
_MAX_COLUMNS = 8
_VIEW = "objdisco"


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
                print(f"MLflow's UI is at http://{_HOST}:{port}/{_first_page(port)}  (Ctrl-C stops it)", flush=True)
            server.wait()
        except KeyboardInterrupt:
            server.terminate()
            return 0
    raise ObjdiscoError(_why_it_stopped(store, log))


def _why_it_stopped(store: LocalStore, log: Path) -> str:
    messages = log.read_text(encoding="utf-8", errors="replace")
    if "mlflow db upgrade" in messages:
        return f"'{store.database}' cannot be opened. {store.upgrade_advice}"
    if fault := re.search(r"sqlite3\.\w+Error\W+(.*)", messages):
        return store.unreadable(fault[1])
    return f"MLflow's server stopped. Its messages are in '{log}'."


def _first_page(port: int) -> str:
    """The latest experiment's table of runs, with their headline metrics. MLflow's own first page is about chatbots."""
    experiments = _search(port, "experiments", max_results=100, order_by=["last_update_time DESC"])
    runs = _search(port, "runs", experiment_ids=[item["experiment_id"] for item in experiments], max_results=50)
    if not runs:
        return ""
    experiment = runs[0]["info"]["experiment_id"]  # they come latest first
    data = [run["data"] for run in runs if run["info"]["experiment_id"] == experiment]
    tags = [tag["value"] for item in data for tag in item.get("tags", ()) if tag["key"] == HEADLINE_TAG]
    headline = [name for value in tags for name in value.split(",") if name]
    metrics = dict.fromkeys(headline or [metric["key"] for item in data for metric in item.get("metrics", ())])
    # The table's columns cannot be named in a link, only in a saved view, as its Share button makes.
    view = json.dumps({"selectedColumns": [f"metrics.`{name}`" for name in list(metrics)[:_MAX_COLUMNS]]})
    tag = {"experiment_id": experiment, "key": f"mlflow.sharedViewState.{_VIEW}", "value": view}
    with_view = "" if _post(port, "experiments/set-experiment-tag", tag) is None else f"&viewStateShareKey={_VIEW}"
    return f"#/experiments/{experiment}/runs?workflowType=machine_learning{with_view}"


def _search(port: int, kind: str, **query: object) -> list[Any]:
    return list((_post(port, f"{kind}/search", query) or {}).get(kind, ()))


def _post(port: int, path: str, content: dict[str, Any]) -> Any:
    """The answer of MLflow's REST interface, or None if the call fails: a plainer link is better than none."""
    with suppress(OSError, HTTPException), closing(HTTPConnection(_HOST, port, timeout=60)) as connection:
        connection.request("POST", f"/api/2.0/mlflow/{path}", json.dumps(content), _JSON)
        if (response := connection.getresponse()).status == 200:
            return json.load(response)
    return None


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
