"""Pillow's size limit and the decoders' warnings are global, so they are ours only while we decode."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import cv2
from PIL import Image

from objdisco.images.faults import MAX_PIXELS

_lock = threading.Lock()
_restore = ExitStack()
_n_decoding = 0


@contextmanager
def our_library_settings() -> Iterator[None]:
    """The first thread to enter changes the settings, and the last to leave puts the program's own back."""
    global _n_decoding
    with _lock:
        if not _n_decoding:
            _restore.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", module=r"PIL\.(Image|\w+ImagePlugin)$")  # about unused metadata
            _restore.callback(setattr, Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)
            Image.MAX_IMAGE_PIXELS = MAX_PIXELS
            _restore.callback(cv2.utils.logging.setLogLevel, cv2.utils.logging.getLogLevel())
            cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
            logger = logging.getLogger("tifffile")
            _restore.callback(setattr, logger, "disabled", logger.disabled)
            logger.disabled = True
        _n_decoding += 1
    try:
        yield
    finally:
        with _lock:
            _n_decoding -= 1
            if not _n_decoding:
                _restore.close()
