"""The shapes of LabelMe, Label Studio and CVAT."""

import base64
import io
import json

import numpy as np
import pytest
from PIL import Image

from known_runs import boxes_of, save, write
from label_files import PERCENT, cvat, labelme, region, task
from objdisco import ObjdiscoError, mask_area
from objdisco_plugins.datasets.cvat import Cvat
from objdisco_plugins.datasets.label_studio import LabelStudio
from objdisco_plugins.datasets.labelme import LabelMe

SQUARE = [[10, 20], [40, 20], [40, 50], [10, 50]]


@pytest.fixture
def root(tmp_path):
    return save(tmp_path / "a.png").parent


def found(reader):
    objects = reader.load().test[0].truth.objects
    return [(tuple(np.round(item.box, 2)), item.mask and mask_area(item.mask)) for item in objects]


def shape(kind, points, **more):
    return {"label": "cow", "shape_type": kind, "points": points, **more}


def test_labelme_s_shapes(root):
    Image.fromarray(np.uint8([[0, 1, 1], [0, 0, 1]])).save(png := io.BytesIO(), "PNG")
    shapes = [
        shape(None, SQUARE, group_id=1),
        shape("polygon", [[50, 20], [60, 20], [60, 30], [50, 30]], group_id=1),
        shape("circle", [[30, 30], [36, 38]]),
        shape("mask", [[5, 6], [7, 7]], mask=base64.b64encode(png.getvalue()).decode()),
        shape("rectangle", [[70, 50], [85, 65]]),
        shape("point", [[1, 1]]),
    ]
    write(root / "a.json", labelme(*shapes, image="..\\old\\name.png"))
    assert found(LabelMe(root=root)) == [
        ((10, 20, 60, 50), 1000),
        ((20, 20, 40, 40), pytest.approx(314, abs=6)),
        ((6, 6, 8, 8), 3),
        ((70, 50, 80, 60), None),
    ]
    assert "points, lines or boxes of no area: 1" in LabelMe(root=root).load().notes[-1]


@pytest.mark.parametrize(("shapes", "expected"), [([], []), ([shape("point", [[1, 1]])], None)])
def test_an_image_with_only_points_is_not_empty(root, shapes, expected):
    write(root / "a.json", labelme(*shapes))
    assert boxes_of(LabelMe(root=root).load()) == {"a.png": expected}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (labelme(size=(160, 120)), "line 1: the labels are for 160 x 120"),
        (labelme(shape("blob", SQUARE)), "line 4: cannot read a shape of the type 'blob'"),
        (labelme(shape("mask", SQUARE, mask="AAAA")), "line 4: the mask is not a PNG"),
        (labelme(shape("polygon", SQUARE))[:60], "line 6: this is not valid JSON"),
    ],
)
def test_a_fault_of_labelme_s_names_the_file_and_line(root, content, message):
    write(save(root / "b.png").with_suffix(".json"), labelme())
    write(root / "a.json", content)
    with pytest.raises(ObjdiscoError, match=f"a.json, {message}"):
        LabelMe(root=root).load()


def brush(start, stop):
    """The pixels from `start` to `stop`, counted along the rows."""
    runs = ((0, start), (255, stop - start), (0, 80 * 60 - stop))
    bits = f"{80 * 60 * 4:032b}{7:05b}" + "1111" * 4 + "".join(f"100{4 * n - 1:016b}{value:08b}" for value, n in runs)
    return [int(bits[at : at + 8].ljust(8, "0"), 2) for at in range(0, len(bits), 8)]


def test_label_studio_s_regions(root):
    results = [
        region({**PERCENT, "x": 50, "rotation": 90}),
        region({"points": (np.divide(SQUARE, (80, 60)) * 100).tolist()}, "polygonlabels"),
        region({"x": 50, "y": 50, "radiusX": 25, "radiusY": 10}, "ellipselabels"),
        region({"rle": brush(165, 170)}, "brushlabels"),
        {"id": "r", "type": "rectangle", "value": PERCENT},
        region(PERCENT, "labels", id="r"),
        {"type": "relation", "from_id": "r", "to_id": "s"},
    ]
    write(root / "tasks.json", json.dumps([task(*results)]))
    assert found(LabelStudio(root=root)) == [
        ((10, 20, 40, 50), None),
        ((10, 20, 40, 50), 900),
        ((20, 24, 60, 36), pytest.approx(377, abs=8)),
        ((5, 2, 10, 3), 5),
        ((10, 20, 40, 50), None),
    ]


def test_only_what_a_person_submitted_is_a_label(root):
    for name in "bcd":
        save(root / f"{name}.png")
    guessed = task(image="b.png", annotations=[], predictions=[{"result": [region(PERCENT)]}])
    skipped = task(image="c.png", annotations=[{"result": [], "was_cancelled": True}])
    minimal = {"image": "d.png", "label": [{**PERCENT, "rectanglelabels": ["cow"], "original_width": 80}]}
    write(root / "tasks.json", json.dumps([task(), guessed, skipped, minimal]))
    assert list(boxes_of(LabelStudio(root=root).load()).values()) == [[], None, None, [("cow", (10, 20, 40, 50))]]
    write(root / "tasks.json", json.dumps([guessed]))
    with pytest.raises(ObjdiscoError, match="Predictions are not labels"):
        LabelStudio(root=root).load()


def test_cvat_s_shapes(root):
    shapes = [
        '<box label="cow" xtl="20" ytl="25" xbr="60" ybr="35" rotation="90.0"/>',
        '<polygon label="cow" points="10,20;40,20;40,50;10,50" group_id="2"/>',
        '<mask label="cow" rle="1, 2, 2, 1" left="50" top="6" width="3" height="2" group_id="2"/>',
        '<ellipse label="cow" cx="40" cy="30" rx="20" ry="6"/>',
    ]
    write(root / "annotations.xml", cvat(*shapes))
    assert found(Cvat(root=root)) == [
        ((35, 10, 45, 50), None),
        ((10, 6, 53, 50), 903),
        ((20, 24, 60, 36), pytest.approx(377, abs=8)),
    ]
    write(root / "annotations.xml", cvat(shapes[2].replace("1, 2, 2", "1, 2")))
    with pytest.raises(ObjdiscoError, match="line 3: the mask's runs"):
        Cvat(root=root).load()
