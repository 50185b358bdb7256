"""The CPU seconds that each export takes, on two generated runs.

python tests/benchmarks/exports.py [SCALE]      # 0.1 makes both runs ten times smaller
"""

import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from objdisco import Detection, RunFolder, coco_file, encode_window, export_run, preview_export, source_digest

sys.path.insert(0, str(Path(__file__).parents[1]))
from released_runs import released_run

RUNS = {"10,000 images of 640 x 480, 10 masks each": (10_000, (480, 640), 10, 30)}
RUNS["100 images of 3000 x 3000, 100 masks each"] = (100, (3000, 3000), 100, 120)
EXPORTS = [(name, {}) for name in ("coco", "yolo", "voc", "label_studio", "csv", "crops", "folders")]
EXPORTS += [("yolo", {"masks": "polygons"})]


def blob(rng, radius):
    y, x = np.indices((2 * radius, 2 * radius)) - radius
    waves = sum(0.1 * np.sin(k * np.arctan2(y, x) + rng.uniform(0, 7)) for k in (2, 3, 5))
    return np.hypot(x, y) < radius * (0.7 + waves)


def generated_run(folder, n_images, shape, n_objects, radius):
    run, rng = RunFolder(released_run("supervised", folder)), np.random.default_rng(0)
    blobs, digests = [blob(rng, radius) for _ in range(20)], {}
    with coco_file(run.path / "predictions.json", "objdisco predictions", []) as coco:
        for number in range(1, n_images + 1):
            path = folder / "photos" / f"{number}.jpg"
            cv2.imwrite(str(path), cv2.resize(rng.integers(0, 256, (48, 64, 3), np.uint8), shape[::-1]))
            digests[path.name] = {"file": source_digest(path), "pixels": ""}
            size = {"width": shape[1], "height": shape[0]}
            coco.add_image({"id": number, "file_name": path.name, **size, "score": 1, "topic": 1})
            for index in range(n_objects):
                y, x = (int(rng.integers(side - 2 * radius)) for side in shape)
                window, box = blobs[rng.integers(20)], (x, y, x + 2 * radius, y + 2 * radius)
                found = Detection(index % 2, 0.9, box, int(window.sum()), encode_window(window, (x, y), shape))
                coco.add_object(found, number, found.topic + 1)
    run.write_json("digests.json", digests)
    return run


def report(label, function, *arguments, **options):
    start = time.process_time()
    function(*arguments, **options)
    print(f"  {label:<24} {time.process_time() - start:6.1f} s", flush=True)


if __name__ == "__main__":
    scale = float(sys.argv[1]) if len(sys.argv) > 1 else 1
    cv2.setNumThreads(1)
    for title, (n_images, *rest) in RUNS.items():
        with tempfile.TemporaryDirectory() as scratch:
            run = generated_run(Path(scratch), round(n_images * scale), *rest)
            print(f"{title}, at scale {scale:g}", flush=True)
            report("preview", preview_export, run, "yolo")
            for name, parameters in EXPORTS:
                report(" ".join([name, *parameters.values()]), export_run, run, name, **parameters)
