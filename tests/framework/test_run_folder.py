"""A run that starts again in a folder deletes nothing that a user may have touched."""

import shutil

import pytest

from known_runs import FAST, KNOWN, RED, command, known_run, save, scene, write
from objdisco.data.naming import renamed, topics_called
from objdisco.storage.corrections import Corrections


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("again")
    save(folder / "photos/a.png", scene((RED, (0, 0, 9, 9))))
    return known_run(folder / "photos", folder / "run")


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def again(original, run, *arguments):
    return command(original.parent / "photos", *KNOWN, *FAST, f"runs_dir={run.parent / 'r'}", f"out={run}", *arguments)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("work", ["exports", "the topics' names", "your corrections"])
def test_a_run_without_its_predictions_keeps_the_users_work(original, run, capsys, work):
    if work == "your corrections":
        Corrections.begin(run)
    else:
        arguments = () if work == "exports" else ("names.topic_1=cow", f"out={run.parent / 'elsewhere'}")
        assert command("export", run, "exporters=[csv]", *arguments) == 0
    (run / "predictions.json").unlink()
    before = files_in(run)
    assert again(original, run) == 1
    assert f"it holds {work}," in capsys.readouterr().err
    assert files_in(run) == before


def test_an_interrupted_run_starts_again_and_keeps_its_exports(original, run):
    (run / "predictions.json").rename(run / ".predictions.partial")
    corrected = write(run / "exports/csv/objects.csv", "corrected")
    assert again(original, run, "exporters=[csv]") == 0
    assert corrected.read_text() == "corrected"
    assert (run / "exports/csv_2/objects.csv").is_file()


def test_a_topic_named_after_another_does_not_hide_it():
    changes = {"topic_2": "topic_4", "topic_4": "y"}
    names = renamed(("topic_1", "topic_2", "topic_3", "topic_4"), changes)
    assert names == renamed(names, changes) == ("topic_1", "topic_4", "topic_3", "y")
    assert topics_called("topic_4", names) == [1, 3]
    assert renamed(names, {"topic_4": "z"}) == ("topic_1", "topic_4", "topic_3", "z")
    assert renamed(("topic_2", "topic_2"), {"topic_2": "a"}) == ("a", "a")
    assert renamed(("topic_2", "topic_2"), {"topic_1": "b", "topic_2": "a"}) == ("b", "a")
