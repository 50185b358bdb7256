"""Runs of `quick_plugin`, in this process or in one that a test can pause and kill."""

import subprocess
from pathlib import Path

import psutil

from command_line import running, wait_until
from known_runs import RED, command, save, scene

PLUGIN_FILE = Path(__file__).with_name("quick_plugin.py")
STAGES = {"detector": "spots", "descriptor": "redness", "quantizer": "steps", "model": "rarity", "localizer": "peaks"}
N_IMAGES = 12
"""Just enough for two local workers."""


class Project:
    """A folder with images, and everything that runs on them write."""

    def __init__(self, folder, n_images=N_IMAGES):
        self.folder, self.images, self.out = folder, folder / "drive/photos", folder / "out"
        self.control, self.cache = folder / "control", folder / "runs/cache"
        self.control.mkdir(parents=True)
        for index in range(n_images):
            save(self.images / f"{index}.png", scene((RED, (3 * index, 10, 3 * index + 25, 40)), seed=index))

    def arguments(self, *overrides):
        return [
            self.images,
            f"plugins=['{PLUGIN_FILE.as_posix()}']",
            "pipeline=layout",
            *(f"{kind}={name}" for kind, name in STAGES.items()),
            *(f"{kind}.control='{self.control.as_posix()}'" for kind in (*STAGES, "observer.ending")),
            *("n_jobs=1", "figures=false", "observers=[ending]", "exporters=[csv]", "exporter.csv.min_score=0"),
            f"runs_dir={self.folder / 'runs'}",
            f"out={self.out}",
            *overrides,
        ]

    def run(self, *overrides):
        """The exit status."""
        return command(*self.arguments(*overrides))

    def started(self, *overrides):
        return running("objdisco", *self.arguments(*overrides), stderr=subprocess.PIPE, start_new_session=True)

    def pause_at(self, step, count=1):
        (self.control / f"pause_at_{step}").write_text(str(count))

    def paused(self):
        """Wait for the process that has paused."""
        wait_until((self.control / "paused").exists)
        return psutil.Process(int((self.control / "paused").read_text()))

    def go_on(self):
        (self.control / "paused").unlink()

    def steps(self, name):
        """The id of the process that took each step of this name."""
        log = self.control / f"{name}.log"
        return list(map(int, log.read_text().split())) if log.exists() else []

    def results(self, out=None):
        """The run's files, but for those that name its own folders."""
        out = out or self.out
        files = {path.relative_to(out).as_posix(): path for path in out.rglob("*") if path.is_file()}
        own = ("config.yaml", "pipeline.json", "export.json", "report.html", ".lock", ".filelock")
        return {name: path.read_bytes() for name, path in files.items() if not path.name.startswith(own)}


def wait_for_the_end_of(processes):
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(has_ended, processes)), seconds=30)
