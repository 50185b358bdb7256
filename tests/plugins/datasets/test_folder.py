import pytest

from known_runs import boxes_of, save, scene, write
from objdisco import ObjdiscoError, mark
from objdisco_plugins.datasets.folder import Folder

HEADER = "filename,class,xmin,ymin,xmax,ymax\n"
CLEAN = f"{HEADER}cows/a.png,cow,1,2.5,30,40\ncows/a.png,calf,5,6,7,8\n-café.png,,,,,\n"


@pytest.fixture
def root(tmp_path):
    for index, name in enumerate(["cows/a.png", "cows/b.png", "background/a.png", "-café.png"]):
        save(tmp_path / name, scene(seed=index))
    return tmp_path


def test_sub_folders_are_labels_unless_turned_off(root):
    dataset = Folder(root=root).load()
    assert [sample.truth.has_object for sample in dataset.test] == [None, False, True, True]
    assert dataset.classes == ("cows",)
    assert all(sample.truth.label is None for sample in Folder(root=root, folder_labels=False).load().test)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("2.5", "2,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(HEADER, "File Name, CLASS,x_min,Y_Min,XMax,YMAX,\n"),
        "Boxes, May\n\n" + CLEAN.replace("\n", "\n,,,,,\n\n"),
        CLEAN.replace("cows/", ".\\cows\\").replace("é", "e\u0301").replace("-caf", "'-caf"),
        CLEAN.replace(",cow,", ', "cow",'),
    ],
)
def test_boxes_as_a_spreadsheet_saves_them(root, saved):
    write(root / "Boxes.CSV", saved)
    assert boxes_of(Folder(root=root).load()) == {
        "-café.png": [],
        "background/a.png": [],
        "cows/a.png": [("cow", (1, 2.5, 30, 40)), ("calf", (5, 6, 7, 8))],
        "cows/b.png": None,
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "line 1: the header"),
        (HEADER, "line 1: there are no rows"),
        ("filename,class,x,y,w,h\n", "line 1: the header needs exactly one column each named xmin"),
        (CLEAN + "gone.png,cow,1,2,3,4", "line 5: there is no image 'gone.png'"),
        (CLEAN + "cows/b.png,cow,1,2,3", "line 5: ymax must be a number"),
        (CLEAN + "cows/b.png,cow,1,2,nan,4", "line 5: xmax must be a number"),
        (CLEAN + "cows/b.png,cow,1,2,3,4,5", "line 5: the row has more cells"),
        (CLEAN + "cows/b.png,,1,2,3,4", "line 5: the box has no class"),
        (CLEAN + "cows/b.png,cow,9,2,3,4", "line 5: a box needs xmin < xmax"),
        (CLEAN + "cows/b.png,cow,.1,.2,.3,.4", "line 5: the box must be in pixels"),
        (CLEAN + "cows/b.png,cow,100,2,130,4", "line 5: the box lies outside"),
        (CLEAN + 'cows/b.png,cow,1,2,"1,030",4', "line 5: '1,030' could hold thousands"),
        (CLEAN.replace(",", ";") + "cows/b.png;cow;1.005;2;1.030;4", "line 5: '1.005' could hold thousands"),
        (CLEAN.encode("cp1252"), "line 4: this is not UTF-8"),
    ],
)
def test_a_fault_names_the_file_and_line(root, content, message):
    write(root / "boxes.csv", content)
    with pytest.raises(ObjdiscoError, match=f"boxes.csv, {message}"):
        Folder(root=root).load()


def test_names_that_look_the_same_are_one_class_and_near_ones_are_pointed_out(root):
    names = ["bébé cow", "be\u0301bé\u00a0cow", "Cow", "cow."]
    write(root / "boxes.csv", HEADER + "".join(f"cows/a.png,{name},1,2,3,4\n" for name in names))
    dataset = Folder(root=root).load()
    assert dataset.classes == ("Cow", "bébé cow", "cow.")
    assert dataset.notes[0].startswith("'Cow' and 'cow.' count as different")


def test_the_size_that_a_table_states_is_the_image_s(root):
    save(root / "turned.jpg", orientation=6)
    header = "filename,width,height,class,xmin,ymin,xmax,ymax\n"
    write(root / "_annotations.csv", header + "turned.jpg,60,80,cow,10,20,40,50\ncows/a.png,30,30,cow,10,20,40,50\n")
    boxes = boxes_of(Folder(root=root).load())
    assert (boxes["turned.jpg"], boxes["cows/a.png"]) == ([("cow", (30, 10, 60, 40))], [("cow", (10, 20, 40, 50))])
    write(root / "_annotations.csv", header + "cows/a.png,160,120,cow,10,20,40,50\n")
    with pytest.raises(ObjdiscoError, match="line 2: the labels are for 160 x 120"):
        Folder(root=root).load()


def test_partial_boxes_leave_an_empty_image_empty(root):
    write(root / "boxes.csv", CLEAN)
    truths = {sample.file_name: sample.truth for sample in Folder(root=root, partial=True).load().train}
    assert [name for name, truth in truths.items() if truth.partial] == ["cows/a.png"]
    assert truths["-café.png"].has_object is False


def test_what_is_left_out_is_counted_and_named(root):
    write(root / "b.NEF", b"raw")
    write(root / "cells.czi", b"")
    save(root / "stack.tif", save_all=True, append_images=[scene()] * 5)
    mark(save(root / "copied/images/a.jpg").parents[1], "export")
    notes = "\n".join(Folder(root=root).load().notes)
    for expected in (
        "1, such as b.NEF",
        "1, such as cells.czi",
        "5 more. Files with several: 1, such as stack.tif",
        "1, such as copied",
    ):
        assert expected in notes
