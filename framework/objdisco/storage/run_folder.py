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
from objdisco.images.context import ImageContext, ImageRef, source_digest
from objdisco.images.decoding import read_header
from objdisco.images.listing import file_of, source_of
from objdisco.registry import Registry
from objdisco.storage.corrections import Corrections
from objdisco.storage.models import MANIFEST, model_id, saved_topics
from objdisco.storage.prediction_reader import PredictedImage, read_predictions

PREDICTIONS = "predictions.json"
STAGED_PREDICTIONS = ".predictions.partial"
DIGESTS = "digests.json"
_MAX_NAME_BYTES = 255
_AFTER_STAGING = (
    *("metrics.json", "evaluation.json", "curves.json", "skipped.json", "label_next.json", DIGESTS),
    *("report.html", "labelmaps", "figures"),
)
"""Where one of these lies without the staged predictions, the run did finish."""
_REWRITTEN = (*_AFTER_STAGING, "model", ".*.partial")
"""What a run that starts again deletes, in this order. Exports and corrections are never among it."""


@dataclass(frozen=True)
class RunFolder:
    """The files of one run. `sources` says where its images are: a folder, or a file or array for each name.

    `names` stand in for the topics' saved names. `plugins` are local `.py` files, which may hold its data's reader.
    `images` passes over the file names in `left_out`.
    """

    path: Path
    sources: Path | Mapping[str, Source] | None = field(default=None, compare=False, repr=False)
    names: tuple[str, ...] | None = None
    plugins: Sequence[Path | str] = ()
    left_out: frozenset[str] = frozenset()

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

    def new_export(self, name: str) -> Path:
        """A folder that does not exist yet: an earlier export may have been corrected by hand."""
        names = (f"{name}_{number}" if number > 1 else name for number in itertools.count(1))
        return next(
            folder for folder in (self.path / "exports" / name for name in names) if not os.path.lexists(folder)
        )

    def figure(self, name: str) -> Path:
        return self.path / "figures" / f"{name}.png"

    def config(self) -> dict[str, Any]:
        return dict(yaml.safe_load((self.path / "config.yaml").read_bytes()))

    def predictions(self) -> dict[str, Any]:
        """The COCO data set of the predicted images."""
        return dict(self.read_json(PREDICTIONS if self.finished else STAGED_PREDICTIONS))

    def images(self) -> Iterator[PredictedImage]:
        """The predicted images with their objects, one at a time, as they are after the user's corrections."""
        images = self.corrections.applied(self.original_images()) if self.corrections else self.original_images()
        return (image for image in images if image.file_name not in self.left_out)

    def original_images(self) -> Iterator[PredictedImage]:
        """The images as the run predicted them."""
        return read_predictions(self.path / (PREDICTIONS if self.finished else STAGED_PREDICTIONS))

    @cached_property
    def corrections(self) -> Corrections | None:
        """What the user has said in the review app. It is read once, so that one export sees one state."""
        return Corrections.open(self.path)

    def source(self, file_name: str) -> Source:
        """What `load_image` takes to give a predicted image's pixels."""
        if isinstance(self.sources, Path):
            return source_of(self.sources, file_name)
        if self.sources is None and self._data_root:
            found = source_of(self._data_root, file_name)
            if (file := file_of(found)) and file.is_file():
                return found
            if not self._data_root.exists():
                raise UnreadableImageError(f"'{self._data_root}' does not exist")
        if (source := (self.sources or self._sources_read_again).get(file_name)) is None:
            raise UnreadableImageError("it is no longer in the data set")
        return source

    def picture_change(self, image: PredictedImage) -> str | None:
        """How the picture differs from the one that the run saw, or None. Editing its metadata is no change.

        Raises `ObjdiscoError` if it cannot be read. Release 0.1.0 kept no digests, so there only the size tells.
        """
        source, recorded = self.source(image.file_name), self.digests.get(image.file_name)
        if recorded and source_digest(source) == recorded["file"]:
            return None
        now = read_header(source) if isinstance(source, Path) and not recorded else ImageContext.open(source).ref
        if (now.width, now.height) != (image.width, image.height):
            return "its size has changed since the run"
        if recorded and isinstance(now, ImageRef) and now.digest != recorded["pixels"]:
            return "it has been replaced or edited since the run"
        return None

    @cached_property
    def digests(self) -> Mapping[str, Mapping[str, str]]:
        """For each file name, the digests of its `file` and of its `pixels`. A run of release 0.1.0 has none."""
        return dict(self.read_json(DIGESTS)) if (self.path / DIGESTS).is_file() else {}

    @cached_property
    def _data_root(self) -> Path | None:
        return Path(root) if (root := self.config()["data"].get("root")) else None

    @cached_property
    def _sources_read_again(self) -> dict[str, Source]:
        """Only its reader has the images of a data set that are not files."""
        dataset = Registry(self.plugins).build("data", self.config()["data"]).load()
        return {sample.file_name: sample.source for sample in (*dataset.train, *dataset.test)}

    def topic_set(self) -> TopicSet:
        """The topics, with any names that they were given after the run."""
        topic_set = self.corrections.topic_set if self.corrections else saved_topics(self.model)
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
            for path in [path for pattern in _REWRITTEN for path in self.path.glob(pattern)]:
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
    if kind == "run" and (work := _users_work(RunFolder(path))):
        raise ObjdiscoError(
            f"out: '{path}' has no {PREDICTIONS}, but it holds {' and '.join(work)}, which belong to the run that "
            f"was there. Put {PREDICTIONS} back, or choose a new folder."
        )


def _users_work(folder: RunFolder) -> list[str]:
    """What the user may have added to a run that once finished."""
    path = folder.path
    work = ["your corrections"] if any(file.is_file() for file in (path / "review").rglob("*")) else []
    if (path / STAGED_PREDICTIONS).exists() or not any((path / name).exists() for name in _AFTER_STAGING):
        return work
    if any((path / "exports").glob("*")):
        work.append("exports")
    if (folder.model / MANIFEST).is_file():
        topics = saved_topics(folder.model)
        if set(topics.names) - {*TopicSet.numbered(topics.is_thing).names, "other", "background"}:
            work.append("the topics' names")
    return work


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
