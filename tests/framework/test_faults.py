"""Runs that are killed, interrupted or let down by their disks."""

import errno
import itertools
import os
import shutil
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from command_line import wait_until
from known_runs import command
from objdisco import ObjdiscoError, Pipeline, RunFolder
from pausing_runs import N_IMAGES, PLUGIN_FILE, Project, wait_for_the_end_of

PER_IMAGE = ("detect", "describe", "quantize", "infer", "localize")
FITS = ("fit_quantizer", "fit_model")
posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs process groups, and a parent's id that changes")


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("clean"))
    assert project.run() == 0
    assert len({image.score for image in RunFolder(project.out).images()}) == N_IMAGES
    return project.results()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def assert_unfinished(project):
    with pytest.raises(ObjdiscoError, match="it has no predictions"):
        RunFolder.open(project.out)
    if (project.out / "model").exists():
        assert Pipeline.load(project.out / "model", plugins=[PLUGIN_FILE]).topic_set.names == ("topic_1", "topic_2")


@pytest.mark.parametrize("step", [*PER_IMAGE, *FITS, "save", "finish"])
def test_after_a_kill_the_same_command_reuses_the_work_and_gives_the_same(project, clean, step):
    project.pause_at(step, 7 if step in PER_IMAGE else 1)
    with project.started():
        project.paused().kill()
    assert_unfinished(project)
    assert project.run() == 0
    assert project.results() == clean
    cut_short = {step, "localize"} if step == "infer" else {step}  # the localizer asks for the model's result
    for other in (*PER_IMAGE, *FITS):
        assert len(project.steps(other)) == (N_IMAGES if other in PER_IMAGE else 1) + (other in cut_short)


@posix_only
def test_workers_end_with_a_killed_run(project, clean):
    project.pause_at("quantize", 5)
    with project.started("n_jobs=2") as run:
        assert project.paused().pid != run.pid
        children = psutil.Process(run.pid).children(recursive=True)
        run.kill()
        wait_for_the_end_of(children)
    assert project.run() == 0
    assert project.results() == clean


@posix_only
@pytest.mark.parametrize(("step", "tracked"), [("describe", False), ("fit_model", True)])
def test_ctrl_c_stops_the_run_and_its_workers_and_tells_mlflow(project, step, tracked):
    def statuses():
        try:
            with closing(sqlite3.connect(f"{(project.folder / 'runs/mlflow.db').as_uri()}?mode=ro", uri=True)) as store:
                return store.execute("select status from runs").fetchall()
        except sqlite3.OperationalError:
            return []  # not made yet

    project.pause_at(step)
    with project.started(*(["observers=[mlflow]"] if tracked else ["n_jobs=2"])) as run:
        project.paused()  # for ever, so only the signal can end the run
        wait_until(lambda: tracked or len(set(project.steps("detect"))) == 2)  # both workers have started
        children = psutil.Process(run.pid).children(recursive=True)
        os.killpg(run.pid, signal.SIGINT)  # as a terminal does
        assert run.wait(timeout=30) == 130
        if tracked:
            wait_until(lambda: statuses() == [("KILLED",)])
        wait_for_the_end_of(children)
        assert "Interrupted" in (message := run.stderr.read())
        assert "Traceback" not in message
    assert_unfinished(project)


def test_a_crashed_worker_is_a_clear_error(project, clean):
    project.pause_at("localize", 5)
    with project.started("n_jobs=2") as run:
        project.paused().kill()
        message = run.communicate(timeout=60)[1]
    assert (run.returncode, "Traceback" in message) == (1, False)
    assert "A worker process crashed" in message
    assert_unfinished(project)
    assert project.run() == 0
    assert project.results() == clean


@pytest.mark.parametrize(("step", "leaves_its_folder"), [("detect", False), ("localize", True)])
def test_a_drive_that_vanishes_stops_the_run_and_skips_nothing(project, clean, step, leaves_its_folder):
    project.pause_at(step, 5)
    with project.started() as run:
        project.paused()
        away = project.images.rename(project.folder / "away")
        if leaves_its_folder:  # as a mount point does
            project.images.mkdir()
        project.go_on()
        message = run.communicate(timeout=60)[1]
    assert run.returncode == 1
    assert "Was a drive removed?" in message
    assert_unfinished(project)
    shutil.copytree(away, project.images, dirs_exist_ok=True)
    assert project.run() == 0
    assert project.results() == clean


def test_a_second_run_cannot_take_a_folder_in_use(project, capsys):
    project.pause_at("fit_model")
    with project.started() as run:
        project.paused()
        assert project.run() == 1
        assert "another run is writing" in capsys.readouterr().err
        project.go_on()
        assert run.wait(timeout=60) == 0


def test_two_runs_share_one_cache_and_do_each_step_once(project, clean):
    project.pause_at("fit_quantizer")
    with project.started() as first:
        project.paused()
        with project.started(f"out={project.folder / 'second'}") as second:
            wait_until((project.folder / "second/config.yaml").exists)
            project.go_on()
            assert [run.wait(timeout=60) for run in (first, second)] == [0, 0]
    assert project.results() == project.results(project.folder / "second") == clean
    assert [len(project.steps(step)) for step in (*PER_IMAGE, *FITS)] == [N_IMAGES] * 5 + [1, 1]


class Disk:
    """Fails as a disk would, below `folders`, once `room` files and folders are made. `writes` lists them."""

    def __init__(self):
        self.folders, self.writes, self.room, self.code = (), [], 0, 0
        sys.addaudithook(self._audit)  # it works for the superuser too, whom permissions do not stop

    def fail(self, folders, code, room=0):
        self.folders, self.writes, self.room, self.code = tuple(map(str, folders)), [], room, code

    def _audit(self, event, arguments):
        if event not in ("open", "os.mkdir") or not str(path := arguments[0]).startswith(self.folders):
            return
        if self.code == errno.EIO:
            raise OSError(self.code, os.strerror(self.code))
        if (arguments[2] & (os.O_WRONLY | os.O_RDWR)) if event == "open" else not os.path.isdir(path):
            self.writes.append(Path(path))
            if len(self.writes) > self.room:
                if self.code == errno.ENOSPC and event == "open" and os.path.isdir(Path(path).parent):
                    folders, self.folders = self.folders, ()
                    if not os.path.isdir(path):
                        Path(path).touch()  # a full disk makes the file, and then fails to fill it
                    self.folders = folders
                raise OSError(self.code, os.strerror(self.code), str(path))


@pytest.fixture(scope="module")
def _disk():
    return Disk()


@pytest.fixture
def disk(_disk):
    yield _disk
    _disk.fail((), 0)


def test_a_disk_that_fills_at_any_point_is_a_clear_error_and_the_run_can_be_repeated(tmp_path, disk, capsys):
    project, whole = Project(tmp_path, n_images=2), "observers=[report]"
    assert project.run(whole) == 0
    expected = project.results()
    for room in itertools.count(0, 9):
        shutil.rmtree(project.out)
        shutil.rmtree(project.cache)
        disk.fail([project.out, project.cache], errno.ENOSPC, room)
        if project.run(whole) == 0:
            break
        assert "objdisco cache clear" in capsys.readouterr().err
        disk.fail((), 0)
        assert_unfinished(project)
        assert project.run(whole) == 0
        assert project.results() == expected
    assert room > 60
    assert project.results() == expected


@pytest.mark.parametrize("code", [errno.EROFS, errno.EACCES])
@pytest.mark.parametrize("folder", ["out", "cache"])
def test_a_read_only_folder_is_named(project, disk, capsys, folder, code):
    disk.fail([getattr(project, folder)], code)
    assert project.run() == 1
    message = capsys.readouterr().err
    assert str(getattr(project, folder)) in message
    assert "choose another runs_dir" in message
    assert not project.steps("detect")


def test_read_only_images_and_models_are_enough(project, disk, clean):
    disk.fail([project.images], errno.EROFS)
    assert project.run() == 0
    disk.fail([project.images, project.out], errno.EROFS)
    again = ("observers=[]", "n_jobs=1", f"runs_dir={project.folder / 'runs'}", f"out={project.folder / 'again'}")
    assert command("predict", project.out / "model", project.images, project.arguments()[1], *again) == 0
    assert (project.folder / "again/predictions.json").read_bytes() == clean["predictions.json"]
    assert not disk.writes


def test_a_failing_drive_stops_the_run_and_skips_nothing(project, disk, capsys):
    disk.fail([project.images / "5.png"], errno.EIO)
    assert project.run() == 1
    assert f"5.png: {os.strerror(errno.EIO)}. Check its drive" in capsys.readouterr().err
