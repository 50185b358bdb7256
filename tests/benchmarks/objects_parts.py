"""What each part of discovery contributes: python tests/benchmarks/objects_parts.py DATA WORK

WORK is the folder that objects_prior.py filled. Each figure is the class-agnostic AP50 on training images, from a prior
that saw none of that field collection, or not that quarter of the photos.
"""

import functools
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import objects_prior
from objects_scenes import N_FOLDS, training_scenes
from sklearn.metrics import average_precision_score

FAMILIES = {"SAM's confidence": 6, "shape": 8, "features": 20, "relations": 16, "the guide": 6}
"""The number of cues in each, in the order of `cues_of`."""
FIELD = "blood", "aquarium", "chess", "satellite"


def row(title, scenes, soup_of):
    priors = {
        fold: objects_prior.fit_prior([item for item in scenes if item.fold != fold], soup_of)
        for fold in range(N_FOLDS)
    }

    def ap50(group):
        own = [scene for scene in scenes if scene.group == group]
        scores, is_right = objects_prior.held_out_objects(own, soup_of, priors).T
        return average_precision_score(is_right, scores) * is_right.sum() / sum(len(scene.boxes) for scene in own)

    print(
        f"| {title} | {np.mean([ap50(name) for name in FIELD]):.2f} | {ap50('everyday'):.2f} | {ap50('voc'):.2f} |",
        flush=True,
    )


def main(data, work):
    scenes = [scene for scene in training_scenes(data) if (work / f"soup_{scene.key}.npz").exists()]
    soup_of = functools.cache(lambda scene: dict(np.load(work / f"soup_{scene.key}.npz")))

    def with_cues(kept):
        return lambda scene: soup_of(scene) | {"cues": soup_of(scene)["cues"] * kept}

    row("Everything", scenes, soup_of)
    with mock.patch.object(objects_prior, "consensus", lambda points, boxes, prior, *others: prior):
        row("Without the consensus", scenes, soup_of)
    families = np.repeat(list(FAMILIES), list(FAMILIES.values()))
    for name in FAMILIES:
        row(f"Without {name}", scenes, with_cues(families != name))
    row("SAM's confidence alone", scenes, with_cues(families == "SAM's confidence"))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
