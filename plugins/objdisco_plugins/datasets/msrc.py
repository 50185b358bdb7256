"""MSRC v2: images with colour-coded class masks."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from objdisco import (
    VOID,
    Array,
    ClassMask,
    Dataset,
    DatasetReader,
    ObjdiscoError,
    Sample,
    Truth,
    UnreadableImageError,
    existing_folder,
    find_images,
    load_image,
    seeded_rng,
    unknown,
)
from objdisco_plugins.datasets.split_lists import read_split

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
class Msrc(DatasetReader):
    """MSRC v2. `root` holds `Images` and `GroundTruth`; without lists in `Splits`, `split_seed` makes a split."""

    name = "msrc"

    root: Path
    train: str = "train"
    test: str = "test"

    def read(self) -> Dataset:
        root = existing_folder(self.root)
        if not (root / "Images").is_dir() or not (root / "GroundTruth").is_dir():
            raise ObjdiscoError(f"data.root: '{self.root}' must hold the folders Images and GroundTruth.")
        images = {name.rpartition(".")[0]: f"Images/{name}" for name in find_images(root / "Images")}
        masks = {
            name.rpartition(".")[0].removesuffix("_GT"): MsrcMask(root / "GroundTruth" / name)
            for name in find_images(root / "GroundTruth")
        }
        lists = {
            path.stem.lower().removeprefix("msrc").removesuffix("list"): path for path in root.glob("Splits/*.txt")
        }

        def samples(key: str, split: str) -> tuple[Sample, ...]:
            stems = read_split(key, split, lists, images) if lists else self._generated(key, split, list(images))
            return tuple(Sample(images[stem], root / images[stem], Truth(mask=masks.get(stem))) for stem in stems)

        notes = () if lists else ("There are no split lists, so the split is made from data.split_seed.",)
        return Dataset(samples("data.train", self.train), samples("data.test", self.test), tuple(COLOURS), STUFF, notes)

    def _generated(self, key: str, split: str, stems: list[str]) -> list[str]:
        """Each of the 20 scene types, which is the number that starts a name, is split in the same shares."""
        shares = _SHARES | {"all": (0.0, 1.0)}
        scenes = defaultdict(list)
        for stem in stems:
            scenes[stem.partition("_")[0]].append(stem)
        chosen = set()
        for part in split.split("+"):
            if part not in shares:
                raise unknown(f"split for {key}:", part, shares)
            for scene, members in scenes.items():
                start, stop = (round(share * len(members)) for share in shares[part])
                chosen.update(seeded_rng(self.split_seed, scene).permutation(members)[start:stop].tolist())
        return sorted(chosen)
