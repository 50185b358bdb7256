"""The user's labels are never replaced by guesses, and never measured as accuracy."""

import json
import shutil

import numpy as np
import pytest

import teachable_plugin
from known_runs import FAST, GREEN, RED, command, save, scene, write
from objdisco import BACKGROUND, Dataset, ObjdiscoError, Pipeline, Sample, TrueObject, Truth, encode_box
from objdisco.runs.cross_validation import folds_of
from objdisco.testing import ArrayMask
from teachable_plugin import PLUGIN, STEPS, TEACHABLE, teachable

RED_BOX, GREEN_BOX, DRAWN = (10, 20, 40, 50), (50, 5, 70, 25), (9.5, 19.25, 41.0, 51.0)
BOTH = (RED, RED_BOX), (GREEN, GREEN_BOX)


def taught(truth):
    """The result for an image with a red and a green patch, after a fit in which it had this truth."""
    known = Truth(objects=(TrueObject("red", RED_BOX), TrueObject("green", GREEN_BOX)))
    samples = Sample("a", np.asarray(scene(*BOTH)), truth), Sample("b", np.asarray(scene(*BOTH, seed=1)), known)
    return teachable(supervised=True).fit(Dataset(samples, samples, ("red", "green"))).predict(samples[:1])[0]


def objects(result):
    return [(item.topic, item.source, item.box) for item in result.prediction.detections]


def test_a_complete_image_holds_the_users_objects_and_nothing_else():
    mask = encode_box((12, 22, 20, 30), (60, 80))
    result = taught(Truth(objects=(TrueObject("green", DRAWN, mask=mask), TrueObject("red", (0, 0, 4, 5), crowd=True))))
    assert objects(result) == [(1, "user", DRAWN), (0, "user", (0, 0, 4, 5))]
    first, second = result.prediction.detections
    assert (first.rle, second.area, second.crowd) == (mask, 20, True)
    assert (result.taught, result.prediction.checked, result.prediction.doubt) == (True, True, None)
    assert np.bincount(result.prediction.label_map.ravel()).tolist() == [4800 - 84, 20, 64]


@pytest.mark.parametrize(
    ("truth", "expected", "checked"),
    [
        (Truth(objects=()), [], True),
        (
            Truth(objects=(TrueObject("red", DRAWN),), partial=True),
            [(0, "user", DRAWN), (1, "model", GREEN_BOX)],
            False,
        ),
        (Truth(objects=(), partial=True, rejected=(DRAWN,)), [(1, "model", GREEN_BOX)], False),
        (Truth(), [(0, "model", RED_BOX), (1, "model", GREEN_BOX)], False),
    ],
    ids=["empty", "partial", "rejected", "unlabelled"],
)
def test_guesses_join_only_partial_labels_and_repeat_no_box(truth, expected, checked):
    result = taught(truth)
    assert (objects(result), result.prediction.checked) == (expected, checked)


def test_a_class_mask_gives_the_label_map_and_the_objects():
    labels = np.full((60, 80), BACKGROUND)
    labels[2:6, 3:9] = 1
    result = taught(Truth(mask=ArrayMask(labels, ("red", "green"))))
    assert objects(result) == [(1, "user", (3, 2, 9, 6))]
    assert np.array_equal(result.prediction.label_map, 2 * (labels == 1))


@pytest.fixture
def photos(tmp_path):
    """Four labelled images with red, of which one also has green; and three without labels, two of them copies."""
    rows = ["filename,class,xmin,ymin,xmax,ymax", "0.png,green,50,5,70,25"]
    for index in range(4):
        save(tmp_path / f"photos/{index}.png", scene(*BOTH[: 1 + (index == 0)], seed=index))
        rows.append(f"{index}.png,red,10,20,41,50")
    write(tmp_path / "photos/boxes.csv", "\n".join(rows))
    save(tmp_path / "photos/large.png", scene((RED, (5, 5, 60, 50)), seed=8))
    shutil.copy(save(tmp_path / "photos/small.png", scene((RED, (5, 5, 15, 15)), seed=9)), tmp_path / "photos/twin.png")
    return tmp_path / "photos"


def run(photos, *overrides, out="out"):
    STEPS.clear()
    folder = photos.parent / out
    common = *FAST, "observers=[progress]", "evaluators=[class_agnostic]", f"runs_dir={photos.parent / 'runs'}"
    assert command(photos, *common, f"out={folder}", *overrides) == 0
    return {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")}


def test_without_a_test_split_accuracy_is_cross_validated_through_the_cache(photos):
    files = run(photos, *TEACHABLE, "supervised=true")
    # On the training images it would be 1. The one green object is missed by the fit that lacks its label.
    assert files["metrics"]["recall"] == 4 / 5
    assert files["evaluation"]["description"] == "Cross-validated in 4 folds on the 4 labelled images."
    fits = [step for step in STEPS if step.startswith("fit")]
    assert fits == ["fit detector on 7", "fit model on 7, 4 labelled", *["fit model on 7, 3 labelled"] * 4]
    assert STEPS.count("detect") == 6
    assert [item["file_name"] for item in files["label_next"]] == ["small.png", "large.png"]
    own = [item["bbox"] for item in files["predictions"]["annotations"] if item["source"] == "user"]
    assert sorted(own) == [*[[10, 20, 31, 30]] * 4, [50, 5, 20, 20]]


def test_no_figure_comes_from_the_training_images_even_through_a_saved_model(photos, capsys):
    first = run(photos, *TEACHABLE, "supervised=true", "folds=0")
    again = run(photos, PLUGIN, f"fitted={photos.parent / 'out/model'}", out="again")
    assert first["metrics"] == again["metrics"] == {}
    assert "evaluation" not in {*first, *again}
    assert capsys.readouterr().err.lower().count("accuracy is not evaluated") == 2

    saved = photos.parent / "out/model"
    (result,) = Pipeline.load(saved, plugins=[teachable_plugin.__file__], n_jobs=1).predict(photos / "1.png")
    assert objects(result) == [(0, "user", (10, 20, 41, 50))]
    write(saved / "taught.json", "{}")
    with pytest.raises(ObjdiscoError, match=r"taught\.json is missing or has changed"):
        Pipeline.load(saved, plugins=[teachable_plugin.__file__])


def test_discovery_sees_no_label_and_says_what_it_was_measured_on(photos):
    files = run(photos, *TEACHABLE)
    assert "fit model on 7, 0 labelled" in STEPS
    assert (files["evaluation"]["kind"], files["evaluation"]["n_images"]) == ("discovery", 4)
    assert {item["source"] for item in files["predictions"]["annotations"]} == {"model"}
    assert "label_next" not in files


def test_a_supervised_fit_gets_the_unlabelled_test_images_but_not_the_labelled_ones():
    red = Truth(objects=(TrueObject("red", RED_BOX),))
    train, *test = (Sample(str(i), np.asarray(scene(*BOTH, seed=i)), t) for i, t in enumerate([red, red, Truth()]))
    teachable(supervised=True).fit(Dataset((train,), tuple(test), ("red", "green")))
    assert [step for step in STEPS if step.startswith("fit model")][-1] == "fit model on 2, 1 labelled"


def test_folds_keep_copies_together():
    samples = [Sample(str(index), np.asarray(scene(seed=index // 2))) for index in range(6)]
    assert sorted([item.file_name for item in fold] for fold in folds_of(samples, 5)) == [
        *map(list, ["01", "23", "45"])
    ]


@pytest.mark.parametrize(("score", "is_told"), [(0.3, True), (0.9, False)])
def test_a_run_says_when_most_images_get_no_object(photos, capsys, score, is_told):
    run(photos, *TEACHABLE, f"localizer.score={score}")
    said = capsys.readouterr().err
    assert ("7 of 7 images got no object" in said and "lower min_score" in said) == is_told
