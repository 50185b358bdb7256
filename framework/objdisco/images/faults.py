"""Telling a fault of one file, which is skipped, from a fault of the machine, which stops the run."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from objdisco.base.errors import ObjdiscoError, UnreadableImageError

MAX_PIXELS = 250_000_000
# Any other error is the drive's or the system's, and skipping on it would drop all the remaining images.
_FAULTS_OF_ONE_FILE = (errno.ENOENT, errno.EACCES, errno.EPERM, errno.EISDIR, errno.ELOOP, errno.ENAMETOOLONG)
_ALSO_WITHOUT_MEMORY = ("broken data stream", "could not create decoder")  # as libjpeg and libwebp fail


def too_large() -> UnreadableImageError:
    return UnreadableImageError(f"larger than the limit of {MAX_PIXELS // 10**6} megapixels")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if not path.parent.is_dir() or not any(path.parent.iterdir()):
            raise ObjdiscoError(f"Cannot read {path}: its folder is gone. Was a drive removed?") from None
        if error.errno not in _FAULTS_OF_ONE_FILE:
            raise ObjdiscoError(f"Cannot read {path}: {error.strerror}. Check its drive.") from None
        raise UnreadableImageError(f"cannot be read: {error.strerror}") from None


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    try:
        yield
    except ObjdiscoError:
        raise
    except Exception as error:  # decoders raise a dozen types for damaged files
        if isinstance(error, MemoryError) or "out of memory" in str(error).lower():
            raise ObjdiscoError(
                f"Out of memory while decoding {path}. Use a smaller n_jobs or, if that image is very large, reduce it."
            ) from None
        doubt = ", or too large for the memory" if str(error).startswith(_ALSO_WITHOUT_MEMORY) else ""
        raise UnreadableImageError(f"damaged{doubt}: {getattr(error, 'strerror', None) or error}") from None
