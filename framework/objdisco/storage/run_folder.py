"""A run's folder: claiming it, and reading it back."""

from __future__ import annotations

import itertools
import json
import os
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from objdisco.base.errors import ObjdiscoError, UnreadableImageError
from objdisco.base.files import MARKER, mark, marked_as, write_whole
from objdisco.base.fingerprint import digest
from objdisco.data.dataset import Source
from objdisco.data.figures import Curve
from objdisco.data.topics import TopicSet
from objdisco.registry import Registry
from objdisco.storage.models import model_id, saved_topics
from objdisco.storage.prediction_reader import PredictedImage, read_predictions

PREDICTIONS = "predictions.json"
STAGED_PREDICTIONS = ".predictions.partial"
_MAX_NAME_BYTES = 255
_OUTPUTS = (
    *("metrics.json", "curves.json", "skipped.json", "report.html"),
    *("labelmaps", "figures", "model", "exports", ".*.partial"),
)


@dataclass(frozen=True)
class RunFolder:
    """The files of one run. `sources` says where its images are: a folder, or a file or array for each name.

    `names` stand in for the topics' saved names. `plugins` are local `.py` files, which may hold its data's reader.
    """

    path: Path
    sources: Path | Mapping[str, Source] | None = field(default=None, compare=False, repr=False)
    names: tuple[str, ...] | None = None
    plugins: Sequence[Path | str] = ()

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
        path = self.path / "labelmaps" / f"{file_name}.png"
        if len(os.fsencode(path.name)) > _MAX_NAME_BYTES:  # the image's own name may only just fit
            return path.with_name(f"{digest(file_name)}.png")
        return path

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

    def source(self, file_name: str) -> Source:
        """What `load_image` takes to give a predicted image's pixels."""
        if isinstance(self.sources, Path):
            return self.sources / file_name
        if self.sources is None and self._data_root and (self._data_root / file_name).is_file():
            return self._data_root / file_name
        if (source := (self.sources or self._sources_read_again).get(file_name)) is None:
            raise UnreadableImageError("it is no longer in the data set")
        return source

    @cached_property
    def _data_root(self) -> Path | None:
        return Path(root) if (root := self.config()["data"].get("root")) else None

    @cached_property
    def _sources_read_again(self) -> dict[str, Source]:
        """Only its reader has the images of a data set that are not files."""
        dataset = Registry(self.plugins).build("data", self.config()["data"]).load()
        return {sample.file_name: sample.source for sample in dataset.test}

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
            for path in [path for pattern in _OUTPUTS for path in self.path.glob(pattern)]:
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                else:
                    path.unlink()
            yield


def check_free(path: Path, kind: str, finished: bool) -> None:
    """Refuse a folder that holds anything but an unfinished run or sweep of ours."""
    # A full disk or a kill can leave a marker with nothing in it, and nothing beside it.
    if not path.exists() or (path.is_dir() and all(entry.name == MARKER for entry in path.iterdir())):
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
