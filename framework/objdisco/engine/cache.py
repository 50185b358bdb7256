"""The on-disk cache of per-image results and fits. Several runs may share it."""

import contextvars
import os
import re
import struct
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from objdisco.base.files import mark, write_whole
from objdisco.base.locks import locked
from objdisco.data import codec

T = TypeVar("T")

ENTRY_SUFFIX = ".entry"
_OUR_FILE = re.compile(r"[0-9a-f]{32}\.entry|\.[0-9a-f]{32}\.partial")
_ABANDONED_SECONDS = 3600
_SHRINK_SECONDS, _SHRINK_SHARE = 10.0, 0.03  # the pause grows so that a large cache takes this share of a core
_MISSING: Any = object()
_COST = struct.Struct("<4sf")  # an entry starts with a tag and the seconds that it took to compute
_COST_TAG = b"cost"
_MIN_SECONDS = 0.001  # below this, a timing is noise
_HALF_LIFE_SECONDS = 2 * 24 * 3600
_nested_seconds = contextvars.ContextVar("nested_seconds", default=0.0)


class Entry(NamedTuple):
    last_used: float
    size: int
    section: str
    path: str

    def worth(self, now: float) -> float:
        """The seconds of work that each byte saves. It halves for every two days that the entry lies unused."""
        seconds = 0.0
        with suppress(OSError, struct.error), open(self.path, "rb") as file:
            tag, stored = _COST.unpack(file.read(_COST.size))
            seconds = max(_MIN_SECONDS, stored) if tag == _COST_TAG else 0.0
        return float(seconds / max(self.size, 1) * 0.5 ** (max(now - self.last_used, 0) / _HALF_LIFE_SECONDS))


class Cache:
    """Entries lie in a sub-folder of `folder` that holds nothing else. With no folder, nothing is kept."""

    def __init__(self, folder: Path | None) -> None:
        self.root = None if folder is None else folder.absolute() / "objdisco-cache"

    def create(self) -> None:
        if self.root is not None:
            mark(self.root, "cache")

    def has(self, section: str, key: str) -> bool:
        return self.root is not None and self._path(section, key).exists()

    def get_or_compute(self, section: str, key: str, compute: Callable[[], T]) -> T:
        """The stored value. If it is absent or damaged, one process computes it while the others wait."""
        if self.root is None:
            return compute()
        path = self._path(section, key)
        value: T = _read(path)
        if value is not _MISSING:
            return value
        if not os.path.isdir(folder := os.path.dirname(path)):
            os.makedirs(folder, exist_ok=True)
        # Keys share a bounded set of lock files. A stage waits only for earlier stages, so none deadlock.
        with locked(os.path.join(folder, f"{key[:2]}.lock")):
            value = _read(path)
            if value is _MISSING:
                value, seconds = _timed(compute)
                data = _COST.pack(_COST_TAG, seconds) + codec.dumps(value)
                write_whole(path, data + _checksum(data, path))
        return value

    def entries(self) -> Iterator[Entry]:
        """The files that the cache wrote, with those that a killed process left half-written long ago."""
        for folder in self.root.glob("*/?") if self.root else ():
            if folder.is_symlink() or folder.parent.is_symlink() or not folder.is_dir():
                continue
            for file in os.scandir(folder):
                if _OUR_FILE.fullmatch(file.name):
                    with suppress(FileNotFoundError):  # another run may be shrinking the cache too
                        status = file.stat()
                        if file.name.endswith(ENTRY_SUFFIX) or time.time() - status.st_mtime > _ABANDONED_SECONDS:
                            yield Entry(status.st_mtime, status.st_size, folder.parent.name, file.path)

    def shrink(self, limit: float) -> int:
        """Drop what is cheapest to compute again for its size, down to `limit` bytes. Returns the bytes removed."""
        total, now = sum(entry.size for entry in self.entries()), time.time()
        removed = 0
        for entry in sorted(self.entries(), key=lambda entry: entry.worth(now)) if total > limit else ():
            if total - removed <= limit:
                break
            with suppress(OSError):  # gone already, or open in another process on Windows
                Path(entry.path).unlink(missing_ok=True)
                removed += entry.size
        return removed

    @contextmanager
    def kept_within(self, limit: float) -> Iterator[None]:
        """Shrink to `limit` bytes now and then while the block runs, and when it ends other than by Ctrl-C."""
        started, stop = time.time(), threading.Event()

        def shrink() -> None:
            with suppress(OSError):  # if the drive is gone, the run says so itself
                self.shrink(limit)

        def patrol() -> None:
            while not stop.wait(max(_SHRINK_SECONDS, time.thread_time() / _SHRINK_SHARE - (time.time() - started))):
                shrink()

        threading.Thread(target=patrol, daemon=True).start()
        try:
            yield
        except Exception:
            shrink()
            raise
        else:
            shrink()
        finally:
            stop.set()

    def _path(self, section: str, key: str) -> Path:
        assert self.root is not None
        return self.root.joinpath(f"{section}/{key[0]}/{key}{ENTRY_SUFFIX}")


def _timed(compute: Callable[[], T]) -> tuple[T, float]:
    """The value and the seconds that it took, less those of the entries that were computed for it."""
    before, started = _nested_seconds.get(), time.perf_counter()
    value = compute()
    elapsed = time.perf_counter() - started
    own = elapsed - (_nested_seconds.get() - before)
    _nested_seconds.set(before + elapsed)
    return value, own


def _checksum(data: bytes, path: Path) -> bytes:
    """It covers the key too, so that one entry's content is never taken for another's."""
    return zlib.crc32(data, zlib.crc32(path.name.encode())).to_bytes(4)


def _read(path: Path) -> Any:
    try:
        stored = path.read_bytes()
    except FileNotFoundError:
        return _MISSING
    data = stored[:-4]
    if not data or _checksum(data, path) != stored[-4:]:
        return _MISSING
    with suppress(OSError):
        os.utime(path)  # an entry's worth falls while it lies unused
    return codec.loads(data[_COST.size :])
