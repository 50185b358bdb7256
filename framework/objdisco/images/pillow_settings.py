"""Pillow's size limit and its warnings are global, so they are ours only while we decode."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from PIL import Image

from objdisco.images.faults import MAX_PIXELS

_lock = threading.Lock()
_restore = ExitStack()
_n_decoding = 0


@contextmanager
def our_pillow_settings() -> Iterator[None]:
    """The first thread to enter changes the settings, and the last to leave puts the program's own back."""
    global _n_decoding
    with _lock:
        if not _n_decoding:
            _restore.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", module=r"PIL\.(Image|\w+ImagePlugin)$")  # about unused metadata
            _restore.callback(setattr, Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)
            Image.MAX_IMAGE_PIXELS = MAX_PIXELS
        _n_decoding += 1
    try:
        yield
    finally:
        with _lock:
            _n_decoding -= 1
            if not _n_decoding:
                _restore.close()
