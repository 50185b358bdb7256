"""Folders of photos made from labelled data, for the figures of docs/deep.md."""

import csv
import shutil

import cv2
import numpy as np
from PIL import Image

from objdisco import load_image
from objdisco_plugins.datasets.msrc import COLOURS, STUFF

CLASSES = tuple(COLOURS)
COMMON, RARE = ("cow", "sheep"), "bird"
HORSE = (128, 0, 128)


def kind_of(sample):
    """The one kind of object in a VOC or MSRC photo; "" if it has none, and None if it has several."""
    if sample.truth.objects is not None:
        kinds = {item.name for item in sample.truth.objects}
    else:
        labels = sample.truth.class_map(CLASSES)
        shares = np.bincount(labels[labels >= 0], minlength=len(CLASSES)) / labels.size
        names = {name for name, share in zip(CLASSES, shares, strict=True) if share > 0.005} - set(STUFF)
        kinds = {"person" if name in ("face", "body") else name for name in names}
    return None if len(kinds) > 1 else "".join(kinds)


def by_kind(samples):
    groups = {}
    for sample in samples:
        groups.setdefault(kind_of(sample), []).append(sample)
    return groups


def write_grouped(groups, kinds, folder):
    for kind in kinds:
        (folder / kind).mkdir(parents=True)
        for sample in groups[kind]:
            shutil.copy(sample.source, folder / kind)
    return folder


def write_mostly_empty(msrc, folder, fixed_cameras, seed=0):
    """Bursts of 2 to 6 near-duplicates: 60 empty, 12 of cows or sheep, and 3 of birds.

    With `fixed_cameras`, animals are pasted into eight empty scenes. Otherwise the bursts are of whole photos.
    """
    rng = np.random.default_rng(seed)
    groups = by_kind(msrc)
    scenes = [sample for sample in groups[""] if _is_outdoor_scenery(sample)]
    scenes = [scenes[index] for index in rng.permutation(len(scenes))[: 8 if fixed_cameras else None]]
    bursts = [("background", None)] * 60
    for kind, count in (*((kind, 6) for kind in COMMON), (RARE, 3)):
        single = [sample for sample in groups[kind] if _only_object(sample, kind) is not None]
        bursts += [(kind, single[index]) for index in rng.permutation(len(single))[:count]]

    rows = [("filename", "class", "xmin", "ymin", "xmax", "ymax")]
    for number, (kind, sample) in enumerate(bursts):
        (folder / kind).mkdir(parents=True, exist_ok=True)
        pixels = load_image((scenes[number % len(scenes)] if fixed_cameras or not sample else sample).source).pixels
        mask = np.zeros(pixels.shape[:2], bool) if sample is None else _only_object(sample, kind)
        light = rng.uniform(0.6, 1.15) * rng.uniform(0.92, 1.08, 3)
        place, size = rng.uniform(0.15, 0.85, 2), rng.uniform(0.25, 0.55)
        for shot in range(rng.integers(2, 7)):
            frame, inside = pixels, mask
            if fixed_cameras and sample is not None:
                frame, inside = _pasted(pixels, load_image(sample.source).pixels, mask, place + 0.02 * shot, size)
            frame, inside = _shaken(frame, inside, rng, 0.01 if fixed_cameras else 0.06)
            name = f"{kind}/{number}_{shot}.jpg"
            noisy = frame * light + rng.normal(0, 3, frame.shape)
            Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(folder / name, quality=90)
            if inside.any():
                x, y, width, height = cv2.boundingRect(inside.astype(np.uint8))
                rows.append((name, kind, x, y, x + width, y + height))
    with (folder / "boxes.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder


def _is_outdoor_scenery(sample):
    labels = sample.truth.class_map(CLASSES)
    has_horse = (load_image(sample.truth.mask.path).pixels == HORSE).all(axis=2).any()  # the reader calls it void
    return (labels == CLASSES.index("building")).mean() < 0.1 and (labels >= 0).mean() > 0.6 and not has_horse


def _only_object(sample, kind):
    mask = sample.truth.class_map(CLASSES) == CLASSES.index(kind)
    return mask if cv2.connectedComponents(mask.astype(np.uint8))[0] == 2 and 0.04 < mask.mean() < 0.45 else None


def _pasted(scene, photo, mask, place, size):
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    frame = np.array(scene.shape[1::-1])
    scale = size * (frame / (width, height)).min()
    shift = place * (frame - scale * np.array([width, height])) - scale * np.array([x, y])
    matrix = np.column_stack([scale * np.eye(2), shift])
    moved, alpha = (cv2.warpAffine(layer, matrix, frame.tolist()) for layer in (photo, mask.astype(np.float32)))
    return moved * alpha[..., None] + scene * (1 - alpha[..., None]), alpha > 0.5


def _shaken(pixels, mask, rng, reach):
    top, left, bottom, right = (rng.uniform(0, reach, 4) * (mask.shape * 2)).round().astype(int)
    window = slice(top, mask.shape[0] - bottom), slice(left, mask.shape[1] - right)
    return pixels[window], mask[window]
