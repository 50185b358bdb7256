import pickle
from fractions import Fraction

import av
import numpy as np
import pytest

from known_runs import save, write
from objdisco import ImageContext, ObjdiscoError, UnreadableImageError, VideoFrame, list_folder, load_image, source_of
from objdisco.images.listing import as_samples
from videos import number_of, numbered, save_video


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.mp4", "libx264", 10),
        ("a.MOV", "libx264", Fraction(30000, 1001)),
        ("a.mkv", "libx264", 12.5),
        ("a.webm", "libvpx", 10),
        ("a.avi", "mjpeg", 10),
        ("a.avi", "mpeg4", 10),
        ("a.avi", "libx264", 10),
        ("a.mts", "libx264", 25),
        ("a.mpg", "mpeg2video", 25),
        ("a.wmv", "wmv2", 10),
    ],
)
def test_each_frame_is_the_one_shown_at_its_time_in_any_order(tmp_path, name, codec, rate):
    frames = list(list_folder(save_video(tmp_path / name, int(12 * rate), rate, codec)).sources.values())
    assert [frame.seconds for frame in frames] == list(range(12))
    in_order = [load_image(frame).pixels for frame in frames]
    assert list(map(number_of, in_order)) == [int(second * rate + 0.01) for second in range(12)]
    for index in (11, 3, 2, 9, 0, 10, 1, 1, 7):
        np.testing.assert_array_equal(load_image(frames[index]).pixels, in_order[index])


def test_frames_lie_among_the_photos_and_are_found_again_by_name(tmp_path):
    save(tmp_path / "a.jpg")
    clip = save_video(tmp_path / "day 1/b:c.mp4", 12)
    sources = list_folder(tmp_path, 0.5).sources
    assert list(sources) == ["a.jpg", *(f"day 1/b:c.mp4_0000{time}00s.jpg" for time in ("0.0", "0.5", "1.0"))]
    assert all(source_of(tmp_path, name) == source for name, source in sources.items())
    assert source_of(clip, "b:c.mp4_00001.000s.jpg") == pickle.loads(pickle.dumps(VideoFrame(clip, 1)))
    assert [sample.seconds for sample in as_samples([clip, tmp_path / "a.jpg", VideoFrame(clip, 0.3)])] == [
        0,
        1,
        None,
        0.3,
    ]


def test_no_frame_is_sampled_twice(tmp_path):
    frames = list_folder(save_video(tmp_path / "a.mp4", 4, rate=0.5)).sources.values()
    assert [(frame.seconds, number_of(load_image(frame).pixels)) for frame in frames] == [
        (0, 0),
        (2, 1),
        (4, 2),
        (6, 3),
    ]


@pytest.mark.parametrize(("degrees", "mirrored"), [(90, False), (180, False), (-90, False), (0, True), (90, True)])
def test_a_phone_s_rotation_is_applied(tmp_path, degrees, mirrored):
    clip = save_video(
        tmp_path / "a.mp4", [numbered(7)] * 2, prepare=lambda stream: stream.set_display_rotation(degrees, mirrored)
    )
    expected = np.rot90(numbered(7), degrees // 90)[:, :: -1 if mirrored else 1]
    assert np.abs(load_image(VideoFrame(clip, 0)).pixels - expected.astype(int)).mean() < 5


def test_pixels_that_are_not_square_are_made_so(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    assert load_image(VideoFrame(save_video(tmp_path / "a.mp4", 2, prepare=widen), 0)).pixels.shape == (48, 96, 3)


def test_a_damaged_clip_is_listed_by_name_with_its_reason(tmp_path):
    data = save_video(tmp_path / "cut.mp4", 50).read_bytes()
    write(tmp_path / "cut.mp4", data[: len(data) // 2])
    write(tmp_path / "empty.mov", b"")
    save_video(tmp_path / ".other.mp4", 5)
    write(tmp_path / "playlist.avi", "ffconcat version 1.0\nfile .other.mp4\n")
    sources = list_folder(tmp_path).sources
    assert list(sources) == ["cut.mp4", "empty.mov", "playlist.avi"]
    for source, reason in zip(sources.values(), ("damaged video", "empty", "not supported"), strict=True):
        with pytest.raises(UnreadableImageError, match=reason):
            ImageContext.open(source)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [("a.mp4", "libx264", {"movflags": "faststart"}), ("a.avi", "mjpeg", {}), ("a.mkv", "mjpeg", {})],
)
def test_a_clip_that_breaks_off_keeps_its_start_and_is_named(tmp_path, name, codec, options):
    data = save_video(tmp_path / name, 200, codec=codec, **options).read_bytes()
    *kept, (last, lost) = list_folder(write(tmp_path / name, data[: len(data) * 2 // 3])).sources.items()
    assert 5 < len(kept) < 16
    assert [number_of(load_image(frame).pixels) for _, frame in kept[:5]] == [0, 10, 20, 30, 40]
    assert last == name
    with pytest.raises(UnreadableImageError, match="breaks off"):
        load_image(lost)


def test_damage_in_the_middle_costs_only_the_frames_that_it_spoils(tmp_path):
    path = save_video(tmp_path / "a.mp4", 100, codec="mpeg4")
    with av.open(path) as container:
        start, size = [(packet.pos, packet.size) for packet in container.demux()][27]
    data = path.read_bytes()
    write(path, data[:start] + bytes(size) + data[start + size :])
    with pytest.raises(UnreadableImageError, match="part of this frame is lost"):
        load_image(VideoFrame(path, 2.8))
    assert [number_of(load_image(VideoFrame(path, seconds)).pixels) for seconds in (2, 6, 9)] == [20, 60, 90]


def test_a_replaced_clip_is_noticed(tmp_path):
    image = ImageContext.open(VideoFrame(save_video(tmp_path / "a.mp4", 12), 1))
    assert number_of(image.decode()) == 10
    save_video(tmp_path / "a.mp4", 12, rate=5)
    with pytest.raises(ObjdiscoError, match="changed during the run"):
        image.decode()
    assert number_of(ImageContext.open(image.ref.source).pixels) == 5
