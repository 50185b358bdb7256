"""The off-centre set: each image is inserted at a random column of a random background image."""

import csv

import numpy as np
from PIL import Image


def write_off_centre(samples, root, seed):
    rng = np.random.default_rng(seed)
    backgrounds = [sample for sample in samples if not sample.truth.has_object]
    rows = [("filename", "class", "xmin", "ymin", "xmax", "ymax")]
    for sample in samples:
        inserted = np.asarray(Image.open(sample.source))
        host = np.asarray(Image.open(backgrounds[rng.integers(len(backgrounds))].source))
        column = int(rng.integers(host.shape[1] + 1))
        path = root / sample.file_name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.hstack([host[:, :column], inserted, host[:, column:]])).save(path, quality=90)
        for item in sample.truth.objects:
            rows.append((sample.file_name, item.name, *np.add(item.box, (column, 0, column, 0))))
    with (root / "boxes.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return root
