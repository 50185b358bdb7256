import numpy as np
import pytest
from PIL import Image

from known_runs import RED, boxes_of, save, scene, write
from objdisco import BACKGROUND, VOID, ObjdiscoError
from objdisco_plugins.datasets.voc import Voc
from objdisco_plugins.datasets.voc_annotations import read_2006

TEXT_2006 = """# PASCAL Annotation Version 1.00
Objects with ground truth : 2 { "PAScowLeft" "PASbusTruncDifficult" }
Bounding box for object 1 "PAScowLeft" (Xmin, Ymin) - (Xmax, Ymax) : (1, 3) - (50, 19)
Bounding box for object 2 "PASbusTruncDifficult" (Xmin, Ymin) - (Xmax, Ymax) : (26, 9) - (68, 25)
"""


def box(*corners):
    tags = ("xmin", "ymin", "xmax", "ymax")
    return "<bndbox>" + "".join(f"<{tag}>{at}</{tag}>" for tag, at in zip(tags, corners, strict=False)) + "</bndbox>"


def xml(*objects, size=(80, 60)):
    head = (
        f"<annotation><filename>wrong.jpg</filename>\n<size><width>{size[0]}</width><height>{size[1]}</height></size>\n"
    )
    return head + "".join(f"<object>{item}</object>\n" for item in objects) + "</annotation>"


COW = "<name>cow</name>" + box(11, 21, 40, 50)


def test_the_official_layout_with_its_quirks(tmp_path):
    person = f"<part><name>head</name>{box(2, 2, 3, 3)}</part><name> person </name>{box(1.5, 1, 30.25, 60)}"
    for stem, content in {
        "a": xml(person, COW + "<difficult>1</difficult>"),
        "b.1": xml(size=(0, 0)),
        "c": None,
    }.items():
        save(tmp_path / f"JPEGImages/{stem}.jpg")
        if content:
            write(tmp_path / f"Annotations/{stem}.xml", content)
    write(tmp_path / "ImageSets/Main/train.txt", "a\r\n\r\n")
    write(tmp_path / "ImageSets/Main/val.txt", "\ufeffb.1\nc.jpg")
    write(tmp_path / "ImageSets/Main/cow_val.txt", "c -1")
    dataset = Voc(root=tmp_path, test="train+val").load()
    assert boxes_of(dataset) == {
        "JPEGImages/a.jpg": [("person", (0.5, 0, 30.25, 60)), ("cow", (10, 20, 40, 50))],
        "JPEGImages/b.1.jpg": [],
        "JPEGImages/c.jpg": None,
    }
    assert [item.difficult for item in dataset.train[0].truth.objects] == [False, True]
    with pytest.raises(ObjdiscoError, match=r"Choose from: all, train, val\."):
        Voc(root=tmp_path, test="test").load()
    write(tmp_path / "ImageSets/Main/val.txt", "c\nd")
    with pytest.raises(ObjdiscoError, match=r"val\.txt, line 2: there is no image 'd'"):
        Voc(root=tmp_path).load()


@pytest.mark.parametrize(
    ("image", "label"),
    [("a.png", "a.xml"), ("images/a.png", "annotations/a.XML"), ("JPEGImages/x/a.png", "Annotations/x/a.xml")],
)
def test_labelling_tools_layouts_have_no_split(tmp_path, image, label):
    save(tmp_path / image)
    write(tmp_path / label, xml(COW))
    write((tmp_path / label).with_stem("orphan"), xml(COW))
    dataset = Voc(root=tmp_path).load()
    assert boxes_of(dataset) == {image: [("cow", (10, 20, 40, 50))]}
    assert [sample.file_name for sample in dataset.train] == [image]
    assert "orphan" in dataset.notes[0]
    assert "no split" in dataset.notes[1]


def test_splits_from_sub_folders_or_a_fraction(tmp_path):
    for index, name in enumerate(["train/a", "train/b", "valid/a"]):
        save(tmp_path / f"{name}.png", scene(seed=index))
        write(tmp_path / f"{name}.xml", xml(COW))
    assert list(boxes_of(Voc(root=tmp_path).load())) == ["valid/a.png"]
    dataset = Voc(root=tmp_path, test_fraction=0.5).load()
    assert sorted(sample.file_name for sample in dataset.train + dataset.test) == ["train/a.png", "train/b.png"]


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_labels_on_a_turned_photo_come_upright_either_way(tmp_path, orientation):
    upright = scene((RED, (10, 20, 40, 50)))
    stored = np.asarray(Image.open(save(tmp_path / "JPEGImages/stored.png", upright, orientation)))[..., 1] == 0
    save(tmp_path / "JPEGImages/upright.png", upright, orientation)
    x0, y0, x1, y1 = Image.fromarray(stored).getbbox()
    write(tmp_path / "Annotations/stored.xml", xml("<name>cow</name>" + box(x0 + 1, y0 + 1, x1, y1), size=(60, 80)))
    write(tmp_path / "Annotations/upright.xml", xml(COW))
    save(tmp_path / "SegmentationClass/stored.png", Image.fromarray(stored * np.uint8(10)))
    dataset = Voc(root=tmp_path).load()
    assert list(boxes_of(dataset).values()) == [[("cow", (10, 20, 40, 50))]] * 2
    np.testing.assert_array_equal(dataset.test[0].truth.class_map(("cow",)) == 0, np.asarray(upright)[..., 1] == 0)


def test_class_masks(tmp_path):
    save(tmp_path / "JPEGImages/a.jpg", scene(size=(3, 1)))
    write(tmp_path / "Annotations/a.xml", xml(size=(3, 1)))
    save(tmp_path / "SegmentationClass/a.png", Image.fromarray(np.uint8([[0, 10, 255]])))
    truth = Voc(root=tmp_path).load().test[0].truth
    assert truth.class_map(("cow",)).tolist() == [[BACKGROUND, 0, VOID]]
    save(tmp_path / "SegmentationClass/a.png", scene(size=(3, 1)))
    with pytest.raises(ObjdiscoError, match="not a usable VOC class mask"):
        truth.class_map(("cow",))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "line 1: this is not valid XML"),
        (xml(COW)[:-20], "line 3: this is not valid XML"),
        ("<annotations><image/></annotations>", "line 1: a VOC file begins with <annotation>"),
        ('<?xml version="1.0" encoding="GBK"?><annotation/>', "line 1: .* Save the file as UTF-8"),
        (xml(COW, box(1, 1, 5, 5)), "line 4: an <object> needs a <name>"),
        (xml(COW + box(1, 1, 5, 5)), "line 3: .* one <bndbox>"),
        (xml(COW + "<name>ox</name>"), "line 3: there is more than one <name>"),
        (xml(COW + "<difficult>2</difficult>"), "line 3: <difficult> must be"),
        (xml("<name>a</name>\n" + box(1, 1, 5)), "line 4: <ymax> must be a number"),
        (xml("<name>a</name>" + box(9, 1, 5, 5)), "line 3: a box needs xmin <= xmax"),
        (xml("<name>a</name>" + box(0.1, 0.1, 0.5, 0.5)), "line 3: the box must be in pixels"),
        (xml(COW).replace("object", "item"), "line 3: this <bndbox> is not in an <object>"),
        (xml(COW, size=(160, 120)), "line 2: the labels are for 160 x 120 pixels, but a.png is 80 x 60"),
    ],
)
def test_a_fault_names_the_file_and_line(tmp_path, content, message):
    save(tmp_path / "a.png")
    write(tmp_path / "a.xml", content)
    with pytest.raises(ObjdiscoError, match=f"a.xml, {message}"):
        Voc(root=tmp_path).load()


def test_no_labels_or_labels_for_either_of_two_images_are_refused(tmp_path):
    save(tmp_path / "a.png")
    save(tmp_path / "a.jpg")
    with pytest.raises(ObjdiscoError, match="Try data=folder"):
        Voc(root=tmp_path).load()
    write(tmp_path / "a.xml", xml(COW))
    with pytest.raises(ObjdiscoError, match=r"could be 'a\.jpg' or 'a\.png'"):
        Voc(root=tmp_path).load()


def test_2006_text(tmp_path):
    save(tmp_path / "PNGImages/a.png")
    path = write(tmp_path / "Annotations/a.txt", TEXT_2006)
    objects = Voc(root=tmp_path).load().test[0].truth.objects
    assert [(o.name, o.box, o.difficult) for o in objects] == [
        ("cow", (0, 2, 50, 19), False),
        ("bus", (25, 8, 68, 25), True),
    ]
    for content, line in ((TEXT_2006[:-5], 4), (TEXT_2006.replace(": 2", ": 3"), 2), ("0 .5 .5 .1 .1", 1)):
        with pytest.raises(ObjdiscoError, match=f"a.txt, line {line}:"):
            read_2006(write(path, content))


def test_real_files(real_data):
    found = [read_2006(path) for path in (real_data / "voc2006_sample/MoreAnnotations").glob("*.txt")]
    assert len({item.name for objects in found for item in objects}) == 10
    dataset = Voc(root=real_data / "voc2007").load()
    assert (len(dataset.train), len(dataset.test), len(dataset.classes)) == (727, 428, 20)
