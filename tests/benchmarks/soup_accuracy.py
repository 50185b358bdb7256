"""The accuracy tables of docs/soup.md. OBJDISCO_DATA names the folder of data sets."""

import argparse
import json
import os
import tempfile
from pathlib import Path

from measuring import objdisco

SOUP = "pipeline=soup supervised=true"
PAPER = "experiment=soup_paper"
VARIANTS = {
    "lda": SOUP,
    "ctm": f"{SOUP} model=ctm",
    "no_context": f"{SOUP} model.context=0",
    "full_lda": f"{SOUP} model.context=1",
    "full_ctm": f"{SOUP} model=ctm model.context=1",
    **{name: f"{SOUP} localizer.confidence={name}" for name in ("mean", "size", "voting", "nearest")},
    "kmeans": f"{SOUP} quantizer=kmeans quantizer.n_words=1500",
    "grid_boxes": f"{SOUP} detector=grid_boxes",
    "textons": f"{SOUP} descriptor=textons",
    "mr8": f"{SOUP} descriptor=textons descriptor.bank=mr8",
    "paper_lda": PAPER,
    "paper_ctm": f"{PAPER} model=ctm",
    "paper_no_context": f"{PAPER} model.context=0",
    "unsupervised_lda": "pipeline=soup model.n_topics=21",
    "unsupervised_ctm": "pipeline=soup model=ctm model.n_topics=21",
    "felzenszwalb": f"{SOUP} detector=felzenszwalb",
}
# A confidence does not change a label map. The other variants are costly, and add little, on VOC.
LEFT_OUT = {
    "msrc": {"mean", "size", "voting", "nearest"},
    "voc": {"mr8", "unsupervised_lda", "unsupervised_ctm", "felzenszwalb"},
}
FOLDERS = {"msrc": "msrc2", "voc": "voc2007"}
SETTINGS = {
    "msrc": ["evaluators=[segmentation,best_overlap]", "localizer.confidence=mean"],
    "voc": ["evaluators=[voc_ap]", "data.classes=[bicycle,bus,car,cat,cow,dog,horse,motorbike,person,sheep]"],
}
TUNING = {"msrc": "data.test=val", "voc": "data.test_fraction=0.3"}
METRICS = ("pixel_accuracy", "class_accuracy", "miou", "mean_best_overlap", "regions_per_image", "map", "ap/")


def measure(data, variant, options, work):
    root = Path(os.environ["OBJDISCO_DATA"]).absolute() / FOLDERS[data]
    arguments = [*VARIANTS[variant].split(), f"data={data}", f"data.root='{root}'", *SETTINGS[data]]
    arguments += [TUNING[data]] * options.tuning + options.overrides
    objdisco(*arguments, "observers=[]", "figures=false", f"out={data}_{variant}", cwd=work)
    metrics = json.loads((work / f"{data}_{variant}/metrics.json").read_text())
    return [f"{name} {value:.3f}" for name, value in metrics.items() if name.startswith(METRICS)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", choices=FOLDERS, default=list(FOLDERS))
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--tuning", action="store_true", help="score MSRC's val list, and a part of VOC's train list")
    parser.add_argument("--overrides", nargs="*", default=[])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for data in options.data:
            for variant in (name for name in options.variants if name not in LEFT_OUT[data]):
                print(data, variant, *measure(data, variant, options, Path(folder)), sep=" | ", flush=True)
