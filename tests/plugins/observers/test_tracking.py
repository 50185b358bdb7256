import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import urllib.request
from contextlib import closing

import psutil
import pytest

from command_line import QUICK_PIPELINE, free_port, kill_tree, objdisco, running, wait_until
from objdisco_plugins.observers.mlflow_link import Link

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def tracked_runs(uri):
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    from mlflow import MlflowClient

    client = MlflowClient(uri)
    found = client.search_runs([client.get_experiment_by_name("objdisco").experiment_id])
    return client, {run.info.run_name: run for run in found}


def artifacts(client, run, folder=None):
    items = client.list_artifacts(run.info.run_id, folder)
    return {path for item in items for path in (artifacts(client, run, item.path) if item.is_dir else [item.path])}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """A project folder with one sweep in it, of which one job failed."""
    folder = tmp_path_factory.mktemp("project")
    done = objdisco("-m", *QUICK_PIPELINE, "model.level=-1,6,8", "out=runs/sweep", cwd=folder, check=False)
    assert done.returncode == 1, done.stderr
    return folder


def test_a_sweep_is_a_parent_with_a_child_per_job(swept):
    client, runs = tracked_runs(f"sqlite:///{swept / 'runs/mlflow.db'}")
    parent = runs.pop("sweep over model.level")
    assert {name: run.info.status for name, run in runs.items()} == {
        "model.level=-1": "FAILED",
        "model.level=6": "FINISHED",
        "model.level=8": "FINISHED",
    }
    assert {run.data.tags["mlflow.parentRunId"] for run in runs.values()} == {parent.info.run_id}
    assert runs["model.level=-1"].data.tags["error"] == "RuntimeError: the level is negative"
    assert parent.data.metrics["roc_auc"] == max(run.data.metrics.get("roc_auc", 0) for run in runs.values())
    assert artifacts(client, parent) >= {"sweep.csv", "sweep.md", "figures/roc.png", "figures/pr.png"}
    assert [path.name for path in swept.iterdir()] == ["runs"]


def test_a_run_carries_its_params_metrics_curves_digest_and_files(swept):
    client, runs = tracked_runs(f"sqlite:///{swept / 'runs/mlflow.db'}")
    run = runs["model.level=8"]
    assert run.data.params.items() >= {"model": "threshold", "model.level": "8", "seed": "0"}.items()
    on_disk = json.loads((swept / "runs/sweep/2/metrics.json").read_text())
    assert "roc_auc" in on_disk
    assert {key: run.data.metrics[key] for key in on_disk} == on_disk
    assert run.data.metrics["seconds/predict"] > 0
    curve = client.get_metric_history(run.info.run_id, "log_likelihood")
    assert sorted((point.step, point.value) for point in curve) == [(0, -2), (1, -1)]
    assert run.inputs.dataset_inputs[0].dataset.digest == runs["model.level=6"].data.tags["data_digest"]
    assert {"plugin.objdisco", "plugin.quick_plugin.py"} <= set(run.data.tags)
    assert artifacts(client, run) >= {"report.html", "predictions_table.json", "figures/roc.png", "figures/words.png"}
    table = client.load_table(run.info.experiment_id, "predictions_table.json", [run.info.run_id])
    assert (list(table.columns), len(table)) == (["file_name", "topic", "score", "objects"], 12)


def test_the_ui_compares_a_sweeps_runs_and_shows_figures_after_a_move(swept, browser, tmp_path):
    _, runs = tracked_runs(f"sqlite:///{swept / 'runs/mlflow.db'}")
    shutil.copytree(swept / "runs", tmp_path / "moved (1)")
    hidden = (swept / "runs").rename(swept / "gone")
    try:
        with running(
            "objdisco", "ui", "runs_dir=moved (1)", f"port={free_port()}", cwd=tmp_path, stdout=subprocess.PIPE
        ) as server:
            link, address = re.search(r"(http://127\.0\.0\.1:\d+)\S*", server.stdout.readline()).group(0, 1)
            page = browser.new_page(viewport={"width": 1500, "height": 1000})
            page.route(lambda url: not url.startswith(address), lambda route: route.abort())
            page.set_default_timeout(60_000)
            experiment = f"{address}/#/experiments/{runs['model.level=8'].info.experiment_id}"
            page.goto(link)
            page.get_by_text("sweep over model.level").wait_for()
            page.get_by_role("columnheader").filter(has_text="corloc").first.wait_for()
            page.get_by_role("gridcell").filter(has_text="sweep over").get_by_role("button").click()
            for name in "model.level=6", "model.level=8":
                page.get_by_role("row").filter(has_text=name).get_by_role("checkbox").first.check()
            page.get_by_role("button", name="Compare").click()
            page.get_by_text("Comparing 2 Runs").wait_for()
            page.get_by_text("average_precision").first.wait_for()  # the table draws only its first rows

            page.goto(f"{experiment}/runs/{runs['model.level=8'].info.run_id}/artifacts/figures/roc.png")
            page.wait_for_function("[...document.images].some(i => i.src.startsWith('blob:') && i.naturalWidth > 300)")
            children = psutil.Process(server.pid).children(recursive=True)
            assert len(children) <= 3
            server.send_signal(signal.SIGTERM)
            assert psutil.wait_procs(children, timeout=30)[1] == []
    finally:
        hidden.rename(swept / "runs")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    from objdisco import mlflow_environment

    port = free_port()
    command = "mlflow", "server", "--backend-store-uri=sqlite:///server.db", "--workers=1", f"--port={port}"

    def is_up():
        try:
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/health").status == 200
        except OSError:
            return False

    with running(
        *command, cwd=tmp_path_factory.mktemp("server"), env=mlflow_environment(), stderr=subprocess.DEVNULL
    ) as process:
        wait_until(is_up)
        yield process, f"http://127.0.0.1:{port}"


def test_a_remote_store_is_announced_and_gets_no_pictures_or_names_unless_asked(server, tmp_path):
    _, uri = server
    done = objdisco(*QUICK_PIPELINE, f"model.wait_for='{tmp_path}'", cwd=tmp_path, env={"MLFLOW_TRACKING_URI": uri})
    assert f"Tracking on {uri}, without pictures" in " ".join(done.stderr.split())
    assert not (tmp_path / "runs/mlflow.db").exists()
    client, runs = tracked_runs(uri)
    (run,) = runs.values()
    assert run.info.status == "FINISHED"
    assert "roc_auc" in run.data.metrics
    assert {"figures/roc.png"} <= artifacts(client, run)
    assert not artifacts(client, run) & {"figures/words.png", "report.html", "predictions_table.json", "config.yaml"}
    assert tmp_path.name not in json.dumps(run.to_dictionary())

    client.delete_run(run.info.run_id)
    objdisco(*QUICK_PIPELINE, "observer.mlflow.share_images=true", cwd=tmp_path, env={"MLFLOW_TRACKING_URI": uri})
    (run,) = tracked_runs(uri)[1].values()
    assert artifacts(client, run) >= {"figures/words.png", "report.html", "predictions_table.json"}
    client.delete_run(run.info.run_id)


def test_a_server_that_dies_or_is_down_is_reported_and_the_results_are_whole(server, tmp_path):
    process, uri = server
    environment = {**os.environ, "MLFLOW_TRACKING_URI": uri}
    command = "objdisco", *QUICK_PIPELINE, "figures=false", "model.wait_for=go"
    with running(*command, "out=dies", cwd=tmp_path, env=environment, stderr=subprocess.PIPE) as run:
        wait_until(lambda: tracked_runs(uri)[1])
        kill_tree(process)
        (tmp_path / "go").touch()
        assert "not fully tracked" in run.communicate()[1]
        assert run.returncode == 0

    (tmp_path / "go").unlink()
    with running(*command, "model.level=7", "out=down", cwd=tmp_path, env=environment, stderr=subprocess.PIPE) as run:
        assert any("not fully tracked" in line for line in run.stderr)  # while the fit is still waiting
        (tmp_path / "go").touch()
        assert run.wait() == 0
    for name in "dies", "down":
        assert len(json.loads((tmp_path / name / "predictions.json").read_text())["images"]) == 12


@pytest.fixture
def copied(swept, tmp_path):
    """A project folder with a copy of the sweep's database."""
    (tmp_path / "runs").mkdir()
    shutil.copy(swept / "runs/mlflow.db", tmp_path / "runs")
    return tmp_path


def test_a_call_that_fails_does_not_leave_the_run_open(copied):
    link = Link(copied / "runs", None)
    link.send("start", "key", experiment="objdisco", name="flawed", tags={}, params={})
    link.send("metrics", "key", values=[("not @ valid", 1, 0)])
    link.send("metrics", "key", values=[("valid", 1, 0)])
    link.send("end", "key", status="FINISHED", tags={})
    link.sync("key")
    run = tracked_runs(f"sqlite:///{copied / 'runs/mlflow.db'}")[1]["flawed"]
    assert (run.info.status, run.data.metrics, run.data.tags["tracking"]) == ("FINISHED", {"valid": 1}, "incomplete")


def test_an_evaluation_is_tracked_beside_the_runs(swept, copied):
    shutil.copy(swept / "runs/sweep/2/predictions.json", copied / "tool.json")
    objdisco("evaluate", "tool.json", "data=demo", "data.n_images=24", "figures=false", cwd=copied)
    runs = tracked_runs(f"sqlite:///{copied / 'runs/mlflow.db'}")[1]
    ours, scored = runs["model.level=8"].data.metrics, runs[f"{copied.name}/tool.json on demo"].data.metrics
    for name in "roc_auc", "ap50", "named/f1", "coco/bbox_ap":
        assert scored[name] == pytest.approx(ours[name])


def test_an_old_database_gets_a_whole_command(copied):
    with closing(sqlite3.connect(copied / "runs/mlflow.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = 'bd07f7e963c5'")
    advice = f"-m mlflow db upgrade sqlite:///{copied / 'runs/mlflow.db'}\n"
    assert advice in objdisco(*QUICK_PIPELINE, "figures=false", cwd=copied).stderr
    assert advice in objdisco("ui", f"port={free_port()}", cwd=copied, check=False).stderr


def test_a_damaged_database_is_named(copied):
    (copied / "runs/mlflow.db").write_bytes(b"not a database" * 100)
    message = objdisco("ui", cwd=copied, check=False).stderr
    assert message.startswith("Error: MLflow's database")
    assert "move it away" in message
