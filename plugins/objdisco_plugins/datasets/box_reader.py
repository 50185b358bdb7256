"""What the readers of labelled boxes share: labels that lie apart from the images, and partial ones."""

import posixpath
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from objdisco import Dataset, ObjdiscoError, PositiveFloat, Sample, existing_folder, find_files, find_images, note_of
from objdisco_plugins.datasets.class_names import look_alikes
from objdisco_plugins.datasets.frames import Frame
from objdisco_plugins.datasets.image_index import ImageIndex, split_of, stem_of
from objdisco_plugins.datasets.matching import match_apart, match_in_place
from objdisco_plugins.datasets.recognising import NOT_LABELS, advice, format_of
from objdisco_plugins.datasets.record import Record
from objdisco_plugins.datasets.shapes import ObjectsMask
from objdisco_plugins.datasets.split_reader import SplitReader

Samples = tuple[Sample, ...]


@dataclass
class Findings:
    """What a reader learns besides the samples. `left_out` has an image's name for each shape that is no object."""

    classes: dict[str, None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    coco_categories: dict[int | str, str] = field(default_factory=dict)


@dataclass(kw_only=True)
class BoxReader(SplitReader):
    """`annotations` names labels for some of the images in `root`, and `export` the export that they correct.

    With `partial`, a labelled training image may hold objects that have no label.
    """

    title: ClassVar[str]
    suffix: ClassVar[str]

    annotations: Path | None = None
    export: Path | None = None
    partial: bool = False
    every_seconds: PositiveFloat = 1.0

    @abstractmethod
    def records(self, labels: Path, findings: Findings) -> list[Record]:
        """All the records in a file or folder. Their paths start from that folder, or from the file's."""

    def read(self) -> Dataset:
        findings = Findings()
        if self.export and not self.annotations:
            raise ObjdiscoError("data.export needs data.annotations, the labels that were made from that export.")
        if self.annotations:
            images, labels = ImageIndex(self.root, self.every_seconds), located(self.annotations, self.root)
            records = self.records(labels, findings)
            if not records:
                raise self.no_labels(labels)
            samples = match_apart(records, images, labels, self.export, findings.notes)
            findings.notes += images.notes
            labelled = [sample for sample in samples if sample.truth.objects is not None]
            split = (
                split_name(labels) if split_name(labels) in (self.train, self.test) and labels.is_file() else "labelled"
            )
            train, test = self._among(samples, {split: labelled}, findings)
        else:
            train, test = self.in_place(existing_folder(self.root), findings)
        if self.partial:
            # A split that was labelled apart is complete, or it could not be scored. A held-out share is not.
            fitted = {sample.file_name for sample in (train + test if self.test_fraction else train)}
            train, test = (tuple(as_partial(s) if s.file_name in fitted else s for s in part) for part in (train, test))
        train, test = _with_class_masks(train, test)
        found = sorted({item.name for sample in train + test for item in sample.truth.objects or ()})
        classes = tuple(findings.classes | dict.fromkeys(found))
        what = "Shapes that are left out, being points, lines or boxes of no area"
        notes = (*dict.fromkeys(findings.notes), *note_of(findings.left_out, what), *look_alikes(classes))
        return Dataset(train, test, classes, notes=notes, coco_categories=findings.coco_categories)

    def in_place(self, root: Path, findings: Findings) -> tuple[Samples, Samples]:
        """The training and test samples of a folder that holds both the images and their labels."""
        images, records = ImageIndex(root, self.every_seconds), self.records(root, findings)
        if not records:
            raise self.no_labels()
        matched = match_in_place(records, images, f"the {self.title} files", findings.notes)
        labelled = {sample.file_name: sample for sample in matched}
        samples = [labelled.get(name) or Sample(name, source) for name, source in images.sources.items()]
        findings.notes += images.notes
        splits = defaultdict(list)
        for sample in samples:
            splits[split_of(sample.file_name) or ""].append(sample)
        return self._among(samples, {name: part for name, part in splits.items() if name}, findings)

    def label_files(self, labels: Path) -> dict[str, Path]:
        """This format's files by their names in `labels`. One of no known format counts where it may be damaged."""
        if labels.is_file():
            return {labels.name: labels} if format_of(labels) in (None, self.name) else {}
        names = (name for name in find_files(labels, {self.suffix}) if posixpath.basename(name) not in NOT_LABELS)
        formats = {name: format_of(labels / name) for name in names}
        folders = {posixpath.dirname(name) for name, kind in formats.items() if kind == self.name}
        if not folders and advice(labels):
            return {}
        stems = set(map(stem_of, find_images(labels)))

        def is_damaged(name: str) -> bool:
            return not folders or stem_of(name) in stems or (not stems and posixpath.dirname(name) in folders)

        own = (name for name, kind in formats.items() if kind == self.name or (kind is None and is_damaged(name)))
        return {name: labels / name for name in own}

    def no_labels(self, labels: Path | None = None) -> ObjdiscoError:
        hint = advice(self.root, self.name, labels)
        if labels:
            return ObjdiscoError(f"data.annotations: '{labels}' has no {self.title} labels. {hint or ''}".strip())
        hint = hint or "Try data=folder, or name the labels with data.annotations=PATH."
        return ObjdiscoError(f"data.root: no image in '{self.root}' has a {self.title} label file. {hint}")

    def _among(
        self, samples: Sequence[Sample], splits: dict[str, list[Sample]], findings: Findings
    ) -> tuple[Samples, Samples]:
        findings.notes += note_on_unlabelled(samples)
        return self.choose({name: part.copy for name, part in splits.items()}, lambda: samples, findings.notes)


def located(path: Path, root: Path, key: str = "data.annotations") -> Path:
    """A path from the current folder, or else from `root`."""
    for place in (path, root / path):
        if place.exists():
            return place.absolute()
    raise ObjdiscoError(f"{key}: '{path}' does not exist.")


def split_name(path: Path) -> str:
    """The name of the split that one label file stands for."""
    if path.stem in ("_annotations.coco", "labels"):
        return path.parent.name
    return path.stem.removeprefix("instances_").removeprefix("person_keypoints_")


def note_on_unlabelled(samples: Iterable[Sample]) -> list[str]:
    names = dict.fromkeys(sample.file_name for sample in samples if sample.truth.objects is None)
    return note_of(names, "Images with no labels, which are not scored")


def as_partial(sample: Sample) -> Sample:
    return (
        sample
        if sample.truth.objects is None
        else replace(sample, truth=replace(sample.truth, partial=True, mask=None))
    )


def _with_class_masks(train: Samples, test: Samples) -> tuple[Samples, Samples]:
    """Where objects have masks, an image in which all of them do has a class for each pixel."""
    if not any(item.mask for sample in train + test for item in sample.truth.objects or ()):
        return train, test

    def painted(sample: Sample) -> Sample:
        truth, objects = sample.truth, sample.truth.objects
        masks = [item.mask for item in objects or () if item.mask]
        if objects is None or truth.partial or truth.mask or len(masks) < len(objects):
            return sample
        if masks:
            height, width = masks[0]["size"]
        elif isinstance(sample.source, np.ndarray) or (frame := Frame.of(sample.source)) is None:
            return sample
        else:
            height, width = frame.upright_shape
        return replace(sample, truth=replace(truth, mask=ObjectsMask((height, width), objects)))

    fitted = tuple(map(painted, train))
    return fitted, fitted if test is train else tuple(map(painted, test))
