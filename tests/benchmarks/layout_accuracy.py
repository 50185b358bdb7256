"""The accuracy table of docs/layout.md: `python tests/benchmarks/layout_accuracy.py CALTECH_FACES [override ...]`."""

import csv
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from command_line import objdisco
from objdisco import box_iou, preset
from objdisco_plugins.datasets.folder import CaltechFaces, Folder
from objdisco_plugins.evaluators.ranking import Ranking
from off_centre import write_off_centre

METRICS = ("roc_auc", "equal_error_rate", "average_precision", "corloc")


def sweep(title, work, *arguments):
    out = work / title
    objdisco("-m", *arguments, "seed=range(5)", f"out={out}", "observers=[]", "figures=false", *sys.argv[2:], cwd=work)
    with (out / "sweep.csv").open() as file:
        for row in csv.DictReader(file):
            cells = [f"{name} {float(row[name + '_mean']):.3f} +/- {float(row[name + '_std']):.3f}" for name in METRICS]
            print(title, row["setting"], *cells, sep=" | ", flush=True)
    return out


def mean_box_corloc(train, test):
    """A baseline that never looks at the image, though it is given the training boxes."""
    mean = np.concatenate([sample.truth.boxes for sample in train]).mean(axis=0, keepdims=True)
    return np.mean([box_iou(mean, sample.truth.boxes).max() >= 0.5 for sample in test if sample.truth.objects])


def word_auc(dataset):
    """How well words in a true box are ranked above the others, by the model and by closeness to the centre."""
    results = preset("layout", n_jobs=1).fit(dataset).predict([s for s in dataset.test if s.truth.objects])
    inside, scores = [], {"central Gaussian": [], "lla_image": []}
    for result in results:
        positions, (box,) = result.analysis.document.positions, result.truth.boxes
        points = positions * (result.prediction.width, result.prediction.height)
        inside += ((points >= box[:2]) & (points < box[2:])).all(axis=1).tolist()
        scores["central Gaussian"] += (-((positions - 0.5) ** 2).sum(axis=1)).tolist()
        scores["lla_image"] += result.analysis.topics.regions[:, 0].tolist()
    return {name: round(float(np.trapezoid(*Ranking.of(s, inside).roc()[::-1])), 3) for name, s in scores.items()}


if __name__ == "__main__":
    root = Path(sys.argv[1]).absolute()
    dataset = CaltechFaces(root=root).load()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        sweep("defaults", work, "data=caltech_faces", f"data.root={root}", "model=plsa,lla,lla_image")
        sweep("paper", work, "experiment=lla_paper", f"data.root={root}", "model=plsa,lla")
        off_centre = write_off_centre(dataset.train + dataset.test, work / "set", seed=0)
        jobs = sweep("off-centre", work, "pipeline=layout", "data=folder", f"data.root={off_centre}")
        seeds = [json.loads(path.read_text()) for path in jobs.glob("*/metrics.json")]
        print("off-centre, worst seed:", {name: min(seed[name] for seed in seeds) for name in ("roc_auc", "corloc")})
        moved = Folder(root=off_centre).load().test
        print("mean box CorLoc:", mean_box_corloc(dataset.train, dataset.test), mean_box_corloc(moved, moved))
        print("word AUC:", word_auc(dataset))
