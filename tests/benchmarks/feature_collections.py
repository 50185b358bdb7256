"""The collections that the features are timed on, made from COCO photos. No default was tuned on these photos."""

import csv
import itertools
import json
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from objdisco import BACKGROUND, ClassMask, load_image, read_header
from objdisco_plugins.datasets.coco import Coco
from videos import save_video

LONG_SIDES = {"small": 500, "phone": 4032}
VIDEO_SIZES = {"360p": (640, 360), "1080p": (1920, 1080)}
FRAME_RATE = 25
N_NEW, N_TAUGHT = 2, 2


def photos(data):
    return itertools.cycle(Coco(root=data / "coco_sample").load().train)


def write_photos(samples, folder, size, n_images):
    """Each has noise of its own, so no two share a cache entry. A quarter pose as background. Returns the boxes."""
    rng, rows = np.random.default_rng(0), []
    for index, sample in zip(range(n_images), samples, strict=False):
        pixels = load_image(sample.source).pixels[..., ::-1]
        scale = LONG_SIDES[size] / max(pixels.shape)
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale)
        objects = sample.truth.objects if index % 4 != 3 else ()
        name = f"{objects[0].name if objects else 'background'}/{index}.jpg"
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / name), cv2.add(pixels, rng.integers(8, size=pixels.shape, dtype=np.uint8)))
        rows += [(name, item.name, *(int(x * scale) for x in item.box)) for item in objects]
    with (folder / "boxes.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("filename", "class", "xmin", "ymin", "xmax", "ymax"), *rows])
    return rows


def write_collection(data, work, size, n_images):
    """The folders `images` and `new`, and `taught.json` with the boxes of the first few images."""
    samples = photos(data)
    rows = write_photos(samples, work / "images", size, n_images)
    write_photos(samples, work / "new", size, N_NEW)
    names = list(dict.fromkeys(row[0] for row in rows))[:N_TAUGHT]
    rows = [row for row in rows if row[0] in names]
    classes = sorted({row[1] for row in rows})
    coco = {
        "images": [{"id": index, "file_name": name} for index, name in enumerate(names)],
        "categories": [{"id": index, "name": name} for index, name in enumerate(classes)],
        "annotations": [
            {"image_id": names.index(name), "category_id": classes.index(kind), "bbox": [x0, y0, x1 - x0, y1 - y0]}
            for name, kind, x0, y0, x1, y1 in rows
        ],
    }
    (work / "taught.json").write_text(json.dumps(coco))


def write_clip(data, path, size, seconds):
    """H.264, in which a new photo slides by in each second."""

    def frames():
        for sample in itertools.islice(photos(data), seconds):
            pixels = cv2.resize(load_image(sample.source).pixels, VIDEO_SIZES[size])
            yield from (np.roll(pixels, 4 * step, axis=1) for step in range(FRAME_RATE))

    return save_video(path, frames(), FRAME_RATE, prepare=lambda stream: stream.options.update(preset="ultrafast"))


@dataclass(frozen=True)
class PaintedBoxes(ClassMask):
    """A stand-in for true masks, so that their evaluators have work."""

    source: Path
    objects: tuple

    def read(self):
        header = read_header(self.source)
        labels = np.full((header.height, header.width), BACKGROUND, np.int16)
        for index, item in enumerate(self.objects):
            x0, y0, x1, y1 = map(int, item.box)
            labels[y0:y1, x0:x1] = index
        return labels, tuple(item.name for item in self.objects)


def with_masks(sample):
    return replace(sample, truth=replace(sample.truth, mask=PaintedBoxes(sample.source, sample.truth.objects or ())))
