"""A copy shows the run's picture in every program, holds nothing else, and keeps its name."""

import io
import json
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from known_runs import RED, command, known_run, save, scene, write
from objdisco import ObjdiscoError, RunFolder, export_run, find_images, load_image
from objdisco_plugins.exporters.file_names import flat_stems
from objdisco_plugins.exporters.metadata import bare_jpeg, bare_png

SECRET = b"SECRET-PLACE"
BOX = (10, 20, 40, 50)


def encoded(kind, image=None, **options):
    (image or scene((RED, BOX))).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def segment(code, content):
    return bytes([0xFF, code]) + struct.pack(">H", len(content) + 2) + content


def chunk(name, content):
    return struct.pack(">I", len(content)) + name + content + struct.pack(">I", zlib.crc32(name + content))


def swapped_profile():
    """An RGB profile whose red is sRGB's green, and whose green is its red."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"_XYZ").replace(b"gXYZ", b"rXYZ").replace(b"_XYZ", b"gXYZ")


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 1}, {"keep_rgb": True}])
def test_a_jpeg_loses_all_but_its_picture(options):
    clean = encoded("JPEG", **options)
    blocks = b"".join(segment(code, SECRET + b"\xff\xd9") for code in (0xE0, 0xE1, 0xE2, 0xE5, 0xEB, 0xEE, 0xFE))
    last_scan = clean.rindex(b"\xff\xda")
    marked = clean[:2] + blocks + clean[2:last_scan] + blocks + clean[last_scan:] + SECRET + clean
    assert bare_jpeg(marked) == bare_jpeg(clean) == clean
    assert bare_jpeg(clean[:-2]) is None


def test_a_png_loses_all_but_its_picture():
    clean = encoded("PNG")
    marked = clean[:33] + chunk(b"caBX", SECRET) + clean[33:-12] + chunk(b"tIME", SECRET) + clean[-12:] + SECRET
    assert bare_png(marked) == bare_png(clean) == clean
    assert bare_png(clean[:-12]) is None


EVERY_FORMAT = "exporters=[coco,crops,csv,folders,label_studio,voc,yolo]"


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copies")
    root, picture, text = folder / "photos", scene((RED, BOX)), PngImagePlugin.PngInfo()
    text.add_text("Place", SECRET.decode())
    write(root / "motion.jpg", encoded("JPEG", comment=SECRET) + b"\0\0\0\x18ftypmp42" + SECRET)
    write(root / "text.png", encoded("PNG", pnginfo=text) + SECRET)
    write(root / "scan.tif", encoded("TIFF", description=SECRET.decode()))
    write(root / "web.webp", encoded("WEBP", lossless=True, xmp=SECRET))
    write(root / "drawn.gif", encoded("GIF", comment=SECRET))
    write(root / "profile.png", encoded("PNG", icc_profile=swapped_profile()))
    for orientation in (3, 6):
        save(root / f"day 1/turned.{orientation}.JPG", picture, orientation, quality=98)
    save(root / "thermal.png", Image.fromarray(np.asarray(picture.convert("L")).astype(np.uint16) + 29000))
    run = known_run(root, folder / "run")
    assert command("export", run, EVERY_FORMAT, "empty_images=true", f"out={folder}") == 0
    return folder


@pytest.mark.parametrize("name", ["coco", "yolo", "voc", "label_studio", "folders"])
def test_a_program_that_ignores_all_metadata_sees_the_runs_picture(exported, name):
    sources = json.loads((exported / name / "export.json").read_text())["images"]
    assert sorted(sources) == find_images(exported / name)
    assert set(sources.values()) == set(find_images(exported / "photos"))
    for place, source in sources.items():
        assert b"SECRET" not in (exported / name / place).read_bytes()
        copy = Image.open(exported / name / place)
        assert "icc_profile" not in copy.info
        assert 0x0112 not in copy.getexif()
        assert np.abs(np.asarray(copy, int) - load_image(exported / "photos" / source).pixels).mean() < 3


def test_colours_and_contrast_survive(exported):
    red, green, _ = Image.open(exported / "coco/images/profile.png").getpixel((20, 30))
    assert red < 10 < 215 < green
    assert np.ptp(Image.open(exported / "coco/images/thermal.png")) > 200


def test_a_jpeg_is_not_compressed_again(exported):
    assert (exported / "coco/images/motion.jpg").read_bytes() == encoded("JPEG")


def test_copies_keep_their_names(exported):
    kept = {"motion.jpg", "text.png", "scan.tif", "web.webp", "profile.png", "thermal.png", "drawn.png"}
    assert {path.name for path in exported.glob("yolo/images/*/*")} == kept | {"turned.3.JPG", "turned.6.JPG"}
    images = json.loads((exported / "coco/annotations.json").read_text())["images"]
    assert {image["file_name"] for image in images} == kept | {"day 1/turned.3.JPG", "day 1/turned.6.JPG"}
    assert all(Image.open(exported / "coco/images" / image["file_name"]).size == (80, 60) for image in images)


def test_coco_without_copies_names_the_turned_originals(exported, tmp_path):
    export = export_run(RunFolder.open(exported / "run"), "coco", tmp_path, copy_images=False, empty_images=True)
    assert not find_images(export.path)
    assert "EXIF turns: 2, such as day 1/turned.3.JPG" in export.notes[0]


def test_a_name_changes_only_if_it_clashes_or_is_illegal():
    names = ["1/IMG.jpg", "2/img.png", "1_IMG.jpg", "x/v1.2 (é).jpg", "a:b.jpg", "nul.x.jpg", "#1.jpg", "end .jpg"]
    stems = ["1_IMG_2", "2_img", "1_IMG", "v1.2 (é)", "a_b", "nul_x", "_1", "end_"]
    assert flat_stems(names) == dict(zip(names, stems, strict=True))


def test_coco_gives_no_copy_the_name_of_another_image(tmp_path):
    for seed, name in enumerate(["a.gif", "a.png"]):
        save(tmp_path / "in" / name, scene((RED, BOX), seed=seed))
    export = export_run(RunFolder.open(known_run(tmp_path / "in", tmp_path / "run")), "coco")
    sources = json.loads((export.path / "export.json").read_text())["images"]
    assert sources == {"images/a_2.png": "a.gif", "images/a.png": "a.png"}


def test_a_replaced_picture_gets_no_old_boxes_but_a_tagged_one_does(tmp_path, capsys):
    for seed, name in enumerate(["a.png", "b.png"]):
        save(tmp_path / "in" / name, scene((RED, BOX), seed=seed))
    run = known_run(tmp_path / "in", tmp_path / "run")
    save(tmp_path / "in/a.png", scene((RED, BOX)), orientation=1)
    save(tmp_path / "in/b.png", scene((RED, (40, 5, 70, 35)), seed=1))
    for name in ("coco", "yolo", "voc", "label_studio", "csv", "crops", "folders"):
        with pytest.raises(ObjdiscoError, match=r"'b\.png'.* replaced"):
            export_run(RunFolder.open(run), name)
    assert not any((run / "exports").iterdir())
    assert command("export", run, "exporters=[yolo]", "skip_changed=true") == 0
    assert "Left out 1 changed or missing picture: b.png" in capsys.readouterr().out
    assert find_images(run / "exports/yolo") == ["images/train/a.png"]
