"""Finding the images and videos in a folder."""

import os
import posixpath
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL.Image import Image

from objdisco.base.errors import ObjdiscoError, UnreadableImageError
from objdisco.base.files import MARKER, marked_as
from objdisco.data.dataset import Sample, Source, VideoFrame
from objdisco.images.decoding import IMAGE_SUFFIXES, read_header, upright_pixels
from objdisco.images.video import VIDEO_SUFFIXES, sample_times

# Archivers, NAS boxes and Windows leave thumbnails and deleted files in these.
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"})
_RAW = (
    "3fr ari arw braw cr2 cr3 crw dcr dng eip erf fff gpr iiq k25 kdc mdc mef mos mrw nef nrw orf ori pef r3d raf raw "
    "rw2 rwl sr2 srf srw x3f"
)
_OTHER = (
    "apng bif btf czi dcm dds dib dicom dm3 dm4 eps exr fit fits hdr hif ims insp j2k jif jp2 jpf jpx jxl jxr lif lsm "
    "mpo mrc mrxs nd2 ndpi nii npy nrrd oib oif oir pam pbm pcx pdf pfm pnm psb psd qoi qptiff scn stk svg svs tf8 tga "
    "vsi xcf zvi 264 3g2 asf cine csq dav divx dv f4v h264 h265 hevc insv lrv m2v mjpeg mjpg mod mxf ogm seq ts vob y4m"
)
_NOT_READ = {
    "Camera RAW files, which are left out until you convert them to JPEG or TIFF": _RAW.split(),
    "Pictures and videos in formats that are not read, and are left out": _OTHER.split(),
}
_MAY_HAVE_PAGES = (".tif", ".tiff", ".gif", ".webp", ".avif")
_FRAME_NAME = re.compile(r"(.+)_(\d{5,}\.\d{3})s\.jpg", re.DOTALL)


@dataclass(frozen=True)
class Listing:
    """Each image and video frame by its name in `root`, and notes on what was left out."""

    root: Path
    sources: dict[str, Path | VideoFrame]
    notes: tuple[str, ...]


def list_folder(root: Path, every_seconds: float = 1.0) -> Listing:
    """The images in and below a folder, or one file. A video gives a frame every so many seconds."""
    outputs: list[str] = []
    if root.is_file():
        root, names = root.absolute().parent, [root.name]
        readable = names
    else:
        root = existing_folder(root)
        names = sorted(_walk(root, outputs))
        readable = [name for name in names if _suffix(name) in IMAGE_SUFFIXES or _suffix(name) in VIDEO_SUFFIXES]
    sources: dict[str, Path | VideoFrame] = {}
    for name in readable:
        sources |= _sources_in(root / name, name, every_seconds)

    notes = []
    for what, suffixes in _NOT_READ.items():
        notes += note_of((name for name in names if _suffix(name)[1:] in suffixes), what)
    pages = {name: count for name in readable if (count := _n_pages(root / name)) > 1}
    what = f"Only a file's first page or frame is read, which leaves out {sum(pages.values()) - len(pages)} more"
    notes += note_of(pages, f"{what}. Files with several")
    exports = (name for name in sorted(outputs) if marked_as(root / name) == "export")
    notes += note_of(exports, "Folders that hold an export of objdisco's, and are left out")
    return Listing(root, sources, tuple(notes))


def source_of(root: Path, file_name: str) -> Path | VideoFrame:
    """The image or video frame that has this name in a run on `root`, which is a folder or one file."""
    folder = root.parent if root.is_file() else root
    frame = _FRAME_NAME.fullmatch(file_name)
    if frame and _suffix(frame[1]) in VIDEO_SUFFIXES and not (folder / file_name).exists():
        return VideoFrame(folder / frame[1], float(frame[2]))
    return folder / file_name


def file_of(source: Source) -> Path | None:
    """The file that holds a source. An array has none."""
    return source.path if isinstance(source, VideoFrame) else source if isinstance(source, Path) else None


def note_of(names: Iterable[str], what: str) -> list[str]:
    """A note that counts `names` and gives the first, or no note if there are none."""
    names = list(names)
    return [f"{what}: {len(names)}, such as {names[0]}."] if names else []


def _sources_in(path: Path, name: str, every_seconds: float) -> dict[str, Path | VideoFrame]:
    """A damaged video is listed under its own name, with a frame that cannot be read, so that the run reports it."""
    if _suffix(name) not in VIDEO_SUFFIXES:
        return {name: path}
    try:
        times, lost = sample_times(path, every_seconds)
    except UnreadableImageError:
        times, lost = [], 0.0
    frames: dict[str, Path | VideoFrame] = {_frame_name(name, time): VideoFrame(path, time) for time in times}
    return frames if lost is None else {**frames, name: VideoFrame(path, lost)}


def _frame_name(video: str, seconds: float) -> str:
    return f"{video}_{seconds:09.3f}s.jpg"


def _n_pages(path: Path) -> int:
    with suppress(UnreadableImageError):
        return read_header(path).n_pages if path.suffix.lower() in _MAY_HAVE_PAGES else 1
    return 1


def _suffix(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


def existing_folder(path: Path, key: str = "data.root") -> Path:
    """`path` made absolute, or an error that names the config key."""
    if not path.is_dir():
        raise ObjdiscoError(f"{key}: '{path}' {'is not a folder' if path.exists() else 'does not exist'}.")
    return path.absolute()


def find_images(root: Path) -> list[str]:
    """The names of the images in and below `root`, as `find_files` gives them."""
    return find_files(root, IMAGE_SUFFIXES)


def find_files(root: Path, suffixes: Collection[str]) -> list[str]:
    """The sorted names, relative to `root` and with forward slashes, of the files with these lower-case suffixes.

    Hidden files and folders, and folders that objdisco wrote, are left out. Links are followed, and a folder
    that can be reached in several ways is read once.
    """
    return sorted(name for name in _walk(existing_folder(root), []) if _suffix(name) in suffixes)


def _walk(root: Path, outputs: list[str]) -> Iterator[str]:
    """Every file's name. The names of the folders that objdisco wrote are added to `outputs`."""
    seen = set(root.resolve().parents)  # a link to one of these is a loop too
    waiting = [(root, "")]
    while waiting:
        folder, prefix = waiting.pop()
        if (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name, reverse=True)
        except OSError as error:
            raise ObjdiscoError(f"Cannot list the folder '{folder}': {error.strerror}.") from None
        if prefix and any(entry.name == MARKER for entry in entries):
            outputs.append(prefix.rstrip("/"))
            continue
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                continue
            if os.path.isdir(entry):
                # Links wait until last, so that a folder gets its real name.
                waiting.insert(0 if entry.is_symlink() else len(waiting), (Path(entry), f"{prefix}{entry.name}/"))
            # A broken link is listed, so that the run reports it. A pipe or device would never end.
            elif os.path.isfile(entry) or not os.path.exists(entry):
                yield prefix + entry.name


def as_samples(images: Source | str | Image | Iterable[Source | str | Image | Sample]) -> tuple[Sample, ...]:
    """Samples from a folder, or from any number of files, videos, frames, arrays or samples.

    It warns of what a folder holds that is left out.
    """
    if isinstance(images, Path | str):
        root = Path(images) if Path(images).is_file() else existing_folder(Path(images), "images")
        listing = list_folder(root)
        for note in listing.notes:
            warnings.warn(note, stacklevel=3)
        return tuple(Sample(name, source) for name, source in listing.sources.items())
    if isinstance(images, Image | VideoFrame):
        images = [images]
    if isinstance(images, np.ndarray) and (images.ndim == 2 or (images.ndim == 3 and images.shape[2] <= 4)):
        images = [images]
    return tuple(sample for index, image in enumerate(images) for sample in _samples_of(image, index))


def _samples_of(image: Source | str | Image | Sample, index: int) -> list[Sample]:
    if isinstance(image, Sample):
        return [image]
    if isinstance(image, VideoFrame):
        path = Path(image.path)
        return [Sample(_frame_name(path.as_posix(), image.seconds), VideoFrame(path.absolute(), image.seconds))]
    if isinstance(image, Path | str):
        sources = _sources_in(Path(image).absolute(), Path(image).as_posix(), 1.0)
        return [Sample(name, source) for name, source in sources.items()]
    return [Sample(f"image_{index}", upright_pixels(image) if isinstance(image, Image) else np.asarray(image))]
