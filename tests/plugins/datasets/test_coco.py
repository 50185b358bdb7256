import json

import numpy as np
import pytest
from pycocotools.coco import COCO

from known_runs import boxes_of, save, write
from objdisco import BACKGROUND, ObjdiscoError, decode_mask
from objdisco_plugins.datasets.coco import Coco

COW = {"image_id": 70, "category_id": 90, "bbox": [10, 20, 30, 30], "segmentation": [[10, 20, 40, 20, 40, 50, 10, 50]]}
CROWD = {"image_id": "70", "category_id": 3, "iscrowd": 1, "segmentation": {"size": [60, 80], "counts": [0, 120, 4680]}}


def coco(*annotations, name="a.jpg", size=(80, 60)):
    """Its annotations begin on line 3."""
    images = [{"id": 70, "file_name": name, "width": size[0], "height": size[1]}, {"id": 0, "file_name": "b.jpg"}]
    head = json.dumps({"images": images, "categories": [{"id": 90, "name": "cow"}, {"id": 3, "name": "ox"}]})
    return head[:-1] + ',\n"annotations": [\n' + ",\n".join(map(json.dumps, annotations)) + "]}"


def test_gaps_in_ids_crowds_and_no_info(tmp_path):
    for name in ("a", "b", "unlisted"):
        save(tmp_path / f"val2017/{name}.jpg")
    write(tmp_path / "annotations/instances_val2017.json", "\ufeff" + coco(COW, CROWD))
    write(tmp_path / "annotations/captions_val2017.json", "{}")
    dataset = Coco(root=tmp_path).load()
    assert boxes_of(dataset) == {
        "val2017/a.jpg": [("cow", (10, 20, 40, 50)), ("ox", (0, 0, 2, 60))],
        "val2017/b.jpg": [],
        "val2017/unlisted.jpg": None,
    }
    truth = dataset.test[0].truth
    assert [item.crowd for item in truth.objects] == [False, True]
    expected = np.full((60, 80), BACKGROUND)
    expected[20:50, 10:40], expected[:, :2] = 0, 1
    np.testing.assert_array_equal(truth.class_map(dataset.classes), expected)


@pytest.mark.parametrize(
    ("file", "image"),
    [("annotations/instances_{}2017.json", "{}2017/a.jpg"), ("{}/_annotations.coco.json", "{}/a.jpg")],
)
def test_each_file_is_a_split(tmp_path, file, image):
    for split in ("train", "valid"):
        save(tmp_path / image.format(split))
        write(tmp_path / file.format(split), coco(COW))
    dataset = Coco(root=tmp_path).load()
    assert [sample.file_name for sample in dataset.train + dataset.test] == [
        image.format("train"),
        image.format("valid"),
    ]
    assert "not on disk, and are left out: 1, such as b.jpg" in dataset.notes[0]


@pytest.mark.parametrize(
    "name", ["a.jpg", " a.jpg ", "images\\a.jpg", "/home/x/export/images/a.jpg", "../images/a.jpg"]
)
def test_file_names_as_tools_write_them(tmp_path, name):
    save(tmp_path / "images/a.jpg")
    write(tmp_path / "result.json", coco({**COW, "segmentation": [], "iscrowd": 0.0}, name=name))
    assert boxes_of(Coco(root=tmp_path).load()) == {"images/a.jpg": [("cow", (10, 20, 40, 50))]}


def test_labels_drawn_on_the_stored_pixels_of_a_turned_photo(tmp_path):
    save(tmp_path / "a.jpg", orientation=6)
    write(tmp_path / "result.json", coco(COW, size=(60, 80)))
    truth = Coco(root=tmp_path).load().test[0].truth
    assert truth.objects[0].box == (30, 10, 60, 40)
    cow = truth.class_map(("cow",)) == 0
    assert (cow.shape, cow.sum(), cow[10:40, 30:60].sum()) == ((60, 80), 900, 900)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (coco(COW, COW)[:-9], "line 4: this is not valid JSON"),
        (coco({**COW, "area": float("nan")}, COW), "line 3: this is not valid JSON"),
        ("[]", "line 1: this is not a COCO instances file"),
        ('{"images": [], "categories": []}', "line 1: .*`annotations`"),
        (coco(COW, {**COW, "image_id": 5}), "line 4: no image has the id 5"),
        (coco(COW, {**COW, "category_id": 5}), "line 4: no category has the id 5"),
        (coco({"image_id": 70, "category_id": 3}), "line 3: bbox must be"),
        (coco({**COW, "bbox": [1, 2, -3, 4]}), "line 3: bbox must be"),
        (coco({**COW, "bbox": [0.1, 0.2, 0.3, 0.4]}), "line 3: bbox must be in pixels"),
        (coco({**COW, "segmentation": [[1, 2, 3, 4, 1e9, 6]]}), "line 3: a polygon must be"),
        (coco({**COW, "segmentation": {"size": [60, 80], "counts": [5]}}), "line 3: the mask's counts"),
        (coco({**COW, "segmentation": {"size": [60, 80], "counts": "abc"}}), "line 3: the mask's counts"),
        (coco({**COW, "segmentation": {"size": [6, 8], "counts": [48]}}), "line 3: the mask's size"),
        (coco(COW, size=(40, 30)), "line 1: the labels are for 40 x 30"),
        (coco().replace('"id": 0', '"id": 70'), "line 1: two images have the id 70"),
        (coco().replace('"id": 3', '"id": 90'), "line 1: two categories have the id 90"),
        (coco().replace('"ox"', '" "'), "line 1: a class needs a name"),
        (coco().replace('"ox"', r'"ox\u0000"'), "line 1: a class needs a name with no control characters"),
        (coco().replace("b.jpg", "a.jpg"), "line 1: another record is of the same image"),
    ],
)
def test_a_fault_names_the_file_and_line(tmp_path, content, message):
    save(tmp_path / "a.jpg")
    write(tmp_path / "result.json", content)
    with pytest.raises(ObjdiscoError, match=f"result.json, {message}"):
        Coco(root=tmp_path).load()


def test_a_file_about_other_images_is_refused(tmp_path):
    save(tmp_path / "other.jpg")
    write(tmp_path / "result.json", coco(COW))
    with pytest.raises(ObjdiscoError, match="None of the images"):
        Coco(root=tmp_path).load()


def test_real_files_agree_with_pycocotools(real_data):
    reference = COCO(real_data / "coco_sample/annotations/instances_val2017.json")
    truths = {sample.file_name: sample.truth for sample in Coco(root=real_data / "coco_sample").load().test}
    assert len(truths) == 50
    for image in reference.imgs.values():
        pairs = zip(truths[f"val2017/{image['file_name']}"].objects, reference.imgToAnns[image["id"]], strict=True)
        for ours, theirs in pairs:
            assert ours.name == reference.cats[theirs["category_id"]]["name"]
            np.testing.assert_array_equal(decode_mask(ours.mask), reference.annToMask(theirs))


@pytest.mark.parametrize(
    "name",
    [
        "..\\..\\media\\upload\\4\\a b.jpg",
        "/data/upload/4/0a1b2c3d-a_b.jpg",
        "images/9f8e7d6c__0a1b2c3d-a_b.jpg",
        "/data/local-files/?d=photos/a%20b.jpg",
        "https://example.org/bucket/a%20b.jpg?signature=1",
        "a-b_jpg.rf.0123456789abcdef0123456789abcdef.jpg",
    ],
)
def test_names_that_an_upload_has_changed(tmp_path, name):
    save(tmp_path / "images/a b.jpg")
    write(tmp_path / "result.json", coco(COW, name=name))
    write(tmp_path / "notes.json", '{"categories": [], "info": {}}')
    assert boxes_of(Coco(root=tmp_path).load()) == {"images/a b.jpg": [("cow", (10, 20, 40, 50))]}


def test_a_missing_image_does_not_take_its_namesake(tmp_path):
    for name in ("day2/a.jpg", "train/b.jpg", "val/b.jpg"):
        save(tmp_path / name)
    write(tmp_path / "annotations/instances_train.json", coco(COW, name="day1/a.jpg"))
    assert boxes_of(Coco(root=tmp_path, test="train").load()) == {"train/b.jpg": []}
    (tmp_path / "day2/a.jpg").rename(tmp_path / "val/a.jpg")
    write(tmp_path / "annotations/instances_train.json", coco(COW))
    assert boxes_of(Coco(root=tmp_path).load())["val/a.jpg"] is None


def test_cvat_s_painted_masks_are_objects_and_its_boxes_turn(tmp_path):
    save(tmp_path / "a.jpg")
    painted = {**CROWD, "attributes": {"occluded": False}}
    crowd = {**CROWD, "attributes": {"occluded": False, "is_crowd": True}}
    turned = {**COW, "bbox": [20, 25, 40, 10], "segmentation": [], "attributes": {"occluded": False, "rotation": 90.0}}
    write(tmp_path / "result.json", coco(painted, crowd, CROWD, turned))
    objects = Coco(root=tmp_path).load().test[0].truth.objects
    assert [item.crowd for item in objects] == [False, True, True, False]
    assert objects[-1].box == (35, 10, 45, 50)


def test_roboflow_s_project_is_not_a_class(tmp_path):
    save(tmp_path / "a.jpg")
    content = json.loads(coco(COW))
    content["categories"] = [
        {"id": 0, "name": "farm", "supercategory": "none"},
        {"id": 90, "name": "cow", "supercategory": "farm"},
    ]
    write(tmp_path / "_annotations.coco.json", json.dumps(content))
    dataset = Coco(root=tmp_path).load()
    assert (dataset.classes, dataset.coco_categories, dataset.test[0].coco_id) == (("cow",), {90: "cow"}, 70)


@pytest.mark.parametrize("file", ["annotations/instances_train.json", "ten.json"])
def test_a_few_labelled_images_teach_with_the_rest_and_val_is_scored_whole(tmp_path, file):
    for split in ("train", "val"):
        for name in "abc":
            save(tmp_path / split / f"{name}.jpg")
        write(tmp_path / f"annotations/instances_{split}.json", coco(COW))
    write(tmp_path / file, coco(CROWD))
    dataset = Coco(root=tmp_path, train=file if file == "ten.json" else "train", partial=True).load()
    assert [(sample.file_name, sample.truth.has_object, sample.truth.partial) for sample in dataset.train] == [
        ("train/a.jpg", True, True),
        ("train/b.jpg", None, True),
        ("train/c.jpg", None, False),
    ]
    assert dataset.train[0].truth.objects[0].name == "ox"
    assert [(sample.truth.has_object, sample.truth.partial) for sample in dataset.test] == [
        (True, False),
        (False, False),
    ]
