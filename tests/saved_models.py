"""Small saved models of each format version, with the images that they predicted and what they found.

`python tests/saved_models.py` writes those of the current version. A released version's are never written again.
"""

import json
import shutil
import tempfile
from pathlib import Path

from PIL import Image

from objdisco import Pipeline
from objdisco.base.components import build
from objdisco.registry import Registry
from objdisco.storage.models import FORMAT_VERSION
from objdisco.testing import toy_dataset
from tiny_vit import write_tiny_vit

FOLDER = Path(__file__).parent / "framework/saved_models"


def recipes(backbone):
    """Between them they hold nearly every built-in stage."""
    small, vit = (
        {"long_side": 96},
        {"backbone": str(backbone), "n_patches": 96, "precision": "float32", "device": "cpu"},
    )
    words = {"descriptor": ("sift", {}), "quantizer": ("kmeans", {"n_words": 16}), "localizer": ("moments", {})}
    textons = {"descriptor": ("textons", {"n_textons": 8, **small}), "localizer": ("responses", {})}
    lexicon = ("lexicon", {"n_words": 16, "n_axes": 8, "n_landmarks": 30})
    deep = {
        "detector": ("vit_cuts", {"figure_backbone": str(backbone), **vit}),
        "descriptor": ("vit", vit),
        "model": ("spectral", {}),
        "localizer": ("instances", vit),
    }
    return {
        "lla_image": words
        | {
            "detector": ("canny", {"size": 64, "n_points": 9999, "min_radius": 6, "max_radius": 6}),
            "model": ("lla_image", {}),
        },
        "lla": words | {"detector": ("dog", {}), "model": ("lla", {})},
        "plsa": words | {"detector": ("dense", {}), "model": ("plsa", {})},
        "lda": textons | {"detector": ("grid_boxes", small), "quantizer": lexicon, "model": ("lda", {"n_topics": 4})},
        "ctm": textons | {"detector": ("felzenszwalb", small), "quantizer": lexicon, "model": ("ctm", {"n_topics": 4})},
        "supervised": {
            "detector": ("ncuts", {"counts": [3, 6], "n_atoms": 60, **small}),
            "descriptor": ("textons_plus", {"n_textons": 8, "n_gradient_words": 8, **small}),
            "labeller": ("overlap", {}),
            "quantizer": lexicon,
            "model": ("lda", {}),
            "localizer": ("responses", {}),
        },
        "deep": deep,
        "deep_supervised": deep | {"labeller": ("overlap", {"n_background": 4})},
    }


def findings(pipeline, images):
    """For each image: its score, its topics' shares, and its best object's topic, score and box."""
    found = {}
    for result in pipeline.predict(images):
        found[result.file_name] = {
            "score": round(result.prediction.score, 4),
            "shares": result.analysis.topics.image.astype(float).round(4).tolist(),
            "objects": [[best.topic, round(best.score, 4), *best.box] for best in result.prediction.detections[:1]],
        }
    return found


def write_models(folder):
    dataset, registry = toy_dataset(18, 2), Registry()
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "images").mkdir(parents=True)
    for index, sample in enumerate(dataset.test):
        Image.fromarray(sample.source).save(folder / f"images/{index}.png")
    with tempfile.TemporaryDirectory() as scratch:
        for name, recipe in recipes(write_tiny_vit(Path(scratch))).items():
            stages = {kind: build(registry.get(kind, chosen), given) for kind, (chosen, given) in recipe.items()}
            pipeline = Pipeline(**stages, n_jobs=1).fit(dataset)
            pipeline.save(folder / name)
            (folder / f"{name}.json").write_text(json.dumps(findings(pipeline, folder / "images")) + "\n")


if __name__ == "__main__":
    write_models(FOLDER / f"version_{FORMAT_VERSION}")
