import pytest

from known_runs import boxes_of, save, scene, write
from objdisco import ObjdiscoError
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
