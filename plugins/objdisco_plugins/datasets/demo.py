"""Synthetic scenes, composed from the photographs that scikit-image ships."""

import importlib.resources
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from PIL import Image

from objdisco import Array, Dataset, DatasetReader, ObjdiscoError, PositiveInt, digest, load_image, mark, resize_smooth
from objdisco_plugins.datasets.folder import Folder

HEIGHT, WIDTH = 240, 320
# Each object's photograph, and its left, top, right and bottom there.
_OBJECTS = {
    "astronaut": ("astronaut.png", (150, 20, 300, 200)),
    "cat": ("chelsea.png", (110, 50, 380, 295)),
    "cup": ("coffee.png", (150, 10, 430, 310)),
}
_BACKGROUNDS = ("brick.png", "grass.png", "gravel.png", "hubble_deep_field.jpg", "ihc.png", "moon.png", "rocket.jpg")
_SHARE_EMPTY = 3  # one scene in this many


@dataclass(kw_only=True)
class Demo(DatasetReader):
    """Synthetic scenes that need no download: objects on varied backgrounds, and a third with none.

    They are written below `folder`, by default a temporary one.
    """

    name = "demo"
    default_pipeline = "layout"

    n_images: PositiveInt = 120
    objects: tuple[Literal["astronaut", "cat", "cup"], ...] = ("astronaut",)
    test_fraction: float = 0.5
    folder: Path | None = None

    def read(self) -> Dataset:
        if not self.objects:
            raise ObjdiscoError(f"data.objects needs at least one of: {', '.join(_OBJECTS)}.")
        parent = self.folder or Path(tempfile.mkdtemp(prefix="objdisco-demo-"))
        self.root = parent.absolute() / digest(Path(__file__).read_bytes(), self.n_images, self.objects)[:8]
        if not self.root.is_dir():
            mark(parent, "demo")
            staging = Path(tempfile.mkdtemp(prefix=".", dir=parent))
            try:
                write_scenes(staging, self.n_images, self.objects, self.background)
                staging.rename(self.root)
            except OSError:
                if not self.root.is_dir():  # otherwise another run has just made the same scenes
                    raise
            finally:
                shutil.rmtree(staging, ignore_errors=True)
        dataset = Folder(root=self.root, test_fraction=self.test_fraction, split_seed=self.split_seed).read()
        note = "This demo is synthetic: parts of scikit-image's photographs are pasted on backgrounds."
        return replace(dataset, notes=(note,))


def write_scenes(root: Path, n_images: int, kinds: tuple[str, ...], empty_label: str = "background") -> None:
    """Write JPEG scenes into a sub-folder per label, with their `boxes.csv`."""
    rng = np.random.default_rng(0)
    backgrounds = [_photograph(name) for name in _BACKGROUNDS]
    cut_outs = {}
    for kind in kinds:
        name, (left, top, right, bottom) = _OBJECTS[kind]
        cut_outs[kind] = _photograph(name)[top:bottom, left:right]
    rows = ["filename,class,xmin,ymin,xmax,ymax"]
    for index in range(n_images):
        scene = _random_crop(backgrounds[rng.integers(len(backgrounds))], rng)
        label = kinds[index // _SHARE_EMPTY % len(kinds)] if index % _SHARE_EMPTY else empty_label
        name = f"{label}/{index:05}.jpg"
        if index % _SHARE_EMPTY:
            rows.append(",".join([name, label, *map(str, _paste(scene, cut_outs[label], rng))]))
        (root / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(scene).save(root / name, quality=90)
    (root / "boxes.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")


def _photograph(name: str) -> Array:
    # Read as files: `skimage.data` is slow to import, and downloads some of its images.
    return load_image(Path(str(importlib.resources.files("skimage") / "data" / name))).pixels


def _random_crop(photograph: Array, rng: np.random.Generator) -> Array:
    scale = rng.uniform(0.5, 1) * min(photograph.shape[0] / HEIGHT, photograph.shape[1] / WIDTH)
    height, width = int(HEIGHT * scale), int(WIDTH * scale)
    top, left = rng.integers(photograph.shape[0] - height + 1), rng.integers(photograph.shape[1] - width + 1)
    crop = resize_smooth(photograph[top : top + height, left : left + width], (HEIGHT, WIDTH))
    return np.ascontiguousarray(crop[:, :: rng.choice([-1, 1])])


def _paste(scene: Array, cut_out: Array, rng: np.random.Generator) -> tuple[int, int, int, int]:
    """Blend the object in at a random size, tilt, brightness and place, and return its box."""
    height = round(rng.uniform(0.45, 0.75) * HEIGHT)
    width = round(height * cut_out.shape[1] / cut_out.shape[0])
    tilt = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(-10, 10), 1)
    patch = cv2.warpAffine(
        resize_smooth(cut_out, (height, width)), tilt, (width, height), borderMode=cv2.BORDER_REFLECT
    )
    y, x = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij", sparse=True)
    alpha = (8 * (1 - (abs(x) ** 3 + abs(y) ** 3) ** (1 / 3))).clip(0, 1)[..., None]
    top, left = int(rng.integers(HEIGHT - height + 1)), int(rng.integers(WIDTH - width + 1))
    area = scene[top : top + height, left : left + width]
    area[:] = (alpha * patch * rng.uniform(0.75, 1.1) + (1 - alpha) * area).clip(0, 255)
    return left, top, left + width, top + height
