import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from known_runs import RED, save, scene, write
from objdisco import ObjdiscoError, UnreadableImageError, load_image, read_header
from objdisco.images import decoding

COLOUR = scene((RED, (10, 20, 40, 50)))
GREY = COLOUR.convert("L")
_colours, _indices = np.unique(np.reshape(COLOUR, (-1, 3)), axis=0, return_inverse=True)
PALETTE = Image.fromarray(_indices.reshape(60, 80).astype(np.uint8))
PALETTE.putpalette(_colours.tobytes())


@pytest.mark.parametrize(
    ("name", "image", "same_as"),
    [
        *((name, COLOUR, COLOUR) for name in ("a.png", "a.TIF", "a.Bmp", "a.WEBP", "a.ppm")),
        ("palette.png", PALETTE, COLOUR),
        ("palette.gif", PALETTE, COLOUR),
        ("alpha.png", COLOUR.convert("RGBA"), COLOUR),
        ("cmyk.tiff", COLOUR.convert("CMYK"), COLOUR),
        ("grey.png", GREY, GREY),
        ("grey_alpha.png", GREY.convert("LA"), GREY),
        ("one_bit.png", GREY.convert("1"), GREY.convert("1")),
        *((f"deep.{kind}", Image.fromarray(np.asarray(GREY) * np.uint16(257)), GREY) for kind in ("png", "tif", "pgm")),
        ("big_endian.tif", Image.fromarray((np.asarray(GREY) * np.uint16(257)).astype(">u2")), GREY),
        ("float.tif", Image.fromarray(np.asarray(GREY) / np.float32(255)), GREY),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_same_pixels_in_any_format_load_the_same(tmp_path, name, image, same_as):
    picture = load_image(save(tmp_path / name, image, lossless=True))
    np.testing.assert_array_equal(picture.pixels, np.asarray(same_as.convert("RGB")))


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_16_bit_colour(tmp_path, suffix):
    _, data = cv2.imencode(suffix, np.asarray(COLOUR)[..., ::-1] * np.uint16(257))
    np.testing.assert_array_equal(load_image(write(tmp_path / "a", data.tobytes())).pixels, COLOUR)


@pytest.mark.parametrize("bits", [2, 4])
def test_few_bits(tmp_path, bits):
    image = COLOUR.quantize(2**bits)
    np.testing.assert_array_equal(load_image(save(tmp_path / "a.png", image, bits=bits)).pixels, image.convert("RGB"))


@pytest.mark.parametrize(("mode", "options"), [("CMYK", {}), ("RGB", {"progressive": True})])
def test_jpeg_kinds(tmp_path, mode, options):
    path = save(tmp_path / "a.JPG", COLOUR.convert(mode), quality=100, subsampling=0, **options)
    assert np.abs(load_image(path).pixels - np.asarray(COLOUR, int)).max() < 6


def test_hidden_colours_under_transparency_do_not_show(tmp_path):
    assert (load_image(save(tmp_path / "a.png", Image.new("RGBA", (4, 4), (9, 200, 3, 0)))).pixels == 255).all()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_exif_rotation_gives_the_upright_image(tmp_path, suffix, orientation):
    path = save(
        tmp_path / f"a{suffix}", COLOUR, orientation, lossless=True, **{"subsampling": 0} if suffix == ".jpg" else {}
    )
    picture, header = load_image(path), read_header(path)
    assert (picture.width, picture.height) == (header.width, header.height) == (80, 60)
    assert header.orientation == orientation
    assert np.abs(picture.pixels - np.asarray(COLOUR, int)).mean() < 3


def test_broken_exif_data_does_not_cost_the_photo(tmp_path):
    assert load_image(save(tmp_path / "a.webp", COLOUR, exif=b"Exif\0\0not a TIFF header")).width == 80
    # A rotation, beside a resolution that is text: Pillow cannot write this back.
    entries = struct.pack("<HHIHH", 0x0112, 3, 1, 6, 0) + struct.pack("<HHI4s", 0x011A, 2, 4, b"abc\0")
    exif = b"Exif\0\0II*\0\x08\0\0\0\x02\0" + entries + bytes(4)
    assert load_image(save(tmp_path / "a.jpg", COLOUR, exif=exif)).pixels.shape == (80, 60, 3)


def test_a_png_with_text_is_not_copied_as_it_is(tmp_path):
    text = PngImagePlugin.PngInfo()
    text.add_text("Source", "/home/me/scan.tif")
    assert read_header(save(tmp_path / "a.png")).plain
    assert not read_header(save(tmp_path / "a.png", pnginfo=text)).plain


def test_heic_is_read_upright(tmp_path):
    pytest.importorskip("pillow_heif").register_heif_opener()
    exif = Image.Exif()
    exif[0x0112] = 6
    path = save(tmp_path / "a.HEIC", COLOUR.transpose(Image.Transpose.ROTATE_90), exif=exif.tobytes(), quality=95)
    assert np.abs(load_image(path).pixels - np.asarray(COLOUR, int)).mean() < 6


def test_heic_without_its_library_says_how_to_get_it(tmp_path, monkeypatch):
    decoding._enable_heic.cache_clear()
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(UnreadableImageError, match="pip install pillow-heif"):
        load_image(write(tmp_path / "a.heic", b"\0\0\0\x18ftypheic" + bytes(40)))


@pytest.mark.parametrize("kept", [0.3, 0.9])
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF"])
@pytest.mark.parametrize("max_side", [None, 50])
def test_a_truncated_file_is_never_half_read(tmp_path, kind, kept, max_side):
    file = io.BytesIO()
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)).save(file, kind)
    with pytest.raises(UnreadableImageError):
        load_image(write(tmp_path / "a", file.getvalue()[: int(kept * file.tell())]), max_side)


def test_a_jpeg_whose_download_left_zeros_is_refused(tmp_path):
    data = save(tmp_path / "a.jpg", scene(size=(320, 240))).read_bytes()
    with pytest.raises(UnreadableImageError, match="damaged"):
        load_image(write(tmp_path / "b.jpg", data[: len(data) // 2] + bytes(len(data) * 10)))
    assert load_image(write(tmp_path / "c.jpg", data + bytes(100))).width == 320


@pytest.mark.parametrize(("content", "reason"), [(b"", "empty"), (b"<html>404</html>", "not an image")])
def test_other_files_are_refused_with_a_reason(tmp_path, content, reason):
    for read in (load_image, read_header):
        with pytest.raises(UnreadableImageError, match=reason):
            read(write(tmp_path / "a.jpg", content))


@pytest.mark.parametrize("side", [16_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    data = save(tmp_path / "a.png").read_bytes()
    chunk = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(UnreadableImageError, match="250 megapixels"):
        load_image(write(tmp_path / "a.png", data[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:]))


def test_too_large_a_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_FILE_BYTES", 10)
    with pytest.raises(UnreadableImageError, match="larger than the limit"):
        load_image(save(tmp_path / "a.png"))


def test_arrays():
    pixels = np.asarray(COLOUR)
    for array in (pixels, pixels / 255, pixels.astype(int), pixels.astype(np.uint32), pixels * np.uint16(257)):
        np.testing.assert_array_equal(load_image(array).pixels, pixels)
    with pytest.raises(ObjdiscoError, match=r"not \(3, 60, 80\)"):
        load_image(pixels.transpose(2, 0, 1))
