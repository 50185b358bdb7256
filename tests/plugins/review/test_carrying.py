import pytest

from known_runs import GREEN, RED, known_run, save, scene
from objdisco import ObjdiscoError, RunFolder
from objdisco_plugins.review.carrying import carry, reviewed_neighbour
from objdisco_plugins.review.session import Session
from review_app import BELOW, LEFT, RIGHT, corrected, opened, orchard_run


def carried(old, new):
    return carry(Session(RunFolder.open(old)), Session(RunFolder.open(new)))


@pytest.mark.parametrize("has_digests", [True, False])
def test_corrections_follow_the_pictures_to_a_run_with_more_of_them(tmp_path, has_digests):
    old, photos = orchard_run(tmp_path), tmp_path / "photos"
    if not has_digests:  # as release 0.1.0 wrote it
        (old / "digests.json").unlink()
    with opened(old) as app:
        app.act("rename", kind=0, name="apple")
        app.act("discard", kinds=[1])
        app.act("draw", image=1, point=[70, 90], to="orange")
        app.act("reject", objects=app.objects(4))
        app.act("accept", objects=app.objects(3)[1:])
        app.act("empty", image=5)
        app.act("empty", image=2)
    (photos / "1.png").rename(photos / "renamed.png")
    save(photos / "5.png", scene((RED, RIGHT), size=(160, 120), seed=20))
    save(photos / "00.png", scene((RED, BELOW), (GREEN, LEFT), size=(160, 120), seed=21))
    new = known_run(photos, tmp_path / "new")

    assert reviewed_neighbour(RunFolder(new)) == old
    assert carried(old, new).endswith(f"4 images from {old}. Another 1 have changed since, or are not in this run.")
    found = corrected(new)
    assert found["renamed.png"] == {("orange", BELOW, "user"), ("apple", LEFT, "model")}
    assert (found["00.png"], found["5.png"]) == ({("apple", BELOW, "model")}, {("apple", RIGHT, "model")})
    assert found["2.png"] == found["4.png"] == set()
    assert [box for _, box, source in found["3.png"] if source == "user"] == [RIGHT]

    version = RunFolder(new).corrections.version
    carried(old, new)
    assert RunFolder(new).corrections.version == version


def test_a_run_of_other_pictures_is_refused(run, tmp_path):
    for seed in range(2):
        save(tmp_path / f"others/{seed}.png", scene((RED, LEFT), size=(160, 120), seed=30 + seed))
    with pytest.raises(ObjdiscoError, match="no picture in common"):
        carried(run, known_run(tmp_path / "others", tmp_path / "new"))
