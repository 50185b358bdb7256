"""The accuracy of `pipeline=objects`: python tests/benchmarks/objects_accuracy.py DATA WORK [TASK ...]

The tasks are discovery, taught, small, photos, folders and choosing. They take over an hour of one core.
`--priors` names the folder that objects_prior.py wrote: each field collection is then judged by the prior
that has not seen it. `--split train` scores on training images alone, and is what settings are chosen on.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from deep_collections import by_kind, write_grouped
from objects_scenes import FOLD_OF

import objdisco
from objdisco import Dataset, Sample, Truth
from objdisco.registry import Registry
from objdisco_plugins.datasets.coco import Coco
from objdisco_plugins.datasets.folder import Folder
from objdisco_plugins.datasets.msrc import Msrc
from objdisco_plugins.datasets.voc import Voc
from objdisco_plugins.evaluators.box_scores import (
    BoxScores,
    ImageBoxes,
    TruthBoxes,
    mean_average_precision,
    scores_by_class,
)
from objdisco_plugins.objects.detector import SamSoup
from objdisco_plugins.objects.teaching import Classroom

FIELD = ("blood", "aquarium", "chess", "satellite")
FOLDERS = (
    ("cat", "dog", "car", "bicycle", "bird"),
    ("aeroplane", "bus", "cow", "flower", "chair", "sign"),
    ("boat", "horse", "motorbike", "cat", "sheep", "book", "train"),
    ("bird", "car", "cow", "dog", "aeroplane", "bicycle", "flower", "person"),
    ("bicycle", "bus", "car", "cat", "cow", "dog", "horse", "motorbike", "sheep"),
    ("aeroplane", "bird", "boat", "book", "car", "cat", "chair", "cow", "sign", "train"),
)


class Bench:
    def __init__(self, options):
        self.options = options

    def field(self, name):
        """The images that may be labelled, and those that are scored."""
        dataset = Coco(root=self.options.data / "field" / name).load()
        if self.options.split == "val":
            return dataset
        half = len(dataset.train) // 2
        return replace(dataset, train=dataset.train[:half], test=dataset.train[half:])

    def fitted(self, dataset, name=None, supervised=False):
        prior = self.options.priors and name in FOLD_OF and self.options.priors / f"without_{FOLD_OF[name]}.safetensors"
        detector = SamSoup(prior=prior or None)
        return objdisco.preset(
            "objects",
            supervised=supervised,
            detector=detector,
            n_jobs=self.options.jobs,
            cache_dir=self.options.work / "cache",
        ).fit(dataset)

    def scores(self, dataset, evaluators, name=None, supervised=False):
        pipeline = self.fitted(dataset, name, supervised)
        evaluators = [Registry().get("evaluator", evaluator)() for evaluator in evaluators]
        evaluators = [evaluator for evaluator in evaluators if evaluator.start(dataset, pipeline) is None]
        for result in pipeline.predict_each(dataset.test):
            for evaluator in evaluators:
                evaluator.update(result)
        metrics = {key: value for evaluator in evaluators for key, value in evaluator.finish().items()}
        return metrics | {"kinds": len(pipeline.topic_set.things) - 1, "tiles": pipeline.detector.tiles_}

    def unlabelled(self, name, evaluators):
        dataset = self.field(name)
        images = dataset.test if self.options.split == "val" else dataset.train + dataset.test
        return self.scores(replace(dataset, train=images, test=images), evaluators, name)

    def discovery(self):
        keys = "named/ap50", "named/f1", "named/map50", "ap50", "kept_precision", "kinds", "tiles"
        rows = [show(name, self.unlabelled(name, ["named", "class_agnostic"]), keys) for name in FIELD]
        show("mean", mean_of(rows), keys)

    def small(self):
        show("whiteflies", self.unlabelled("whiteflies", ["named"]), ("named/ap50", "named/f1", "kinds", "tiles"))
        show("whiteflies, taught", self.scores(self.field("whiteflies"), ["taught"], "whiteflies", True), TAUGHT_KEYS)

    def taught(self, amounts=("five boxes", 2, 5, 10, 40)):
        for amount in self.options.amounts or amounts:
            rows = []
            for name in FIELD:
                dataset = self.field(name)
                labelled = five_boxes(dataset) if amount == "five boxes" else with_labels(dataset, range(int(amount)))
                rows.append(show(f"{name}, {amount}", self.scores(labelled, ["taught"], name, True), TAUGHT_KEYS))
            show(f"mean, {amount}", mean_of(rows), TAUGHT_KEYS)

    def choosing(self, n_draws=4):
        """Both start from the same four images. One then adds the three most doubtful, twice."""
        rows = {"random": [], "chosen": []}
        for name in FIELD:
            dataset = self.field(name)
            samples, n_train = dataset.train + dataset.test, len(dataset.train)
            pipeline = self.fitted(with_labels(dataset, [0]), name, True)
            classroom = Classroom(pipeline, [Sample(str(index), item.source) for index, item in enumerate(samples)])
            for draw in range(n_draws):
                order = [0, *(1 + np.random.default_rng(draw).permutation(n_train - 1)).tolist()]
                chosen = order[:4]
                while len(chosen) < 10:
                    doubt = lesson_from(classroom, dataset, chosen).doubt[:n_train]
                    chosen += [index for index in np.argsort(-doubt).tolist() if index not in chosen][:3]
                for way, images in ("random", order[:10]), ("chosen", chosen):
                    rows[way].append(of_all_classes(lesson_from(classroom, dataset, images), dataset))
            for way, own in rows.items():
                show(f"{name}, {way}", mean_of(own[-n_draws:]), ("map50", "f1"))
        for way, own in rows.items():
            show(f"mean, {way}", mean_of(own), ("map50", "f1"))

    def photos(self):
        data = self.options.data
        keys = "ap50", "coco/bbox_ap50", "coco/segm_ap50", "kept_precision"
        show("everyday", self.unlabelled("everyday", ["class_agnostic", "coco"]), keys)
        show("camera_trap", self.scores(Folder(root=data / "field/camera_trap").load(), ["roc"]), ("roc_auc",))
        voc = Voc(root=data / "voc2007", train="corloc", test="corloc").load()
        show("voc", self.scores(voc, ["corloc", "class_agnostic"]), ("corloc", "ap50", "kept_precision", "kinds"))

    def folders(self):
        data, samples = self.options.data, {}
        for split in "val", "corloc":
            samples |= {
                item.file_name: item for item in Voc(root=data / "voc2007", train=split, test=split).load().test
            }
        groups = by_kind([*samples.values(), *Msrc(root=data / "msrc2").load().test])
        for kinds in FOLDERS:
            if not (folder := self.options.work / "_".join(kinds)).exists():
                write_grouped(groups, kinds, folder)
            show(", ".join(kinds), self.scores(Folder(root=folder).load(), ["agreement"]), ("topic_accuracy", "kinds"))


TAUGHT_KEYS = "taught/map50", "taught/f1", "taught/best_f1", "taught/precision", "taught/ap50"


def lesson_from(classroom, dataset, images):
    return classroom.learn({str(index): dataset.train[index].truth for index in images}, dataset.classes)


def of_all_classes(lesson, dataset):
    """A class that no labelled image holds scores 0, or leaving it out would be rewarded."""
    guesses, images = lesson.guesses, []
    for index, sample in enumerate(dataset.test, start=len(dataset.train)):
        rows = np.flatnonzero(guesses.image == index)
        rows = rows[np.argsort(-guesses.score[rows])]
        names = np.array(lesson.names)[guesses.topic[rows]]
        images.append(ImageBoxes(guesses.box[rows], guesses.score[rows], names, TruthBoxes.of(sample.truth)))
    by_class = scores_by_class(images, dataset.classes).values()
    return {"map50": mean_average_precision(by_class), "f1": BoxScores.pooled(by_class).exported()["f1"]}


def with_labels(dataset, images):
    """The other training images stay, without their labels."""
    return relabelled(dataset, {index: dataset.train[index].truth for index in images if index < len(dataset.train)})


def five_boxes(dataset):
    """Each class's first box in each of the first five images that hold it."""
    chosen = {}
    for name in dataset.classes:
        firsts = (next((item for item in sample.truth.objects if item.name == name), None) for sample in dataset.train)
        for index, item in [pair for pair in enumerate(firsts) if pair[1]][:5]:
            chosen.setdefault(index, []).append(item)
    return relabelled(dataset, {index: Truth(objects=tuple(items), partial=True) for index, items in chosen.items()})


def relabelled(dataset, truths):
    train = tuple(replace(sample, truth=truths.get(index, Truth())) for index, sample in enumerate(dataset.train))
    return Dataset(train, dataset.test, dataset.classes)


def mean_of(rows):
    return {key: np.mean([row[key] for row in rows]) for key in rows[0]}


def show(title, metrics, keys):
    row = {key: metrics[key] for key in keys}
    print(f"{title:<24}", *(f"{key} {value:.3g}" for key, value in row.items()), sep="  ", flush=True)
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("tasks", nargs="*", default=["discovery", "taught", "small", "photos", "folders", "choosing"])
    parser.add_argument("--split", choices=["train", "val"], default="val")
    parser.add_argument("--priors", type=Path)
    parser.add_argument("--amounts", nargs="+")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_intermixed_args()
    for task in arguments.tasks:
        getattr(Bench(arguments), task)()
