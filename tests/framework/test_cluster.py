"""A real Dask scheduler and workers, each a process on loopback."""

import importlib.util
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import objdisco
from command_line import free_port, running, wait_until
from known_runs import FAST, command, farm, write
from objdisco.engine import cluster as cluster_module
from pausing_runs import N_IMAGES, Project

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("distributed"), reason='it needs the extra "dask"')

INSTALLED = """
from objdisco_plugins.layout.points import DenseGrid

class Mine(DenseGrid):
    name = "mine"
"""


class Dask:
    def __init__(self, folder, processes):
        self.folder, self._processes, self.workers = folder, processes, []
        file = folder / "scheduler.json"
        self.scheduler = self._start(
            "scheduler", "--port=0", f"--scheduler-file={file}", "--dashboard-address=127.0.0.1:0"
        )
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.override = f"dask_address={self.address}"

    def have_workers(self, count):
        from distributed import Client

        self.workers = [worker for worker in self.workers if worker.poll() is None]
        options = ("--nthreads=1", "--no-nanny", "--dashboard-address=127.0.0.1:0", f"--local-directory={self.folder}")
        self.workers += [self._start("worker", self.address, *options) for _ in range(count - len(self.workers))]
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=120)

    def _start(self, role, *arguments):
        # Modules in the folder are installed on the workers alone.
        path = os.pathsep.join([str(self.folder), *filter(None, [os.environ.get("PYTHONPATH")])])
        options = {"stderr": subprocess.DEVNULL, "cwd": self.folder, "env": {**os.environ, "PYTHONPATH": path}}
        arguments = (*arguments, "--host=127.0.0.1", "--no-dashboard")
        return self._processes.enter_context(running(f"distributed.cli.dask_{role}", *arguments, **options))


@pytest.fixture(scope="module")
def _dask(tmp_path_factory):
    with ExitStack() as processes:
        folder = tmp_path_factory.mktemp("dask")
        write(folder / "outdated_plugin.py", INSTALLED + "    step = 9\n")
        yield Dask(folder, processes)


@pytest.fixture
def dask(_dask):
    _dask.have_workers(2)
    return _dask


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("local"))
    assert project.run() == 0
    return project.results()


def test_the_workers_do_the_per_image_work_and_the_results_equal_the_local_ones(dask, local, tmp_path, monkeypatch):
    monkeypatch.setattr("objdisco.engine.stream._MAX_SPLIT_BETWEEN_RUNS", 5)  # as in a large collection
    project = Project(tmp_path)
    assert project.run(dask.override) == 0
    assert project.results() == local
    for step in ("detect", "describe", "quantize", "infer", "localize"):
        assert len(project.steps(step)) == N_IMAGES
        assert os.getpid() not in project.steps(step)


def test_the_layout_pipeline_gives_the_same(dask, tmp_path):
    arguments = (farm(tmp_path / "photos"), *FAST, "pipeline=layout", "quantizer.n_words=20", "model.n_starts=2")
    for name, overrides in {"here": (), "there": (dask.override,)}.items():
        assert command(*arguments, *overrides, f"runs_dir={tmp_path / name}", f"out={tmp_path / name / 'out'}") == 0
    for file in ("predictions.json", "skipped.json", "model/pipeline.json"):
        assert (tmp_path / "here/out" / file).read_bytes() == (tmp_path / "there/out" / file).read_bytes()


@pytest.mark.parametrize(
    ("module", "message"),
    [
        ("absent_plugin", "lacks objdisco or a plugin (No module named 'absent_plugin')"),
        ("outdated_plugin", "has another version of the detector 'mine'"),
    ],
)
def test_a_worker_without_our_plugin_is_named(dask, tmp_path, monkeypatch, module, message):
    write(tmp_path / f"{module}.py", INSTALLED)
    monkeypatch.syspath_prepend(tmp_path)
    pipeline = objdisco.preset("layout", detector=importlib.import_module(module).Mine(), dask_address=dask.address)
    with pytest.raises(objdisco.ObjdiscoError, match=r"The Dask worker tcp://127\.0\.0\.1") as raised:
        pipeline.fit(farm(tmp_path / "photos"))
    assert message in str(raised.value)


@pytest.mark.skipif(not os.path.isdir("/proc/self/cwd"), reason="it needs a path that differs between processes")
def test_a_worker_that_cannot_see_the_images_is_named(dask, tmp_path, monkeypatch, capsys):
    project = Project(tmp_path)
    monkeypatch.chdir(tmp_path)
    project.images = "/proc/self/cwd/drive/photos"
    assert project.run(dask.override) == 1
    assert f"cannot see '{project.images}/0.png'" in capsys.readouterr().err
    assert not project.steps("detect")


def test_a_worker_killed_mid_run_changes_nothing(dask, local, tmp_path):
    project = Project(tmp_path)
    project.pause_at("describe", 5)
    with project.started(dask.override) as run:
        project.paused().kill()
        assert run.wait(timeout=120) == 0
    assert project.results() == local
    assert len(project.steps("describe")) == N_IMAGES + 1


def test_no_scheduler_is_a_clear_error(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(cluster_module, "_CONNECT_SECONDS", 0.2)
    assert Project(tmp_path).run(f"dask_address=tcp://127.0.0.1:{free_port()}") == 1
    assert "Cannot use the Dask scheduler at tcp://127.0.0.1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("lost", "message"), [("workers", "has had no workers"), ("scheduler", "Lost the Dask scheduler")]
)
def test_losing_the_cluster_mid_run_is_a_clear_error(tmp_path, monkeypatch, capsys, lost, message):
    monkeypatch.setattr(cluster_module, "_CONNECT_SECONDS", 2)
    monkeypatch.setattr(cluster_module, "_WAIT_FOR_WORKERS_SECONDS", 1)
    project = Project(tmp_path)
    project.pause_at("describe", 5)
    with ExitStack() as processes, ThreadPoolExecutor() as threads:
        dask = Dask(tmp_path, processes)
        dask.have_workers(1)
        victim = dask.scheduler if lost == "scheduler" else dask.workers[0]
        threads.submit(lambda: project.paused() and victim.kill())
        assert project.run(dask.override) == 1
    assert message in capsys.readouterr().err


def test_a_finished_result_that_is_lost_with_the_last_worker_is_not_awaited_for_ever(tmp_path, monkeypatch):
    from distributed import Client

    monkeypatch.setattr(cluster_module, "_WAIT_FOR_WORKERS_SECONDS", 1)
    with ExitStack() as processes:
        dask = Dask(tmp_path, processes)
        dask.have_workers(1)
        with Client(dask.address, set_as_default=False) as client:
            future = client.submit(list, "ab")
            wait_until(future.done)
            dask.workers[0].kill()
            with pytest.raises(objdisco.ObjdiscoError, match="has had no workers"):
                cluster_module._awaited(client, future)
