"""The labelled scenes on which the prior of `objects` is fitted. No image of a reporting split is among them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from deep_collections import kind_of

from objdisco import load_image, read_header, resize_smooth
from objdisco_plugins.datasets.coco import Coco
from objdisco_plugins.datasets.msrc import Msrc
from objdisco_plugins.datasets.voc import Voc
from objdisco_plugins.objects.tiles import WHOLE, in_image, in_window
from objdisco_plugins.objects.view import cut_out

FOLD_OF = {"blood": 0, "aquarium": 1, "chess": 2, "satellite": 3, "whiteflies": 2}
"""A field collection lies in one fold, so that the prior fitted without that fold has never seen its trade."""
N_FOLDS = 4
_QUARTERS = [(x, y, x + 0.5, y + 0.5) for y in (0, 0.5) for x in (0, 0.5)]


@dataclass(eq=False)
class Scene:
    """A window of one file, or four files side by side. `boxes` are in shares of the scene."""

    key: str
    group: str
    fold: int
    files: list[Path]
    boxes: np.ndarray
    window: tuple = WHOLE

    def pixels(self):
        if len(self.files) == 1:
            return cut_out(load_image(self.files[0], None).pixels, self.window)
        quarters = [resize_smooth(load_image(file).pixels, (300, 400)) for file in self.files]
        return np.vstack([np.hstack(quarters[:2]), np.hstack(quarters[2:])])

    def part(self, window, group):
        """Objects of which less than half shows count as background."""
        boxes = in_window(self.boxes, window)
        visible = _areas(boxes.clip(0, 1)) > 0.5 * _areas(boxes)
        key = f"{self.key}_{window[0]:.2f}_{window[1]:.2f}"
        return Scene(key, group, self.fold, self.files, boxes[visible].clip(0, 1), window)


def training_scenes(data):
    rng, scenes = np.random.default_rng(0), []
    for name in "blood", "aquarium", "chess", "satellite":
        own = _scenes(name, Coco(root=data / "field" / name).load().train)
        scenes += own
        for scene in own[:12]:
            x, y = rng.uniform(0, 0.55, 2).tolist()
            scenes.append(scene.part((x, y, x + 0.45, y + 0.45), "close"))
        for first in range(0, 20 if name != "satellite" else 0, 4):
            four = own[first : first + 4]
            boxes = np.vstack([in_image(scene.boxes, window) for scene, window in zip(four, _QUARTERS, strict=True)])
            scenes.append(Scene(f"{name}_far_{first}", "far", FOLD_OF[name], [item.files[0] for item in four], boxes))
    for scene in _scenes("whiteflies", Coco(root=data / "field/whiteflies").load().train):
        scenes += [scene.part((x, y, x + 0.25, y + 0.25), "whiteflies") for x in (0, 0.5) for y in (0, 0.25, 0.5, 0.75)]
    scenes += _scenes("everyday", Coco(root=data / "field/everyday").load().train)
    scenes += _scenes("coco", Coco(root=data / "coco_sample").load().test)
    reported = {sample.file_name for sample in Voc(root=data / "voc2007", train="corloc", test="corloc").load().test}
    voc = [
        sample
        for sample in Voc(root=data / "voc2007", train="train", test="val").load().train
        if sample.file_name not in reported
    ]
    scenes += _scenes("voc", [voc[index] for index in np.random.default_rng(0).permutation(len(voc))[:360]])
    return scenes + _scenes(
        "empty", [sample for sample in Msrc(root=data / "msrc2").load().train if kind_of(sample) == ""][:28]
    )


def _scenes(group, samples):
    scenes = []
    for index, sample in enumerate(samples):
        header = read_header(sample.source)
        boxes = np.reshape([item.box for item in sample.truth.objects or () if not item.crowd], (-1, 4))
        key, fold = f"{group}_{sample.source.stem}", FOLD_OF.get(group, index % N_FOLDS)
        scenes.append(Scene(key, group, fold, [sample.source], boxes / ((header.width, header.height) * 2)))
    return scenes


def _areas(boxes):
    return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
