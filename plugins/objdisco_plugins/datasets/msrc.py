"""MSRC v2: images with colour-coded class masks."""

import functools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from objdisco import (
    VOID,
    Array,
    ClassMask,
    Dataset,
    ObjdiscoError,
    Sample,
    Truth,
    UnreadableImageError,
    existing_folder,
    find_images,
    load_image,
    note_of,
    seeded_rng,
)
from objdisco_plugins.datasets.image_index import ImageIndex, stem_of
from objdisco_plugins.datasets.split_reader import Split, SplitReader, listed_images

# Horse and mountain are too rare to score, so they are void, as is usual.
COLOURS = {
    "building": (128, 0, 0),
    "grass": (0, 128, 0),
    "tree": (128, 128, 0),
    "cow": (0, 0, 128),
    "sheep": (0, 128, 128),
    "sky": (128, 128, 128),
    "aeroplane": (192, 0, 0),
    "water": (64, 128, 0),
    "face": (192, 128, 0),
    "car": (64, 0, 128),
    "bicycle": (192, 0, 128),
    "flower": (64, 128, 128),
    "sign": (192, 128, 128),
    "bird": (0, 64, 0),
    "book": (128, 64, 0),
    "chair": (0, 192, 0),
    "road": (128, 64, 128),
    "cat": (0, 192, 128),
    "dog": (128, 192, 128),
    "body": (64, 64, 0),
    "boat": (192, 64, 0),
}
STUFF = ("building", "grass", "tree", "sky", "water", "road")
_SHARES = {"train": (0.0, 0.45), "val": (0.45, 0.55), "test": (0.55, 1.0)}  # those of TextonBoost


@dataclass(frozen=True)
class MsrcMask(ClassMask):
    path: Path

    def read(self) -> tuple[Array, tuple[str, ...]]:
        try:
            pixels = load_image(self.path, max_side=None).pixels
        except UnreadableImageError as error:
            raise ObjdiscoError(f"The mask {self.path} is unusable: {error}.") from None
        # Every channel of a class colour is a multiple of 64, so two bits of each name it.
        table = np.full(64, VOID, np.int16)
        table[_code(*np.array(list(COLOURS.values())).T)] = np.arange(len(COLOURS))
        red, green, blue = np.moveaxis(pixels, 2, 0)
        return np.where((red | green | blue) & 63, VOID, table.take(_code(red, green, blue))), tuple(COLOURS)


def _code(red: Array, green: Array, blue: Array) -> Array:
    return np.asarray(red >> 6 << 4 | green >> 6 << 2 | blue >> 6)


@dataclass(kw_only=True)
class Msrc(SplitReader):
    """MSRC v2. `root` holds `Images` and `GroundTruth`; without lists in `Splits`, `split_seed` makes a split."""

    name = "msrc"

    test: str = "test"

    def read(self) -> Dataset:
        root = existing_folder(self.root)
        if not (root / "Images").is_dir() or not (root / "GroundTruth").is_dir():
            raise ObjdiscoError(f"data.root: '{self.root}' must hold the folders Images and GroundTruth.")
        images = ImageIndex(root / "Images")
        masks = {
            stem_of(name).removesuffix("_GT"): MsrcMask(root / "GroundTruth" / name)
            for name in find_images(root / "GroundTruth")
        }
        notes = note_of((name for name in images.names if stem_of(name) not in masks), "Images with no mask")

        def samples(names: Iterable[str]) -> list[Sample]:
            return [
                Sample(f"Images/{name}", images.sources[name], Truth(mask=masks.get(stem_of(name)))) for name in names
            ]

        def listed(path: Path) -> list[Sample]:
            # Published lists name the BMP files, also for copies that were saved in another format.
            return samples(listed_images(path, lambda entry: images.with_stem(stem_of(entry))))

        splits: dict[str, Split] = {
            path.stem.lower().removeprefix("msrc").removesuffix("list"): functools.partial(listed, path)
            for path in sorted(root.glob("Splits/[!.]*.txt"))
        }
        if not splits:
            splits = {split: functools.partial(samples, self._generated(split, images.names)) for split in _SHARES}
            notes.append("There are no split lists, so the split is made from data.split_seed.")
        train, test = self.choose(splits, lambda: samples(images.names), notes)
        return Dataset(train, test, tuple(COLOURS), STUFF, tuple(notes))

    def _generated(self, split: str, names: list[str]) -> list[str]:
        """Each of the 20 scene types, which is the number that starts a name, is split in the same shares."""
        scenes = defaultdict(list)
        for name in names:
            scenes[name.partition("_")[0]].append(name)
        chosen = []
        for scene, members in scenes.items():
            start, stop = (round(share * len(members)) for share in _SHARES[split])
            chosen += seeded_rng(self.split_seed, scene).permutation(members)[start:stop].tolist()
        return sorted(chosen)
