"""COCO's folders, and those that labelling tools write."""

import filecmp
import functools
import posixpath
from dataclasses import dataclass
from pathlib import Path

from objdisco import ObjdiscoError, Sample, note_of
from objdisco_plugins.datasets.box_reader import BoxReader, Findings, Samples, located, note_on_unlabelled, split_name
from objdisco_plugins.datasets.coco_file import CocoFile
from objdisco_plugins.datasets.image_index import ImageIndex, split_of
from objdisco_plugins.datasets.matching import match_in_place
from objdisco_plugins.datasets.recognising import NOT_LABELS, advice, format_of
from objdisco_plugins.datasets.record import Record
from objdisco_plugins.datasets.split_reader import Split

_PLACES = (
    "[Aa]nnotations/instances*.json",
    "*/_annotations.coco.json",
    "[Aa]nnotations/[!.]*.json",
    "[!.]*.json",
    "[!.]*/labels.json",
    "[!.]*/[!.]*.json",
)


@dataclass(kw_only=True)
class Coco(BoxReader):
    """COCO. Each instances file in or under `root` is a split, and `train` or `test` may also name a file.

    With `unlisted_images`, the images in the training split's own folder that its file lacks are fitted, unlabelled.
    """

    name = "coco"
    title = "COCO"
    suffix = ".json"

    unlisted_images: bool = True

    def records(self, labels: Path, findings: Findings) -> list[Record]:
        if labels.is_file() and format_of(labels) not in (None, self.name):
            return []
        files = {split_name(labels): labels} if labels.is_file() else _files(labels, findings.notes)
        records = []
        for split, path in files.items():
            file = CocoFile(path)
            findings.classes |= dict.fromkeys(file.categories.values())
            findings.coco_categories = file.categories
            records += file.records(_folders(split))
        return records

    def in_place(self, root: Path, findings: Findings) -> tuple[Samples, Samples]:
        images, files = ImageIndex(root, self.every_seconds), _files(root, findings.notes)
        roles = {}
        for role, wanted in (("train", self.train), ("val", self.test)):
            for part in wanted.split("+"):
                if part.lower().endswith(".json"):
                    files[part] = located(Path(part), root, "data.train" if role == "train" else "data.test")
                    roles[part] = role
        if not files:
            hint = advice(self.root, self.name) or "Name it with data.annotations=FILE."
            raise ObjdiscoError(f"data.root: '{self.root}' has no COCO file. {hint}")

        @functools.cache
        def read(name: str) -> tuple[CocoFile, list[Sample]]:
            file, split = CocoFile(files[name]), split_name(files[name])
            findings.classes |= dict.fromkeys(file.categories.values())
            records = file.records(_folders(split), split)
            if name in roles and not split_of(f"{split}/"):  # its name does not say which folder it is about
                records = file.records((*_folders(roles[name])[:4], *_folders(split)))
            return file, match_in_place(records, images, str(files[name]), findings.notes)

        def split(name: str) -> list[Sample]:
            findings.coco_categories = read(name)[0].categories  # the test split is read last
            return read(name)[1]

        def everything() -> list[Sample]:
            labelled = {sample.file_name: sample for name in files for sample in split(name)}
            samples = [labelled.get(name) or Sample(name, source) for name, source in images.sources.items()]
            findings.notes += note_on_unlabelled(samples)
            return samples

        splits: dict[str, Split] = {name: functools.partial(split, name) for name in files}
        train, test = self.choose(splits, everything, findings.notes)
        findings.notes += images.notes
        if self.unlisted_images:
            train += _unlisted(train, test, images, findings.notes)
        return train, test


def _files(root: Path, notes: list[str]) -> dict[str, Path]:
    """The files of the first place that has any. A damaged one counts, so that it is reported, if it is alone."""
    twins = [root / "annotations.json", root / "annotations/instances_default.json"]  # as our export writes them
    if (
        all(map(Path.is_file, twins))
        and format_of(twins[0]) == "coco"
        and not filecmp.cmp(twins[0], twins[1], shallow=False)
    ):
        older, newer = sorted(twins, key=lambda path: path.stat().st_mtime)
        if newer.stat().st_mtime == older.stat().st_mtime:
            raise ObjdiscoError(f"{older} and {newer} differ. Choose with data.annotations=FILE.")
        notes.append(f"{newer.name} is read, since it was changed after {older.name}.")
        return {"default": newer}
    for pattern in _PLACES:
        formats = {path: format_of(path) for path in sorted(root.glob(pattern)) if path.name not in NOT_LABELS}
        found = [path for path, kind in formats.items() if kind == "coco" or (kind is None and pattern in _PLACES[:2])]
        if not found and len(formats) == 1 and pattern in _PLACES[2:5] and not advice(root):
            found = list(formats)
        if found:
            names = [split_name(path) for path in found]
            return {
                path.parent.name if names.count(name) > 1 else name: path
                for name, path in zip(names, found, strict=True)
            }
    return {}


def _folders(split: str) -> tuple[str, ...]:
    return (split, f"images/{split}", f"{split}/images", f"{split}/data", ".", "images", "data")


def _unlisted(train: Samples, test: Samples, images: ImageIndex, notes: list[str]) -> Samples:
    """A folder that several splits share may hold a test split's images, so it must be called `train`."""
    folders = {posixpath.dirname(sample.file_name) for sample in train if split_of(sample.file_name) == "train"}
    used = {sample.file_name for sample in train + test}
    names = [name for name in images.names if posixpath.dirname(name) in folders and name not in used]
    notes += note_of(names, "Training images with no record, which are fitted without labels (data.unlisted_images)")
    return tuple(Sample(name, images.sources[name]) for name in names)
