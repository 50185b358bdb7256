import json
import threading
from dataclasses import replace

from command_line import wait_until
from objdisco import ObjdiscoError, RunFolder
from objdisco_plugins.review.teaching import Teaching
from review_app import BELOW, LEARNS, LEFT, RIGHT, ColourClassroom, ColourOutliner, corrected, opened


def test_one_correction_spreads_and_the_app_shows_what_changed(run):
    with opened(run, LEARNS) as app:
        assert not (run / "model/taught.json").exists()
        assert app.get("queue", limit=2) == [5, 4]
        app.act("accept", objects=app.objects(2)[1:], to="cherry")
        assert app.counts() == {"topic_1": 2, "topic_2": 2, "topic_3": 0, "cherry": 3}
        learning = app.get("state")["learning"]
        assert (learning["changes"], learning["accuracy"]["recall"]) == ({"found": 0, "moved": 2, "dropped": 0}, 0.8)
        changed = app.get("crops", pile="changed")["objects"]
        assert [(crop["image"], crop["change"]) for crop in changed] == [(3, "moved"), (4, "moved")]
        assert "cherry" in json.loads((run / "model/taught.json").read_text())
        assert corrected(run)["4.png"] == {("cherry", BELOW, "model")}

        app.act("undo")
        assert app.counts() == {"topic_1": 5, "topic_2": 2, "topic_3": 0}
        assert list(RunFolder(run).images()) == list(RunFolder(run).original_images())


def test_what_the_user_has_decided_never_changes(run):
    with opened(run, LEARNS) as app:
        app.act("reject", objects=app.objects(2)[:1])
        assert app.settled()["learning"]["changes"]["dropped"] == 1
        app.act("accept", objects=app.objects(3)[:1])
        app.act("accept", objects=app.objects(4), to="cherry")
        app.act("accept", objects=app.objects(0)[1:], to="pear")
        app.settled()
    assert corrected(run)["3.png"] == {("topic_1", LEFT, "user")}
    assert corrected(run)["2.png"] == {("cherry", LEFT, "model")}
    assert ("pear", RIGHT, "user") in corrected(run)["0.png"]


def test_learning_blocks_no_action_and_an_open_image_keeps_its_guesses(run):
    classroom = ColourClassroom(RunFolder(run))
    with opened(run, Teaching(lambda _: classroom, ColourOutliner)) as app:
        shown = app.objects(4)
        classroom.may_learn.clear()
        app.act("reject", objects=app.objects(2)[1:])
        assert app.act("rename", kind=0, name="apple")["state"]["learning"]["status"] == "learning"
        assert app.get("preview", format="yolo")["objects"]["apple"] == 4
        classroom.may_learn.set()
        assert app.counts()["apple"] == 2
        held = app.get("images/4", fresh=False)
        assert (held["objects"], held["newer"]) == (shown, True)
        app.act("complete", image=4, objects=shown)
    assert corrected(run)["4.png"] == {("apple", BELOW, "user")}


def test_a_pause_brings_the_slower_step_and_an_export_stops_it(run, monkeypatch):
    class Refining(ColourClassroom):
        def refine(self, said):
            self.may_refine.wait()
            image = self.images[3]
            self.images[3] = replace(image, detections=tuple(replace(o, score=self.score) for o in image.detections))
            return False

    monkeypatch.setattr("objdisco_plugins.review.learning.IDLE_SECONDS_BEFORE_REFINING", 0)
    classroom = Refining(RunFolder(run))
    classroom.may_refine, classroom.score = threading.Event(), 0.9
    with opened(run, Teaching(lambda _: classroom, ColourOutliner)) as app:

        def wait_for(status):
            wait_until(lambda: app.get("state")["learning"]["status"] == status)

        app.act("rename", kind=2, name="plum")
        wait_for("refining")
        classroom.may_refine.set()
        wait_for("ready")
        assert app.counts()["plum"] == 1

        classroom.may_refine, classroom.score = threading.Event(), 0.1
        app.act("rename", kind=0, name="apple")
        wait_for("refining")
        exported = app.post("exports", format="csv")["objects"]
        classroom.may_refine.set()
        wait_for("ready")
        assert app.counts() == exported


def test_a_lesson_that_fails_is_shown_and_is_learned_when_the_app_next_starts(run):
    class Failing(ColourClassroom):
        def learn(self, said, kinds):
            if said:
                raise ObjdiscoError("The disk is full.")
            return super().learn(said, kinds)

    with opened(run, Teaching(Failing, ColourOutliner)) as app:
        app.act("accept", objects=app.objects(4), to="cherry")
        assert app.counts()["cherry"] == 1
        assert app.get("state")["learning"].items() >= {"status": "failed", "problem": "The disk is full."}.items()
    with opened(run, LEARNS) as app:
        assert app.counts()["cherry"] == 3
    with opened(run) as app:  # on a machine that cannot learn
        assert app.counts()["cherry"] == 3
