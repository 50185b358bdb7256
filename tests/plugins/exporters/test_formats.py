"""Other people's libraries, and our own readers, load what the exporters write."""

import csv

import numpy as np
import pytest
import yaml
from PIL import Image
from pycocotools.coco import COCO

from known_runs import RED, boxes_of, command, farm, known_run, save, scene
from objdisco import PredictedImage, find_images
from objdisco_plugins.datasets.coco import Coco
from objdisco_plugins.datasets.voc import Voc
from objdisco_plugins.datasets.yolo import Yolo
from objdisco_plugins.exporters.file_names import UniqueNames

GOAT = "chèvre <&>/x"
EXPECTED = sorted(
    [
        [("cow", (10, 20, 40, 50)), (GOAT, (50, 5, 70, 25))],
        [("cow", (20, 10, 60, 30)), (GOAT, (20, 10, 60, 30))],
        [("cow", (0, 0, 20, 10))],
        *[[]] * 4,
    ]
)
EVERY_FORMAT = "exporters=[coco,crops,csv,folders,label_studio,voc,yolo]"


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    run = known_run(farm(folder / "photos"), folder / "run")
    names = ("names.topic_1=cow", f"names.topic_2={GOAT}", "keep=[topic_1,topic_2]", "exporter.yolo.val_fraction=0.4")
    assert command("export", run, EVERY_FORMAT, *names, "empty_images=true", f"out={folder}") == 0
    polygons = ("exporters=[coco,yolo]", "exporter.coco.masks=polygons", "exporter.yolo.masks=polygons")
    assert command("export", run, *polygons, f"out={folder / 'p'}") == 0
    flat = ("exporters=[yolo]", "exporter.yolo.flat=true", "empty_images=true")
    assert command("export", run, *flat, f"out={folder / 'flat'}") == 0
    return folder


def loaded(*datasets):
    return sorted(
        [
            (dataset.classes[index], tuple(box.round().tolist()))
            for index, box in zip(found.class_id, found.xyxy, strict=True)
        ]
        for dataset in datasets
        for found in dataset.annotations.values()
    )


def test_supervision_loads_coco_yolo_and_voc(exports):
    load = pytest.importorskip("supervision").DetectionDataset
    assert loaded(load.from_coco(str(exports / "photos"), str(exports / "coco/annotations.json"))) == EXPECTED
    yolo = exports / "yolo"
    splits = [
        load.from_yolo(str(yolo / "images" / split), str(yolo / "labels" / split), str(yolo / "data.yaml"))
        for split in ("train", "val")
    ]
    assert loaded(*splits) == EXPECTED
    voc = load.from_pascal_voc(str(exports / "voc/JPEGImages"), str(exports / "voc/Annotations"))
    assert loaded(voc) == EXPECTED


def test_our_readers_get_the_same_boxes_back(exports):
    for reader in (
        Coco(root=exports / "photos", annotations=exports / "coco/annotations.json", test="annotations"),
        Yolo(root=exports / "yolo", test="train+val"),
        Voc(root=exports / "voc"),
    ):
        assert sorted(boxes_of(reader.load()).values()) == EXPECTED


@pytest.mark.parametrize(("folder", "overlap"), [("coco", 1), ("p/coco", 1)])
def test_pycocotools_loads_the_masks(exports, folder, overlap):
    coco = COCO(exports / folder / "annotations.json")
    assert len(coco.anns) == 5
    for annotation in coco.anns.values():
        x, y, width, height = map(int, annotation["bbox"])
        mask = coco.annToMask(annotation)
        assert mask.sum() == mask[y : y + height, x : x + width].sum() >= overlap * width * height


def test_yolo_is_ready_to_train_on(exports):
    root = exports / "yolo"
    description = yaml.safe_load((root / "data.yaml").read_text())
    assert description == {"train": "images/train", "val": "images/val", "names": {0: "cow", 1: GOAT}}
    images = sorted(root.glob("images/*/*"))
    assert len({path.stem for path in images}) == 7
    assert all((root / "labels" / path.parent.name / f"{path.stem}.txt").is_file() for path in images)
    assert all(any(path.read_text() for path in root.glob(f"labels/{split}/*")) for split in ("train", "val"))
    np.testing.assert_array_equal(
        Image.open(next(root.glob("images/*/turned.png"))), scene((RED, (0, 0, 20, 10)), seed=3)
    )
    assert next(root.glob("images/*/café & co.jpg")).read_bytes() == (exports / "photos/café & co.jpg").read_bytes()


def test_yolo_of_one_image_without_the_empty_ones(tmp_path):
    save(tmp_path / "in/a.png", scene((RED, (0, 0, 9, 9))))
    save(tmp_path / "in/b.png")
    run = known_run(tmp_path / "in", tmp_path / "run", "exporters=[yolo]", "exporter.yolo.empty_images=false")
    assert list(boxes_of(Yolo(root=run / "exports/yolo").load())) == ["images/train/a.png"]


def test_crops_are_sorted_by_topic(exports):
    assert find_images(exports / "crops") == [
        "chèvre_x/0.600_sub_a_2.jpg",
        "chèvre_x/0.800_a_2_2.jpg",
        "cow/0.900_a_2_1.jpg",
        "cow/0.900_turned_1.jpg",
        "cow/1.000_sub_a_1.jpg",
    ]
    crop = np.asarray(Image.open(exports / "crops/cow/0.900_turned_1.jpg"), int)
    assert crop.shape == (10, 20, 3)
    assert np.abs(crop - RED).max() < 5


def test_file_names_stay_text_in_a_spreadsheet(exports):
    with (exports / "csv/images.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {row["filename"]: row for row in csv.DictReader(file)}
    assert {"'=1+1.png", "café & co.jpg"} <= rows.keys()
    assert (rows["a.png"]["topic"], rows["a.png"]["n_objects"], rows["turned.png"]["width"]) == ("cow", "2", "80")


def test_nothing_holds_exif_data_or_an_absolute_path(exports):
    assert b"SECRET-CAMERA" in (exports / "photos/sub_a.jpg").read_bytes()
    for name in ("coco", "yolo", "voc", "label_studio", "csv", "crops", "folders"):
        for path in filter(lambda path: path.is_file(), (exports / name).rglob("*")):
            assert b"SECRET-CAMERA" not in path.read_bytes()
            assert exports.name.encode() not in path.read_bytes()


def test_names_suit_every_file_system():
    names = UniqueNames()
    texts = ["a", "A", "a_2", "..", "", "CON", "-rf", "é", "e\u0301", "長" * 200]
    assert list(map(names.of, texts)) == ["a", "A_2", "a_2_2", "_", "__2", "_CON", "rf", "é", "é_2", "長" * 40]
    assert names.stem(PredictedImage(1, "x/v1.2.jpg", 1, 1, 0, 0, ())) == "x_v1_2"


@pytest.mark.parametrize("folder", ["yolo", "p/yolo"])
def test_yolo_keeps_the_rules_of_cvat_and_ultralytics(exports, folder):
    root = exports / folder
    # CVAT takes any other key for a split, and any file in a split's folder for an image.
    assert yaml.safe_load((root / "data.yaml").read_text()).keys() == {"train", "val", "names"}
    for path in root.glob("images/*/*"):
        assert path.suffix in (".jpg", ".png", ".bmp")
        assert path.suffix != ".jpg" or path.read_bytes().endswith(b"\xff\xd9")  # or Ultralytics rewrites it
        for line in (root / "labels" / path.parent.name / f"{path.stem}.txt").read_text().splitlines():
            index, *numbers = line.split()
            assert len(numbers) == (4 if folder == "yolo" else 8)
            assert int(index) < 3
            assert all(0 <= float(number) <= 1 for number in numbers)


def test_coco_and_voc_have_the_files_that_cvat_looks_for(exports):
    assert (exports / "coco/annotations/instances_default.json").read_bytes() == (
        exports / "coco/annotations.json"
    ).read_bytes()
    labels = [line.split(":") for line in (exports / "voc/labelmap.txt").read_text("utf-8").splitlines()[1:]]
    assert [(name, len(rest)) for name, *rest in labels] == [("cow", 3), (GOAT, 3)]


def test_flat_yolo_suits_label_studios_converter(exports):
    root = exports / "flat/yolo"
    assert (root / "classes.txt").read_text("utf-8") == f"cow\n{GOAT}\ntopic_3\n"
    assert {path.suffix for path in root.glob("images/*")} == {".jpg", ".png"}
    assert {path.stem for path in root.glob("images/*")} == {path.stem for path in root.glob("labels/*.txt")}
    assert sorted(boxes_of(Yolo(root=root, test="train+val").load()).values()) == EXPECTED
