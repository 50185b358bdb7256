import json

import numpy as np
import pytest
from PIL import Image

from objdisco.cli.main import main

BOXES = {"a.png": [10, 10, 20, 20], "b.png": [30, 5, 20, 30]}
CATEGORIES = [{"id": 3, "name": "cow"}, {"id": 8, "name": "sheep"}]
RESULTS = [
    {"image_id": 70, "category_id": 3, "bbox": BOXES["a.png"], "score": 0.9},
    {"image_id": 20, "category_id": 8, "bbox": BOXES["b.png"], "score": 0.8},
]
PLUGIN = """
import objdisco

class Counts(objdisco.Evaluator):
    name = "counts"
    def start(self, dataset, pipeline):
        self.n = 0
    def update(self, result):
        self.n += len(result.prediction.detections)
    def finish(self):
        return {"n_found": self.n}

class Regions(Counts):
    name = "regions"
    def update(self, result):
        self.n += len(result.analysis.regions)

@objdisco.hookimpl
def objdisco_evaluators():
    return [Counts, Regions]
"""


def data_set(annotations=RESULTS, names=BOXES, categories=CATEGORIES, scale=1):
    sizes = {"width": 60 * scale, "height": 40 * scale}
    images = [{"id": number, "file_name": name, **sizes} for number, name in zip((70, 20), names, strict=False)]
    return {"images": images, "annotations": annotations, "categories": categories}


@pytest.fixture
def evaluate(tmp_path, monkeypatch, capsys):
    """Scores the content of a file against two labelled images. Returns the metrics, if any, and what was printed."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    for name in BOXES:
        Image.fromarray(np.zeros((40, 60, 3), np.uint8)).save(tmp_path / "data" / name)
    (tmp_path / "data/labels.json").write_text(json.dumps(data_set()))

    def run(content, *arguments):
        (tmp_path / "tool.json").write_text(content if isinstance(content, str) else json.dumps(content))
        quick = "figures=false", "observers=[progress,summary]"
        status = main(["evaluate", "tool.json", "data=coco", "data.root=data", "out=scores", *quick, *arguments])
        metrics = json.loads((tmp_path / "scores/metrics.json").read_text()) if status == 0 else None
        return metrics, "".join(capsys.readouterr())

    return run


def test_a_results_list_takes_its_ids_from_the_labels(evaluate):
    metrics, _ = evaluate(RESULTS)
    assert metrics["taught/map50"] == metrics["map"] == metrics["corloc"] == 1
    assert metrics["coco/bbox_ap"] == pytest.approx(1)


def test_images_without_results_count_as_missed(evaluate):
    metrics, printed = evaluate(RESULTS[:1], "supervised=true")
    assert (metrics["taught/map50"], metrics["recall"]) == (0.5, 0.5)
    assert "nothing of 1 test images" in printed


def test_no_results_at_all_score_zero(evaluate):
    assert evaluate([])[0]["ap50"] == 0


def test_a_class_agnostic_tool_is_scored_as_one_kind(evaluate):
    metrics, _ = evaluate([item | {"category_id": 1} for item in RESULTS])
    assert (metrics["named/ap50"], metrics["named/map50"]) == (1, 0.5)


def test_a_data_set_goes_by_names_and_may_be_of_resized_copies(evaluate):
    swapped = [
        {"image_id": 20, "category_id": 8, "bbox": [20, 20, 40, 40], "score": 0.9},
        {"image_id": 70, "category_id": 3, "segmentation": [[60, 10, 100, 10, 100, 70, 60, 70]]},
    ]
    categories = [{"id": 8, "name": "cow"}, {"id": 3, "name": "sheep"}]
    metrics, _ = evaluate(data_set(swapped, ["C:\\photos\\b.png", "/srv/a.png"], categories, scale=2))
    assert metrics["coco/bbox_ap"] == pytest.approx(1)


def test_a_users_own_objects_are_not_scored(evaluate):
    metrics, printed = evaluate(data_set([RESULTS[0] | {"source": "user"}]))
    assert metrics["recall"] == 0
    assert "Scored 1 images" in printed


def test_a_plugin_that_needs_stages_is_left_out(evaluate, tmp_path):
    (tmp_path / "counting.py").write_text(PLUGIN)
    metrics, printed = evaluate(RESULTS, "plugins=[counting.py]", "evaluators=[counts,regions,perplexity]")
    assert metrics == {"n_found": 2}
    assert "'regions' is left out: it needs a pipeline's stages" in printed


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[{", "not a COCO results list"),
        ([RESULTS[0] | {"bbox": [1, 2, 3]}], "bbox must be"),
        ([RESULTS[0] | {"image_id": 1}], "None of the images"),
        ([RESULTS[0] | {"category_id": 0}, RESULTS[1]], "category_id 0"),
        ([RESULTS[0] | {"segmentation": {"size": [4, 4], "counts": [16]}}], "the mask's size must be"),
        (data_set(names=["x/a.png", "y/a.png"]), "could both be a.png"),
    ],
)
def test_a_wrong_file_is_named(evaluate, content, message):
    metrics, printed = evaluate(content)
    assert metrics is None
    assert message in printed


def test_earlier_scores_are_not_replaced(evaluate):
    evaluate(RESULTS)
    assert "holds a finished evaluation" in evaluate([])[1]
