"""A run's folder: claiming it, and reading it back."""

from __future__ import annotations

import itertools
import json
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from objdisco.aliases import Array
from objdisco.errors import ObjdiscoError
from objdisco.figures import Curve
from objdisco.files import mark, marked_as, write_whole
from objdisco.prediction_reader import PredictedImage, read_predictions
from objdisco.storage import model_id, saved_topics
from objdisco.topics import TopicSet

PREDICTIONS = "predictions.json"
STAGED_PREDICTIONS = ".predictions.partial"
_OUTPUT_FILES = ("metrics.json", "curves.json", "skipped.json", "report.html", STAGED_PREDICTIONS)
_OUTPUT_FOLDERS = ("labelmaps", "figures", "model", "exports")


@dataclass(frozen=True)
class RunFolder:
    """The files of one run. `sources` says where its images are: a folder, or a file or array for each name.

    `names` stand in for the topics' saved names.
    """

    path: Path
    sources: Path | Mapping[str, Path | Array] | None = field(default=None, compare=False, repr=False)
    names: tuple[str, ...] | None = None

    @classmethod
    def open(cls, path: Path | str) -> RunFolder:
        """A finished run's folder."""
        folder = cls(Path(path))
        if not folder.finished:
            problem = "did not finish" if marked_as(folder.path) == "run" else "is not a run's folder"
            raise ObjdiscoError(f"'{path}' {problem}: it has no {PREDICTIONS}.")
        return folder

    @property
    def finished(self) -> bool:
        return (self.path / PREDICTIONS).is_file()

    @property
    def model(self) -> Path:
        return self.path / "model"

    def label_map(self, file_name: str) -> Path:
        return self.path / "labelmaps" / f"{file_name}.png"

    def figure(self, name: str) -> Path:
        return self.path / "figures" / f"{name}.png"

    def config(self) -> dict[str, Any]:
        return dict(yaml.safe_load((self.path / "config.yaml").read_bytes()))

    def predictions(self) -> dict[str, Any]:
        """The COCO data set of the predicted images."""
        return dict(self.read_json(PREDICTIONS if self.finished else STAGED_PREDICTIONS))

    def images(self) -> Iterator[PredictedImage]:
        """The predicted images with their objects, one at a time."""
        return read_predictions(self.path / (PREDICTIONS if self.finished else STAGED_PREDICTIONS))

    def source(self, file_name: str) -> Path | Array:
        """What `load_image` takes to give a predicted image's pixels."""
        sources = self.sources or self._data_root
        return sources / file_name if isinstance(sources, Path) else sources[file_name]

    @cached_property
    def _data_root(self) -> Path:
        if not (root := self.config()["data"].get("root")):
            raise ObjdiscoError("its config names no folder of images")
        return Path(root)

    def topic_set(self) -> TopicSet:
        """The topics, with any names that they were given after the run."""
        topic_set = saved_topics(self.model)
        return replace(topic_set, names=self.names or topic_set.names)

    def model_id(self) -> str:
        return model_id(self.model)

    def metrics(self) -> dict[str, float]:
        return dict(self.read_json("metrics.json"))

    def curves(self) -> list[Curve]:
        return [Curve(**curve) for curve in self.read_json("curves.json")]

    def read_json(self, name: str) -> Any:
        try:
            return json.loads((self.path / name).read_bytes())
        except ValueError as error:
            raise ObjdiscoError(f"'{self.path / name}' is damaged: {error}.") from None

    def write_json(self, name: str, content: Any) -> None:
        write_whole(self.path / name, json.dumps(content, indent=1, allow_nan=False))

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder for this run. It must be new, empty, or an unfinished run, which starts again."""
        from filelock import FileLock, Timeout

        check_free(self.path, "run", self.finished)
        mark(self.path, "run")
        try:
            lock = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise ObjdiscoError(f"out: another run is writing to '{self.path}'.") from None
        with lock:
            check_free(self.path, "run", self.finished)
            for name in _OUTPUT_FILES:
                (self.path / name).unlink(missing_ok=True)
            for name in _OUTPUT_FOLDERS:
                shutil.rmtree(self.path / name, ignore_errors=True)
            yield


def check_free(path: Path, kind: str, finished: bool) -> None:
    """Refuse a folder that holds anything but an unfinished run or sweep of ours."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if marked_as(path) != kind:
        raise ObjdiscoError(f"out: '{path}' already exists and is not empty. Choose a new folder.")
    if finished:
        raise ObjdiscoError(f"out: '{path}' holds a finished {kind}. Choose a new folder, or delete that one.")


def new_folder(parent: Path, label: str) -> Path:
    """Create a folder named after the time, which no other process has."""
    stem = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{label}"
    parent.mkdir(parents=True, exist_ok=True)
    for attempt in itertools.count(1):
        path = parent / (stem if attempt == 1 else f"{stem}_{attempt}")
        try:
            path.mkdir()
        except FileExistsError:
            continue
        break
    return path
