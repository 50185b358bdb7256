"""Seeded property tests: any boxes come back as they were written, and any damage gives boxes or a clear error."""

import csv
import io
import json
import math
from xml.sax.saxutils import escape

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from known_runs import boxes_of, save, write
from objdisco import ObjdiscoError
from objdisco_plugins.datasets.coco import Coco
from objdisco_plugins.datasets.folder import Folder
from objdisco_plugins.datasets.voc import Voc
from objdisco_plugins.datasets.yolo import Yolo

WIDTH, HEIGHT = 80, 60
seeded = settings(derandomize=True, deadline=None, database=None)


def spans(side):
    return st.integers(0, side - 2).flatmap(lambda low: st.tuples(st.just(low), st.integers(low + 2, side)))


words = st.text("abzé中09,;\"'<&#:-=[", min_size=1, max_size=5) | st.sampled_from(["no", "null", "1e3", "xmin"])
names = st.lists(words, min_size=1, max_size=2).map(" ".join)
boxes = st.tuples(spans(WIDTH), spans(HEIGHT)).map(lambda sides: (sides[0][0], sides[1][0], sides[0][1], sides[1][1]))
objects = st.lists(st.tuples(names, boxes), min_size=1, max_size=4)


def as_csv(found):
    text = io.StringIO()
    rows = [("a.png", name, *box) for name, box in found]
    header = ("filename", "class", "xmin", "ymin", "xmax", "ymax")
    csv.writer(text, delimiter=",;\t"[len(found) % 3]).writerows([header, *rows])
    return {"boxes.csv": text.getvalue()}


def as_voc(found):
    items = (
        f"<object><name>{escape(name)}</name><difficult>0</difficult>\n<bndbox><xmin>{x0 + 1}</xmin><ymin>{y0 + 1}"
        f"</ymin><xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object>\n"
        for name, (x0, y0, x1, y1) in found
    )
    return {"a.xml": f"<annotation><size><width>80</width><height>60</height></size>\n{''.join(items)}</annotation>"}


def as_coco(found):
    annotations = [
        {"image_id": 5, "category_id": 7 * index, "bbox": [x0, y0, x1 - x0, y1 - y0]}
        | {"segmentation": [[x0, y0, x1, y0, x1, y1]] if index else {"size": [60, 80], "counts": "0Pf4"}}
        for index, (_, (x0, y0, x1, y1)) in enumerate(found)
    ]
    categories = [{"id": 7 * index, "name": name} for index, (name, _) in enumerate(found)]
    images = [{"id": 5, "file_name": "a.png", "width": WIDTH, "height": HEIGHT}]
    content = {"images": images, "categories": categories, "annotations": annotations}
    return {"labels.json": json.dumps(content, ensure_ascii=False)}


def as_yolo(found):
    lines = (
        f"{index} {(x0 + x1) / 2 / WIDTH} {(y0 + y1) / 2 / HEIGHT} {(x1 - x0) / WIDTH} {(y1 - y0) / HEIGHT}\n"
        for index, (_, (x0, y0, x1, y1)) in enumerate(found)
    )
    description = {"names": [name for name, _ in found], "train": "."}
    return {"a.txt": "".join(lines), "data.yaml": yaml.safe_dump(description, allow_unicode=True)}


@pytest.fixture(
    scope="module",
    params=[(Folder, as_csv), (Voc, as_voc), (Coco, as_coco), (Yolo, as_yolo)],
    ids=["csv", "voc", "coco", "yolo"],
)
def labelled(request, tmp_path_factory):
    """A reader of a folder with one image, and the function that gives its label files."""
    reader, files = request.param
    return reader(root=save(tmp_path_factory.mktemp("labels") / "a.png").parent), files


@settings(seeded, max_examples=30)
@given(objects, st.sampled_from(["", "\ufeff"]), st.booleans())
def test_boxes_come_back_as_written(labelled, found, mark, windows):
    reader, files = labelled
    for name, text in files(found).items():
        write(reader.root / name, mark + text.replace("\r", "").replace("\n", "\r\n" if windows else "\n"))
    assert boxes_of(reader.load()) == {"a.png": found}


STRAY = [
    b"",
    b"\0",
    b"\xff",
    b"-",
    b"9" * 400,
    b"e999",
    b"nan",
    b"\n",
    b'"',
    b",",
    b"[",
    b"<",
    b"&",
    b"*a",
    b": ",
    b".",
]


@settings(seeded, max_examples=150)
@given(st.randoms(use_true_random=True), st.sampled_from(STRAY))
def test_damage_gives_usable_boxes_or_an_error_that_names_the_place(labelled, random, stray):
    reader, files = labelled
    contents = {name: text.encode() for name, text in files([("cow", (1, 2, 30, 40)), ("ox", (5, 6, 80, 60))]).items()}
    name = random.choice(sorted(contents))
    start = random.randrange(len(contents[name]))
    contents[name] = contents[name][:start] + stray + contents[name][start + random.choice([0, 1, 3, 1000]) :]
    for name, data in contents.items():
        write(reader.root / name, data)
    try:
        dataset = reader.load()
    except ObjdiscoError as error:
        problem = str(error)
    else:
        for item in dataset.test[0].truth.objects or ():
            x0, y0, x1, y1 = item.box
            assert item.name in dataset.classes
            assert all(map(math.isfinite, item.box))
            assert x0 <= min(x1, WIDTH)
            assert y0 <= min(y1, HEIGHT)
        return
    assert str(reader.root) in problem
