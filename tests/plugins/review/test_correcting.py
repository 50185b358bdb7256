import json

import pytest

from known_runs import YELLOW, command, known_run, save, scene
from objdisco import ObjdiscoError, RunFolder, export_formats
from objdisco.storage.models import saved_topics
from objdisco_plugins.review.teaching import Teaching
from released_runs import released_run
from review_app import BELOW, LEFT, RIGHT, corrected, opened


def test_counts_follow_the_threshold_and_the_command_exports_the_same(run):
    with opened(run) as app:
        assert app.counts() == {"topic_1": 5, "topic_2": 2, "topic_3": 0}
        app.act("threshold", min_score=0.7)
        app.act("accept", objects=app.objects(3)[1:], to="plum")
        assert app.counts() == {"topic_1": 2, "topic_2": 2, "topic_3": 0, "plum": 1}
        assert [card["n_images"] for card in app.get("kinds")] == [2, 2, 0, 1]
        assert command("export", run, "exporters=[csv]") == 0
        assert json.loads((run / "exports/csv/export.json").read_text())["objects"] == app.counts()


def test_each_format_s_preview_has_the_counts_of_its_export(run):
    with opened(run) as app:
        app.act("reject", objects=app.objects(4))
        app.act("empty", image=5)
        for name in export_formats(RunFolder(run)):
            preview = app.get("preview", format=name)
            export = app.post("exports", format=name, version=preview.pop("version"))
            record = json.loads((run / "exports" / name / "export.json").read_text())
            assert preview["objects"] == app.counts()
            assert preview.items() <= export.items()
            assert preview.items() <= record.items()
        stale = app.get("preview", format="coco")["version"]
        app.act("undo")
        assert app.client.post("/api/exports", json={"format": "coco", "version": stale}).status_code == 409


def test_crops_are_sorted_paged_and_judged(run):
    with opened(run) as app:

        def images(**query):
            return [crop["image"] for crop in app.get("crops", kind=0, **query)["objects"]]

        assert (images(order="doubt"), images(order="score", start=1, limit=2)) == ([2, 3, 4, 0, 1], [1, 2])
        like = {"order": "likeness", "like_image": 1, "like_box": "10,10,50,40"}
        while "waiting" in app.get("crops", **like):
            pass
        assert set(images(**like)[:2]) == {0, 1}
        page = app.get("crops", kind=0)["objects"]
        app.act("judge", accepted=page[1:], rejected=page[:1])
        assert (images(), images(pile="rejected"), len(images(pile="accepted"))) == ([], [2], 4)
        app.act("restore", objects=page[:1])
        assert images() == [2]


def test_objects_are_clicked_drawn_adjusted_and_deleted(run):
    with opened(run) as app:
        clicked = app.act("draw", image=1, point=[70, 90], to="orange")["drawn"]
        assert clicked["box"] == list(BELOW)
        zoomed = [
            app.act("draw", image=4, point=[70, 90], view=view)["drawn"]["box"]
            for view in ([50, 70, 900, 900], [65, 85, 80, 120], [0, 0, 9, 9])
        ]
        assert zoomed == [list(BELOW), [65, 85, 80, 110], list(BELOW)]
        assert app.act("draw", image=3, box=[88, 18, 500, 62])["drawn"]["box"] == [88, 18, 160, 62]
        app.act("draw", image=0, box=[10, 10, 20, 20], replaces=app.objects(0)[0])
        app.act("reject", objects=app.objects(2)[:1])
    found = corrected(run)
    assert found["0.png"] == {("topic_1", (10, 10, 20, 20), "user"), ("topic_2", RIGHT, "model")}
    assert found["1.png"] == {("orange", BELOW, "user"), ("topic_1", LEFT, "model")}
    assert found["2.png"] == {("topic_1", LEFT, "model")}
    assert ("topic_3", (88, 18, 160, 62), "user") in found["3.png"]  # the kind of the faint guess under it
    areas = [image.detections[0].mask.sum() for image in RunFolder(run).images() if image.detections]
    assert areas[:4] == [100, 1200, 1200, 1600]


def test_without_a_network_a_box_is_its_own_mask_and_a_click_says_so(run):
    def no_weights(pixels):
        raise ObjdiscoError("There are no weights.")

    with opened(run, Teaching(lambda run: None, no_weights)) as app:
        app.act("draw", image=5, box=[1, 2, 11, 22])
        refusal = app.client.post("/api/actions", json={"type": "draw", "image": 5, "point": [5, 5]})
    assert "drag a box instead. There are no weights." in refusal.json()["detail"]
    assert [found.area for found in list(RunFolder(run).images())[5].detections] == [200]


def test_a_complete_image_holds_what_was_shown_whatever_the_threshold(run):
    with opened(run) as app:
        shown = app.objects(0)
        app.act("reject", objects=shown[1:])  # in another tab
        app.act("complete", image=0, objects=shown)
        app.act("complete", image=3, objects=app.objects(3)[:1])
        app.act("accept", objects=app.objects(2))
        app.act("empty", image=2)
        app.act("threshold", min_score=0)
        assert set(app.get("queue", limit=9)) == {1, 4, 5}
        found = corrected(run)
        assert (found["0.png"], found["2.png"]) == ({("topic_1", LEFT, "user")}, set())
        assert found["3.png"] == {("topic_1", LEFT, "user")}
        app.act("reopen", image=3)
        assert len(corrected(run)["3.png"]) == 2
        app.act("restore", objects=app.objects(0))
        assert corrected(run)["0.png"] == {("topic_1", LEFT, "model")}


def test_kinds_are_named_discarded_and_split(run):
    with opened(run) as app:
        app.act("discard", kinds=[1, 2])
        while "waiting" in (proposal := app.get("split", kind=0)):
            pass
        assert [group["size"] for group in proposal["groups"]] == [3, 2]
        names = zip(("cherry", "apple"), proposal["groups"], strict=True)
        app.act("split", kind=0, groups=[{"name": name, "objects": group["objects"][:1]} for name, group in names])
        assert app.counts() == {"cherry": 3, "apple": 2}
        assert sorted(source for found in corrected(run).values() for *_, source in found) == 3 * ["model"] + 2 * [
            "user"
        ]
        assert saved_topics(run / "model").names[0] == "cherry"
        app.act("undo")
        assert app.counts() == {"topic_1": 5}
        assert saved_topics(run / "model").names[0] == "topic_1"


def test_an_object_that_two_merged_kinds_found_counts_once(tmp_path):
    for seed in range(2):
        save(tmp_path / f"photos/{seed}.png", scene((YELLOW, (20, 10, 60, 30)), seed=seed))
    with opened(known_run(tmp_path / "photos", tmp_path / "run")) as app:
        app.act("rename", kind=0, name="fruit")
        assert app.act("rename", kind=1, name=" fruit ")["message"] == "Merge topic_2 into fruit"
        assert app.counts() == app.get("preview", format="coco")["objects"] == {"fruit": 2, "topic_3": 0}
        assert len(app.objects(0)) == 1


def test_names_given_to_the_export_command_show_in_the_app(run):
    assert command("export", run, "exporters=[csv]", "names.topic_1=apple") == 0
    with opened(run) as app:
        assert command("export", run, "exporters=[csv]", "names.topic_2=pear") == 0
        assert list(app.counts()) == ["apple", "pear", "topic_3"]


def test_every_action_can_be_undone_and_redone_after_a_move(run, tmp_path):
    with opened(run) as app:
        states = [corrected(run)]
        for action in (
            {"type": "accept", "objects": app.objects(0), "to": "new"},
            {"type": "rename", "kind": 0, "name": "apple"},
            {"type": "threshold", "min_score": 0.2},
            {"type": "discard", "kinds": [1]},
            {"type": "empty", "image": 0},
        ):
            app.act(**action)
            states.append(corrected(run))
            assert states[-1] != states[-2]
    moved = run.rename(tmp_path / "moved")
    with opened(moved) as app:
        for step, expected in [("undo", state) for state in states[-2::-1]] + [("redo", state) for state in states[1:]]:
            app.act(step)
            assert corrected(moved) == expected
        assert app.act("redo")["message"] == ""


def test_labels_that_the_run_was_given_stay_and_can_be_corrected(run):
    predictions = json.loads((run / "predictions.json").read_text())
    predictions["images"][0]["checked"] = True
    for annotation in predictions["annotations"][:2]:
        annotation |= {"source": "user", "score": 1.0, "iscrowd": 1}
    (run / "predictions.json").write_text(json.dumps(predictions))
    with opened(run) as app:
        assert app.get("state")["n_checked"] == 1
        app.act("accept", objects=app.objects(0)[1:], to="pear")
        assert corrected(run)["0.png"] == {("topic_1", LEFT, "user"), ("pear", RIGHT, "user")}
        app.act("draw", image=0, box=[10, 10, 30, 30], replaces=app.objects(0)[0])
        assert [found.crowd for found in next(RunFolder(run).images()).detections] == [True, True]
        app.act("undo")
        app.act("undo")
        assert corrected(run)["0.png"] == {("topic_1", LEFT, "user"), ("topic_2", RIGHT, "user")}


@pytest.mark.parametrize("name", ["discovered", "supervised"])
def test_a_run_of_the_first_release_is_corrected(name, tmp_path):
    run = released_run(name, tmp_path)
    with opened(run) as app:
        app.act("accept", objects=app.objects(0)[:1], to="lamp")
        assert app.client.get("/api/images/0/picture").content.startswith(b"\xff\xd8")
        assert app.post("exports", format="voc")["objects"]["lamp"] == 1
    assert list(RunFolder(run).corrections.contents) == ["more/scene_6.jpg"]


@pytest.mark.parametrize(
    "action",
    [
        {"type": "draw", "image": 99, "box": [0, 0, 5, 5]},
        {"type": "draw", "image": 0, "box": [200, 0, 300, 5]},
        {"type": "draw", "image": 0, "point": [-1, 5]},
        {"type": "draw", "image": 0, "box": [0, 0, 5, 5], "to": " "},
        {"type": "accept", "objects": [{"image": 0, "box": LEFT, "kind": 0}, {"image": 0, "box": LEFT, "kind": 3}]},
        {"type": "empty", "image": -1},
        {"type": "rename", "kind": 0, "name": "two\nlines"},
        {"type": "threshold", "min_score": 2},
        {"type": "burn"},
    ],
)
def test_a_bad_request_is_explained_and_changes_nothing(run, action):
    with opened(run) as app:
        response = app.client.post("/api/actions", json=action)
    assert response.status_code in (400, 422)
    assert response.json()["detail"]
    assert RunFolder(run).corrections.version == 0
