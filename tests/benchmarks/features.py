"""The CPU seconds of each feature, through the command line and from Python, on collections made from COCO photos.

OBJDISCO_DATA names the folder of data sets. No default was tuned on these photos.
"""

import argparse
import csv
import itertools
import os
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from measuring import isolated, objdisco

from objdisco import BACKGROUND, ClassMask, Pipeline, load_image, preset, read_header
from objdisco.registry import Registry
from objdisco_plugins.datasets.coco import Coco
from objdisco_plugins.datasets.folder import Folder

LONG_SIDES = {"small": 500, "phone": 4032}


def write_collection(data, folder, size, n_images):
    """The photos over and over, each time with other noise, and their boxes. A quarter pose as background."""
    rng, rows = np.random.default_rng(0), [("filename", "class", "xmin", "ymin", "xmax", "ymax")]
    for index, sample in zip(range(n_images), itertools.cycle(Coco(root=data / "coco_sample").load().train)):
        pixels = load_image(sample.source).pixels[..., ::-1]
        scale = LONG_SIDES[size] / max(pixels.shape)
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale)
        objects = sample.truth.objects if index % 4 else ()
        name = f"{objects[0].name if objects else 'background'}/{index}.jpg"
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / name), cv2.add(pixels, rng.integers(8, size=pixels.shape, dtype=np.uint8)))
        rows += [(name, item.name, *(int(x * scale) for x in item.box)) for item in objects]
    with (folder / "boxes.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def command_line(pipeline, images, work):
    def seconds(*arguments):
        return objdisco(*arguments, cwd=work).cpu

    job, bare = (images, f"pipeline={pipeline}", "n_jobs=1"), ("observers=[]", "figures=false")
    yield "`objdisco --help`", seconds("--help")
    yield "`objdisco plugins`", seconds("plugins")
    yield "`objdisco FOLDER`, cold", seconds(*job, "out=first")
    yield "again, from the cache", seconds(*job)
    yield "again, with no observer or figure", seconds(*job, *bare)
    yield "again, with only the report", seconds(*job, "observers=[report]", "figures=false")
    yield "`objdisco predict`, cold", seconds("predict", "first/model", images, "n_jobs=1", "cache_dir=empty")
    for name in Registry().names("exporter"):
        yield f"`objdisco export`, {name}", seconds("export", "first", f"exporters=[{name}]", "min_score=0")
    yield "`objdisco evaluate`", seconds("evaluate", "first", "data=folder", f"data.root={images}")
    if pipeline in ("layout", "soup"):  # other pipelines have no words for these models
        yield "sweep of two more models", seconds("-m", *job, "model=plsa,ctm")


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


def from_python(name, images, work):
    times = []

    def timed(title, function, *arguments, **settings):
        start = time.process_time()
        result = function(*arguments, **settings)
        times.append((title, time.process_time() - start))
        return result

    def evaluate(evaluator):
        for result in results:
            evaluator.update(result)
        evaluator.finish()

    dataset = Folder(root=images, test_fraction=0.5).load()
    dataset = replace(dataset, test=tuple(map(with_masks, dataset.test)))
    fitted = timed("`fit`, on one half", preset(name, n_jobs=1).fit, dataset)
    timed("`save`", fitted.save, work / "saved")
    pipeline = timed("`load`", Pipeline.load, work / "saved", n_jobs=1)
    results = timed("`predict`, the other half", pipeline.predict, dataset.test)
    registry = Registry()
    for evaluator in (registry.get("evaluator", name)() for name in registry.names("evaluator")):
        if evaluator.start(dataset, pipeline) is None:
            timed(f"evaluator `{evaluator.name}`", evaluate, evaluator)
    return times


if __name__ == "__main__":
    from features import from_python  # a new process can unpickle it only under this name

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pipeline", default="layout")
    parser.add_argument("--collections", nargs="+", default=["10 small", "2000 small", "10 phone", "100 phone"])
    options, table = parser.parse_args(), {}
    for collection in options.collections:
        count, size = collection.split()
        with tempfile.TemporaryDirectory() as folder:
            work = Path(folder)
            write_collection(Path(os.environ["OBJDISCO_DATA"]), work / "images", size, int(count))
            job = options.pipeline, work / "images", work
            for title, seconds in [*command_line(*job), *isolated(from_python, *job)[0]]:
                table.setdefault(title, {})[collection] = f"{seconds:.2f}"
    print("| Feature", *options.collections, sep=" | ", end=" |\n" + "|---" * (len(options.collections) + 1) + "|\n")
    for title, cells in table.items():
        print(f"| {title}", *(cells.get(name, "") for name in options.collections), sep=" | ", end=" |\n")
