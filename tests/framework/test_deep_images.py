"""Samples of more than 8 bits, colour profiles, and what a header tells."""

import subprocess
import sys
from datetime import datetime

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from known_runs import save, scene, write
from objdisco import UnreadableImageError, load_image, read_header

RAMP = np.linspace(0, 1, 80 * 60).reshape(60, 80)
LEVELS = np.rint(RAMP * 255)


def tiff(path, values, **options):
    tifffile.imwrite(path, values, **options)
    return path


def assert_shows(path, expected, within=1):
    pixels = load_image(path).pixels.astype(int)
    assert np.abs(pixels - (expected if expected.ndim == 3 else expected[..., None])).max() <= within


@pytest.mark.parametrize(
    ("kind", "low", "high"),
    [
        (np.uint16, 0, 4095),
        (np.uint16, 29_000, 31_000),
        (np.int16, -1000, 900),
        (np.uint32, 10**9, 10**9 + 999),
        (np.float16, 0, 50),
        (np.float32, 290, 310),
        (np.float32, 20, 110),
        (np.float32, 0.001, 0.02),
        (np.float64, -1e-9, 1e-9),
    ],
)
@pytest.mark.parametrize("options", [{}, {"compression": "zlib", "byteorder": ">", "tile": (32, 32)}])
def test_narrow_data_is_stretched_over_its_own_range(tmp_path, kind, low, high, options):
    assert_shows(tiff(tmp_path / "a.tif", (low + RAMP * (high - low)).astype(kind), **options), LEVELS)


@pytest.mark.parametrize(
    ("suffix", "n_channels"), [(".png", 1), (".png", 3), (".tif", 1), (".tif", 3), (".pgm", 1), (".ppm", 3)]
)
def test_12_bits_as_opencv_saves_them(tmp_path, suffix, n_channels):
    shares = np.dstack([RAMP, RAMP / 2, RAMP / 4][:n_channels])
    cv2.imwrite(str(tmp_path / f"a{suffix}"), np.uint16(shares[..., ::-1] * 4095))
    assert_shows(tmp_path / f"a{suffix}", np.rint(shares * 255))
    assert not read_header(tmp_path / f"a{suffix}").as_stored


@pytest.mark.parametrize(
    ("scale", "spread"),
    [(np.uint16(257), 12), (np.uint16(256), 12), (np.float32(1 / 255), 12), (np.uint16(1), 80), (np.float64(1), 80)],
)
def test_a_deep_copy_of_a_dull_photo_is_that_photo(tmp_path, scale, spread):
    photo = np.uint8(100 + RAMP * spread)
    assert_shows(tiff(tmp_path / "a.tif", photo * scale), photo, within=0)


@pytest.mark.parametrize(
    ("fill", "declared"),
    [(np.nan, None), (-9999, None), (0, None), (-3.4028235e38, None), (280, "280"), (-np.inf, "nan")],
)
def test_no_data_is_black_and_costs_no_contrast(tmp_path, fill, declared):
    values = np.pad(np.float32(290 + 20 * RAMP), 20, constant_values=fill)
    tags = [(42113, "s", 0, declared)] if declared else []
    assert_shows(tiff(tmp_path / "a.tif", values, extratags=tags), np.pad(LEVELS, 20))


def test_hot_pixels_cost_no_contrast_and_small_objects_keep_theirs(tmp_path):
    values = np.uint16(200 + 100 * RAMP)
    values[20:24, 20:24], values[30:34, 30:34] = 400, 600
    values[5, 5], values[9, 40], values[50, 7] = 65535, 40_000, 20_000
    pixels = load_image(tiff(tmp_path / "a.tif", values)).pixels[..., 0]
    assert pixels[[0, 59, 21, 31], [0, 79, 21, 31]].tolist() == pytest.approx([0, 64, 128, 255], abs=2)


@pytest.mark.parametrize(
    "values", [np.uint8(LEVELS), np.uint16(RAMP * 4095), np.uint16(LEVELS * 257), np.float32(RAMP)]
)
def test_white_is_zero(tmp_path, values):
    assert_shows(tiff(tmp_path / "a.tif", values, photometric="miniswhite"), 255 - LEVELS)


@pytest.mark.parametrize("options", [{}, {"compression": "tiff_lzw"}])
def test_a_deep_tiff_is_turned_once(tmp_path, options):
    path = save(tmp_path / "a.tif", Image.fromarray(np.uint16(RAMP * 4095)), orientation=6, **options)
    assert_shows(path, LEVELS)
    assert (read_header(path).width, read_header(path).orientation) == (80, 6)


def test_bands_in_separate_planes(tmp_path):
    bands = np.float32([RAMP, RAMP / 2, RAMP / 4, 1 - RAMP, RAMP]) * 900
    path = tiff(tmp_path / "a.tif", bands, photometric="minisblack", planarconfig="separate")
    assert_shows(path, np.rint(np.moveaxis(bands[:3], 0, 2) / 900 * 255))


def test_a_deep_tiff_that_is_cut_short_is_refused(tmp_path):
    data = tiff(tmp_path / "a.tif", np.float32(RAMP)).read_bytes()
    with pytest.raises(UnreadableImageError, match="cut short"):
        load_image(write(tmp_path / "a.tif", data[:-900]))


def test_a_colour_profile_is_applied(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    photo = scene(((200, 90, 20), (10, 20, 40, 50)))
    assert_shows(save(tmp_path / "a.png", photo, icc_profile=swapped), np.asarray(photo)[..., ::-1])
    assert not read_header(tmp_path / "a.png").as_stored
    for harmless in (srgb, b"damaged"):
        assert_shows(save(tmp_path / "a.png", photo, icc_profile=harmless), np.asarray(photo), within=0)
        assert read_header(tmp_path / "a.png").as_stored


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({0x9003: "2026:05:01 06:30:09"}, "2026-05-01T06:30:09"),
        ({0x9003: "2026:05:01 06:30:09", 0x9011: "+02:00"}, "2026-05-01T06:30:09+02:00"),
        ({0x9003: "0000:00:00 00:00:00"}, None),
        ({}, None),
    ],
)
def test_the_time_a_photo_was_taken(tmp_path, tags, expected):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update(tags)
    taken = read_header(save(tmp_path / "a.jpg", exif=exif)).taken
    assert taken == (expected and datetime.fromisoformat(expected))


def test_pillow_s_limit_and_warnings_stay_the_program_s_own(tmp_path):
    program = f"""
from PIL import Image
Image.MAX_IMAGE_PIXELS = 3000
import objdisco
assert objdisco.load_image({str(save(tmp_path / "a.png", scene(size=(200, 200))))!r}).width == 200
assert Image.MAX_IMAGE_PIXELS == 3000
Image.open({str(save(tmp_path / "b.png"))!r})
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stderr.count("DecompressionBombWarning:") == 1
