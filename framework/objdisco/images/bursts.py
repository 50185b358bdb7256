"""Groups of images so alike that they must lie on one side of a split."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np

from objdisco.base.aliases import Array
from objdisco.base.errors import UnreadableImageError
from objdisco.base.fingerprint import digest
from objdisco.data.dataset import Source, VideoFrame
from objdisco.images.decoding import load_image, read_header
from objdisco.images.video import video_digest

_SIDE = 40  # of a thumbnail
_N_CANDIDATES = 8
_MIN_COSINE = 0.8  # between the 8 x 8 sketches of a candidate pair
# Differences of aligned thumbnails, in deviations of their pixels. Re-saved, shifted and brightened copies of a photo
# differ by about 0.1 overall and 0.4 at the worst pixel; two positions on one chess board by 0.3 and 2.5.
_MAX_OVERALL, _MAX_WORST_OF_TWINS = 0.25, 1.0
_BURST_SECONDS, _LONGEST_BURST = 3.0, 12
_N_STRETCHES = 5
_CAMERA_SUFFIXES = (".jpg", ".jpeg", ".heic", ".heif")


@dataclass(frozen=True)
class _Thumbnail:
    pixels: Array
    digest: str
    sketch: Array
    taken: float | None


def burst_groups(sources: Sequence[Source]) -> Array:
    """(n,) a group number for each image. Copies, near-duplicates, bursts and a video's frames share one.

    The groups, and their numbers from 0 up, depend on neither names nor order. The most alike are joined first, and
    only identical pictures make a group grow past half of a collection, so a fixed camera's images can still be
    split. A video with over four fifths of the images is cut into five stretches. An unreadable image is alone.
    """
    from scipy.cluster.hierarchy import DisjointSet

    thumbnails = {index: found for index, source in enumerate(sources) if (found := _thumbnail(source))}
    order = sorted(thumbnails, key=lambda index: (thumbnails[index].digest, thumbnails[index].taken or 0))
    groups = DisjointSet(range(len(sources)))
    frames = {index: source for index in order if isinstance(source := sources[index], VideoFrame)}
    video_of = {index: video_digest(frame.path) for index, frame in frames.items()}
    videos: dict[str, dict[float, int]] = defaultdict(dict)
    for index, frame in frames.items():
        groups.merge(index, videos[video_of[index]].setdefault(frame.seconds, index))  # the video may have copies
    lengths = Counter(video_of.values())
    for video, at_time in videos.items():
        in_turn = [at_time[seconds] for seconds in sorted(at_time)]
        for stretch in _stretches(in_turn, thumbnails) if lengths[video] > 4 / 5 * len(order) else [in_turn]:
            for index in stretch:
                groups.merge(stretch[0], index)

    def of_one_video(first: int, second: int) -> bool:
        """A scene that recurs, such as an empty road, must not join the stretches again."""
        return first in frames and video_of[first] == video_of.get(second)

    links = [(_MAX_WORST_OF_TWINS, *pair) for pair in _shot_together(order, thumbnails)]
    for _, first, second in links:  # first, or a fixed camera's empty scenes could fill the group of half a burst
        if groups.subset_size(first) + groups.subset_size(second) <= _LONGEST_BURST:
            groups.merge(first, second)
    distinct: dict[str, int] = {}
    for index in order:
        first = distinct.setdefault(thumbnails[index].digest, index)
        if first not in frames or index not in frames:
            groups.merge(first, index)
        elif not of_one_video(first, index):  # every video may begin with the same black frame
            links.append((0.0, first, index))
    for first, second in _candidates(list(distinct.values()), thumbnails):
        if not groups.connected(first, second) and not of_one_video(first, second):
            overall, worst = _difference(thumbnails[first].pixels, thumbnails[second].pixels)
            if overall < _MAX_OVERALL:
                links.append((worst, first, second))
    for worst, first, second in sorted(links, key=lambda link: link[0]):
        # Pictures in which something has moved are what a fixed camera takes, so they make only small groups.
        limit = max(_LONGEST_BURST, len(order) // 2) if worst <= _MAX_WORST_OF_TWINS else max(4, len(order) // 10)
        if groups.subset_size(first) + groups.subset_size(second) <= limit:
            groups.merge(first, second)

    numbers: dict[int, int] = {}
    for index in (*order, *range(len(sources))):
        numbers.setdefault(groups[index], len(numbers))
    return np.array([numbers[groups[index]] for index in range(len(sources))], np.intp)


def _thumbnail(source: Source) -> _Thumbnail | None:
    with suppress(UnreadableImageError):
        pixels = cv2.resize(load_image(source, 4 * _SIDE).pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        sketch = cv2.resize(pixels.mean(axis=2, dtype=np.float32), (8, 8), interpolation=cv2.INTER_AREA).ravel()
        sketch -= sketch.mean()
        is_photo = isinstance(source, Path) and source.suffix.lower() in _CAMERA_SUFFIXES
        taken = read_header(source).taken if is_photo and isinstance(source, Path) else None
        seconds = (taken.replace(tzinfo=None) - datetime.min).total_seconds() if taken else None
        return _Thumbnail(pixels, digest(pixels), sketch / max(float(np.linalg.norm(sketch)), 1e-3), seconds)
    return None


def _stretches(frames: list[int], thumbnails: dict[int, _Thumbnail]) -> list[list[int]]:
    """Stretches of about equal length, cut where the picture changes most. None has fewer than two frames."""
    n_stretches = max(1, min(_N_STRETCHES, len(frames) // 3))
    length = len(frames) / n_stretches

    def change(at: int) -> float:
        return cv2.norm(thumbnails[frames[at - 1]].pixels, thumbnails[frames[at]].pixels)

    slack = int(length / 4)
    evenly = (round(number * length) for number in range(1, n_stretches))
    cuts = [max(range(cut - slack, cut + slack + 1), key=change) for cut in evenly]
    return [frames[start:stop] for start, stop in zip([0, *cuts], [*cuts, len(frames)], strict=True)]


def _shot_together(order: list[int], thumbnails: dict[int, _Thumbnail]) -> Iterator[tuple[int, int]]:
    """Photos of one scene that a camera took seconds apart, however far the subject has moved."""
    timed = [(taken, index) for index in order if (taken := thumbnails[index].taken) is not None]
    timed.sort(key=lambda item: item[0])
    for rank, (time, first) in enumerate(timed):
        for later, second in timed[rank + 1 : rank + 4]:  # other cameras' photos may lie between
            if later - time <= _BURST_SECONDS and thumbnails[first].sketch @ thumbnails[second].sketch > 0.5:
                yield first, second


def _candidates(indices: list[int], thumbnails: dict[int, _Thumbnail]) -> list[tuple[int, int]]:
    """Each image with the few whose sketches are most like its own."""
    sketches = np.array([thumbnails[index].sketch for index in indices])
    pairs = set()
    for start in range(0, len(indices), 256):
        for row, cosines in enumerate(sketches[start : start + 256] @ sketches.T, start):
            cosines[row] = 0
            near = np.flatnonzero(cosines > _MIN_COSINE)
            if len(near) > _N_CANDIDATES:
                near = near[np.argpartition(cosines[near], -_N_CANDIDATES)[-_N_CANDIDATES:]]
            pairs |= {(min(row, column), max(row, column)) for column in near.tolist()}
    return [(indices[row], indices[column]) for row, column in sorted(pairs)]


def _difference(first: Array, second: Array) -> tuple[float, float]:
    """The root mean square and the largest difference, once the camera's movement and exposure are undone."""
    first, second = (cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), 0.7) for pixels in (first, second))
    greys = [cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) for pixels in (first, second)]
    warp: Array = np.eye(2, 3, dtype=np.float32)
    try:
        _, warp = cv2.findTransformECC(greys[0], greys[1], warp, cv2.MOTION_AFFINE, (3, 10, 1e-3), None, 3)  # type: ignore[call-overload]
    except cv2.error:  # it found no alignment
        return np.inf, np.inf
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    second = cv2.warpAffine(second, warp, (_SIDE, _SIDE), flags=flags, borderValue=(np.nan,) * 3)[1:-1, 1:-1]
    shared = np.isfinite(second[..., 0])
    # A larger change would lay any two plain objects over each other.
    if shared.mean() < 0.6 or np.abs(warp[:, :2] - np.eye(2)).max() > 0.15 or np.abs(warp[:, 2]).max() > _SIDE / 6:
        return np.inf, np.inf
    one, other = (_standardised(pixels[shared]) for pixels in (first[1:-1, 1:-1], second))
    differences = np.abs(one - other).max(axis=0)
    return float(np.sqrt(np.mean(differences**2))), float(differences.max())


def _standardised(colours: Array) -> Array:
    """(3, n) from (n, 3)."""
    channels = np.ascontiguousarray(colours.T)
    channels -= channels.mean(axis=1, keepdims=True)
    return np.asarray(channels / max(float(channels.std()), 1.0))
