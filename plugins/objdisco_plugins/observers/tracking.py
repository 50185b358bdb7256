"""Records runs and sweeps in MLflow."""

import itertools
import json
import os
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from objdisco import HEADLINE_TAG, IMAGE_SUFFIXES, Observer, Run, Sweep, digest, hookimpl, write_whole
from objdisco_plugins.observers.console import console, printable
from objdisco_plugins.observers.mlflow_link import link_to

_PARENT_FILE = ".mlflow-run"
_COMPONENTS = ("data", "detector", "descriptor", "labeller", "quantizer", "model", "localizer")
_SETTINGS = ("seed", "supervised", "n_jobs", "predictions")
_COLUMNS = ("file_name", "topic", "score", "objects")
_MAX_TABLE_ROWS = 10_000


@dataclass
class Tracking(Observer):
    """Records params, metrics, training curves, stage times, figures and the report in MLflow.

    A remote store gets no pictures or names of the images unless `share_images` is set.
    """

    name = "mlflow"
    observes_evaluations = True

    experiment: str = "objdisco"
    share_images: bool = False

    def __post_init__(self) -> None:
        self._metrics: list[tuple[str, float, int]] = []
        self._path_keys: frozenset[str] = frozenset()

    @hookimpl
    def objdisco_sweep_start(self, sweep: Sweep) -> None:
        self._connect(sweep.settings.runs_dir, announce=True)
        self._start(f"sweep over {', '.join(sweep.varied) or 'one job'}", {}, {})
        write_whole(sweep.folder / _PARENT_FILE, self._link.sync(self._key))

    @hookimpl
    def objdisco_run_start(self, run: Run) -> None:
        self._connect(run.settings.runs_dir, announce=run.job is None)
        self._path_keys = run.path_keys
        tags = {f"plugin.{_tag_safe(package)}": version for package, version in run.plugin_versions.items()}
        if not self._private:
            tags["folder"] = printable(str(run.folder.path.absolute()))
        name = f"{self._method(run)} on {run.config['data']['name']}"
        if run.job is not None:
            name = " ".join("=".join(self._param(*item.split("=", 1))) for item in run.job.varied) or run.job.name
            parent = run.job.sweep_folder / _PARENT_FILE
            if parent.is_file() and (parent_id := parent.read_text(encoding="utf-8")):
                tags["mlflow.parentRunId"] = parent_id
        self._start(name, tags, dict(itertools.starmap(self._param, _flat_params(run.config))))

    @hookimpl
    def objdisco_metric(self, name: str, value: float, step: int | None) -> None:
        self._metrics.append((name, value, step or 0))

    @hookimpl
    def objdisco_stage_end(self, stage: str, seconds: float) -> None:
        self._link.send("metrics", self._key, values=[*self._metrics, (f"seconds/{stage}", seconds, 0)])
        self._metrics = []

    @hookimpl
    def objdisco_run_end(self, run: Run) -> None:
        if self._metrics:  # those that came after the last stage
            self._link.send("metrics", self._key, values=self._metrics)
        self._link.send("dataset", self._key, name=run.config["data"]["name"], digest=run.data_digest)
        allowed = [name for name, shows_images in run.figures.items() if not (shows_images and self._private)]
        self._upload(map(run.folder.figure, allowed), "figures")
        if not self._private:
            self._upload(run.folder.path / name for name in ("config.yaml", "report.html"))
        if run.folder.finished and not self._private:
            self._link.send("table", self._key, columns=_COLUMNS, rows=_table_rows(run), name="predictions_table.json")
        tags = {"data_digest": run.data_digest, HEADLINE_TAG: ",".join(run.headline)}
        if run.measured_on:
            tags |= {"measured_on": run.measured_on.kind, "mlflow.note.content": run.measured_on.description}
        self._end("FINISHED", tags)

    @hookimpl
    def objdisco_run_error(self, run: Run, error: BaseException) -> None:
        if not hasattr(self, "_key"):
            return  # another plugin failed before this one had started
        message = printable(str(error))
        names = (*IMAGE_SUFFIXES, os.sep, Path(str(run.config["data"].get("root") or "\0")).name.lower())
        if self._private and any(name in message.lower() for name in names):
            message = "(withheld, since it names the user's files)"
        if isinstance(error, Exception):
            self._end("FAILED", {"error": f"{type(error).__name__}: {message}"[:4000]})
        else:
            self._link.send("end", self._key, status="KILLED", tags={})

    @hookimpl
    def objdisco_sweep_end(self, sweep: Sweep) -> None:
        given = [item.split("=", 1) for _, record in sweep.jobs() for item in record.overrides if "=" in item]
        names_paths = any(key in sweep.varied and _is_path(key, value, sweep.path_keys) for key, value in given)
        if not (self._private and names_paths):  # rows and legends name what varies
            self._upload(sweep.figures, "figures")
            self._upload(sweep.folder / f"sweep.{suffix}" for suffix in ("csv", "md", "tex"))
        status = "KILLED" if sweep.interrupted else "FAILED" if sweep.n_failed else "FINISHED"
        tags = {"failed_jobs": str(sweep.n_failed), HEADLINE_TAG: ",".join(sweep.metrics)}
        if len({row.data for row in sweep.rows if row.data}) == 1:  # MLflow's table shows a sweep as one closed row
            means = [(name, summary[0], 0) for name in sweep.metrics if (summary := sweep.rows[0].summary(name))]
            self._link.send("metrics", self._key, values=means)
            tags["mlflow.note.content"] = "The metrics are the means of the sweep's best setting."
        self._end(status, tags)

    def _connect(self, runs_dir: Path, announce: bool) -> None:
        self._link = link_to(runs_dir)
        self._private = self._link.is_remote and not self.share_images
        if self._link.is_remote and announce:
            sent = "with pictures and names of your images"
            if self._private:
                sent = "without pictures or names of your images (observer.mlflow.share_images=true sends them)"
            console(stderr=True).print(f"Tracking on {self._link.shown_uri}, {sent}.", style="yellow")

    def _method(self, run: Run) -> str:
        if "predictions" in run.config:
            return "evaluation" if self._private else printable("/".join(Path(run.config["predictions"]).parts[-2:]))
        return str((run.config.get("model") or {}).get("name"))

    def _start(self, name: str, tags: dict[str, str], params: dict[str, str]) -> None:
        self._key = uuid.uuid4().hex
        self._link.send("start", self._key, experiment=self.experiment, name=name, tags=tags, params=params)

    def _param(self, key: str, value: str) -> tuple[str, str]:
        return key, digest(value)[:8] if self._private and _is_path(key, value, self._path_keys) else printable(value)

    def _upload(self, paths: Iterable[Path], folder: str | None = None) -> None:
        self._link.send("files", self._key, paths=[str(p.absolute()) for p in paths if p.is_file()], folder=folder)

    def _end(self, status: str, tags: dict[str, str]) -> None:
        self._link.send("end", self._key, status=status, tags=tags)
        self._link.sync(self._key)


def _is_path(key: str, value: str, path_keys: frozenset[str]) -> bool:
    """A plugin's parameter may name a file too."""
    text = value.strip("'\"")
    if text == "null":
        return False
    return key in path_keys or os.path.isabs(text) or (os.sep in text and os.path.exists(os.path.expanduser(text)))


def _flat_params(config: dict[str, Any]) -> Iterable[tuple[str, str]]:
    """`model` is the component's name, and `model.n_topics` one of its parameters, whichever model it is."""
    values = {key: config[key] for key in config if key in _SETTINGS}
    for kind in _COMPONENTS:
        values |= {kind if key == "name" else f"{kind}.{key}": value for key, value in (config.get(kind) or {}).items()}
    return [(key, value if isinstance(value, str) else json.dumps(value)) for key, value in values.items()]


def _tag_safe(package: str) -> str:
    return "".join(letter if letter.isalnum() or letter in "-." else "_" for letter in package)


def _table_rows(run: Run) -> list[tuple[str, str, float, int]]:
    names = run.folder.topic_set().names
    return [
        (printable(image.file_name), names[image.topic], image.score, len(image.detections))
        for image in itertools.islice(run.folder.images(), _MAX_TABLE_ROWS)
    ]
