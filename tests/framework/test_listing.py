import os

import pytest

from known_runs import write
from objdisco import find_images, mark

needs_posix = pytest.mark.skipif(os.name == "nt", reason="links and pipes need rights on Windows")


def test_clutter_and_our_own_output_are_ignored(tmp_path):
    kept = ["B.JPEG", "a.jpg", "a.png", "x/a.jpg", "y/a.jpg"]
    clutter = [
        ".DS_Store",
        "._a.jpg",
        "Thumbs.db",
        ".hidden/a.jpg",
        "__MACOSX/a.jpg",
        "notes.txt",
        "old/labelmaps/a.png",
    ]
    for name in kept + clutter:
        write(tmp_path / name, b"")
    mark(tmp_path / "old", "run")
    assert find_images(tmp_path) == kept
    assert find_images(tmp_path / "old") == ["labelmaps/a.png"]


@needs_posix
def test_links_are_followed_once_and_loops_end(tmp_path):
    root = write(tmp_path / "photos/z/a.jpg", b"").parents[1]
    write(tmp_path / "elsewhere/b.jpg", b"")
    write(tmp_path / "unrelated/c.jpg", b"")
    links = {
        "z/loop": root,
        "alias": root / "z",
        "up": tmp_path,
        "more": tmp_path / "elsewhere",
        "self.jpg": "self.jpg",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    assert find_images(root) == ["more/b.jpg", "self.jpg", "z/a.jpg"]


@needs_posix
def test_a_pipe_is_not_an_image(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    (tmp_path / "link.jpg").symlink_to("pipe.jpg")
    assert find_images(tmp_path) == []
