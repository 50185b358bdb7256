"""Videos, read with PyAV one frame at a time."""

from __future__ import annotations

import functools
import hashlib
import math
import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from objdisco.base.errors import UnreadableImageError
from objdisco.data.dataset import VideoFrame
from objdisco.images.faults import decoding, reading

if TYPE_CHECKING:
    import av

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".m2ts", ".wmv", ".3gp", ".flv", ".ogv"}
)
# FFmpeg picks a reader by content, and a playlist in disguise would make it open other files or the network.
_ONLY_VIDEO_FILES = {"format_whitelist": "mov,avi,matroska,mpeg,mpegts,asf,flv,ogg", "protocol_whitelist": "file"}
_SLACK = 0.001  # seconds; sample times, and many containers' own, are whole milliseconds
_READ_ON = 5.0  # seconds; a frame this near ahead is cheaper to decode up to than to seek


def sample_times(path: Path, every_seconds: float) -> tuple[list[float], float | None]:
    """The times to sample, which show no frame twice, and a time past the break if the video breaks off.

    The packets are read but not decoded, since a header's duration may be absent, or be that of the sound.
    """
    import av

    with _faults(path), closing(_Decoder(path)) as video:
        stamps, n_packets = [], 0
        with suppress(av.InvalidDataError):  # the count below shows the loss
            for packet in video.container.demux(video.stream):
                n_packets += packet.size > 0
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None and packet.size and not packet.is_corrupt and not packet.is_discard:
                    stamps.append(stamp)
        if not stamps:
            raise UnreadableImageError("damaged: the video has no frames")
        shown = (np.sort(stamps) - min(stamps)) * video.tick
        stated = video.stated_seconds()
    every_seconds = max(every_seconds, _SLACK)
    times = np.round(np.arange(math.floor((shown[-1] + _SLACK) / every_seconds) + 1) * every_seconds, 3)
    _, firsts = np.unique(np.searchsorted(shown, times + _SLACK, "right"), return_index=True)
    breaks_off = stated > shown[-1] + 1 + np.diff(shown).max(initial=0) and n_packets != video.n_stated
    return times[firsts].tolist(), stated if breaks_off else None


def read_frame(frame: VideoFrame) -> Image.Image:
    """The frame in RGB, as a player shows it. Frames are read fastest in the order of their times."""
    with _faults(frame.path), _decoder_of(frame.path) as video:
        return _as_shown(video.frame_at(frame.seconds), float(video.stream.sample_aspect_ratio or 1))


def time_taken(frame: VideoFrame) -> datetime | None:
    """The time at which the video says that it was made, plus the frame's own."""
    with _faults(frame.path), _decoder_of(frame.path) as video:
        tags = {key.lower(): value for key, value in video.container.metadata.items()}
    for key in ("com.apple.quicktime.creationdate", "creation_time"):
        with suppress(KeyError, ValueError):
            return datetime.fromisoformat(tags[key]) + timedelta(seconds=frame.seconds)
    return None


def video_digest(path: Path) -> str:
    """A digest of the whole file, which is read once for all its frames."""
    with reading(path):
        return _digest(path, _version(path))


@functools.lru_cache(maxsize=4096)
def _digest(path: Path, version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _version(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@contextmanager
def _faults(path: Path) -> Iterator[None]:
    with reading(path), path.open("rb") as file:
        if not file.read(1):
            raise UnreadableImageError("empty file")
    with decoding(path):
        yield


class _Decoded(NamedTuple):
    seconds: float
    frame: av.VideoFrame
    is_damaged: bool


class _Decoder:
    """An open video. It holds two frames: the last one asked for, and the one after it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.key = path, _version(path), os.getpid()
        self._open()

    def _open(self) -> None:
        import av

        try:
            self.container = av.open(f"file:{self.path}", container_options=_ONLY_VIDEO_FILES)
        except av.FFmpegError:
            raise UnreadableImageError("a damaged video, or one in a format that is not supported") from None
        stream = self.container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            self.container.close()
            raise UnreadableImageError("it holds no video that can be decoded")
        self.stream, self.n_stated, self.tick = stream, stream.frames, float(stream.time_base or 0)
        stream.codec_context.thread_count = 1  # the run's workers share out the cores
        self._frames: Iterator[_Decoded] = iter(())
        self._current: _Decoded | None = None
        self._next: _Decoded | None = None
        self._start: int | None = None

    def close(self) -> None:
        self.container.close()

    def stated_seconds(self) -> float:
        """The length that the file claims for its pictures, or 0."""
        if self.container.format.name == "avi" and self.stream.average_rate:  # FFmpeg shortens a cut file's duration
            return float(self.stream.frames / self.stream.average_rate)
        if self.stream.duration:
            return self.stream.duration * self.tick
        return (self.container.duration or 0) / 1e6 if len(self.container.streams) == 1 else 0

    def frame_at(self, seconds: float) -> av.VideoFrame:
        target = seconds + _SLACK
        if self._start is None:
            self._begin()
        if self._current is None or not self._current.seconds <= target <= self._current.seconds + _READ_ON:
            self._seek(target)
        while self._next and self._next.seconds <= target:
            self._current, self._next = self._next, next(self._frames, None)
        if self._current is None:
            raise UnreadableImageError("damaged: no frame of the video can be decoded")
        time, frame, is_damaged = self._current
        if self._next is None and target > time + max(1.0, frame.duration * self.tick):
            raise UnreadableImageError(f"damaged: the video breaks off after {time:.1f} s")
        if is_damaged:
            raise UnreadableImageError("damaged: part of this frame is lost")
        return frame

    def _seek(self, target: float) -> None:
        """Go to a key frame before `target`. Containers without an index overshoot, so it backs off until it is."""
        margin = 3.0 if self.container.format.name == "mpeg" else 0.0  # its first times after a seek are guesses
        while target - margin > _SLACK:
            self.container.seek((self._start or 0) + int((target - margin) / self.tick), stream=self.stream)
            self._begin()
            if self._current and self._current.seconds <= target:
                return
            margin = max(1.0, 2 * margin)
        self.close()
        self._open()
        self._begin()

    def _begin(self) -> None:
        self._frames = self._decoded()
        self._current, self._next = next(self._frames, None), next(self._frames, None)

    def _decoded(self) -> Iterator[_Decoded]:
        """The frames from the next key frame on. A damaged packet spoils those up to the key frame after it."""
        import av

        has_key, is_damaged, stamp = False, False, None
        in_stored_order = self.container.format.name == "avi"  # it has no times for showing, only for decoding
        with suppress(av.InvalidDataError):
            for packet in self.container.demux(self.stream):
                try:
                    frames = self.stream.decode(packet)
                except av.InvalidDataError:
                    is_damaged = True
                    continue
                for frame in frames:
                    own = frame.dts if frame.pts is None or in_stored_order else frame.pts
                    stamp = own if own is not None or stamp is None else stamp + frame.duration
                    is_damaged = frame.is_corrupt or (is_damaged and not frame.key_frame)
                    has_key = has_key or frame.key_frame or self._start is None
                    if has_key and stamp is not None:
                        self._start = stamp if self._start is None else self._start
                        yield _Decoded((stamp - self._start) * self.tick, frame, is_damaged)


_open_video: list[_Decoder] = []
_lock = threading.Lock()


@contextmanager
def _decoder_of(path: Path) -> Iterator[_Decoder]:
    """The last video stays open, since the next frame to be asked for is most often its next."""
    with _lock:
        video = _open_video.pop() if _open_video else None
        if video is None or video.key != (path, _version(path), os.getpid()):
            if video:
                video.close()
            video = _Decoder(path)
        yield video
        _open_video.append(video)


def _as_shown(frame: av.VideoFrame, pixel_aspect: float) -> Image.Image:
    """Phones store a video on its side, with a matrix that turns it, and camcorders' pixels are not square."""
    image = Image.fromarray(frame.to_ndarray(format="rgb24"))
    if (width := round(image.width * pixel_aspect)) != image.width:
        image = image.resize((max(1, width), image.height), Image.Resampling.BILINEAR)
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
        # A stored point (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            image, a, d = image.transpose(Image.Transpose.TRANSPOSE), c, b
        if a < 0:
            image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        if d < 0:
            image = image.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    return image
