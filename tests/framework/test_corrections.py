import os
import shutil
from pathlib import Path

import pytest

from objdisco import Corrections, ObjdiscoError, RunFolder, Selection
from objdisco.storage.corrections_format import Action, ImageChange, Undo
from released_runs import released_run

VERSION_1 = Path(__file__).parent / "saved_corrections/version_1"


@pytest.fixture
def run(tmp_path):
    run = released_run("discovered", tmp_path)
    shutil.copytree(VERSION_1, run / "review")
    return run


def test_corrections_of_format_version_1_open_whole(run):
    folder = RunFolder.open(run)
    selection = Selection(folder, folder.corrections.min_score)
    found = [(i.file_name, selection.names[o.topic], o.source, o.score) for i in selection for o in i.detections]
    assert found == [
        ("more/scene_7.jpg", "ballé", "user", 1),
        ("scene_0.jpg", "topic_4", "model", 0.75),
        ("scene_1.jpg", "crate", "model", pytest.approx(0.94, abs=0.01)),
        ("scene_4.jpg", "crate", "user", 1),
    ]
    assert [o.mask.sum() for i in selection for o in i.detections if o.source == "user"] == [1491, 6144]
    assert [image.file_name for image in folder.images() if image.checked] == ["more/scene_6.jpg", "scene_4.jpg"]
    assert selection.classes == ("crate", "topic_4", "ballé")
    assert (folder.corrections.min_score, folder.corrections.to_redo.label) == (0.6, "Rename crate to mistake")
    assert len(folder.corrections.contents) == 4


def test_a_line_that_a_crash_cut_short_is_ignored_and_then_replaced(run):
    journal = run / "review/corrections.jsonl"
    whole = journal.read_bytes()
    journal.write_bytes(whole + b'{"type":"action","label":"Set the thresh')
    corrections = Corrections.open(run)
    assert corrections.min_score == 0.6
    corrections.record(Undo())
    assert journal.read_bytes().startswith(whole)
    assert Corrections.open(run).min_score == 0.5


def test_two_writers_keep_each_other_s_actions(run):
    first, second = Corrections.open(run), Corrections.open(run)
    odd_name = os.fsdecode(b"caf\xe9.jpg")
    first.record(Action(odd_name, {odd_name: ImageChange(checked=True)}))
    second.record(Action("", min_score=0.1))
    both = Corrections.open(run)
    assert (both.images[odd_name].checked, both.min_score) == (True, 0.1)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("corrections.jsonl", b'"format_version":1', b'"format_version":2', "Upgrade objdisco"),
        ("corrections.jsonl", b'{"type":"redo"}', b"\xff", "Line 9 of"),
        ("guesses.npz", b"PK", b"??", "Delete it"),
    ],
)
def test_a_newer_or_damaged_file_is_named_and_left_alone(run, name, old, new, message):
    path = run / "review" / name
    path.write_bytes(content := path.read_bytes().replace(old, new))
    with pytest.raises(ObjdiscoError, match=message):
        list(RunFolder.open(run).images())
    assert path.read_bytes() == content
