"""The on-disk cache of per-image results and fits. Several runs may share it."""

import math
import os
import re
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from objdisco.base.files import mark, write_whole
from objdisco.data import codec

T = TypeVar("T")

ENTRY_SUFFIX = ".entry"
_OUR_FILE = re.compile(r"[0-9a-f]{32}\.entry|\.[0-9a-f]{32}\.partial")
_ABANDONED_SECONDS = 3600
_SHRINK_SECONDS, _SHRINK_SHARE = 10.0, 0.03  # the pause grows so that a large cache takes this share of a core
_MISSING: Any = object()


class Entry(NamedTuple):
    last_used: float
    size: int
    section: str
    path: str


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
        from filelock import FileLock

        path.parent.mkdir(parents=True, exist_ok=True)
        # Keys share a bounded set of lock files. A stage waits only for earlier stages, so none deadlock.
        with FileLock(path.with_name(f"{key[:2]}.lock")).acquire(poll_interval=0.005):
            value = _read(path)
            if value is _MISSING:
                value = compute()
                data = codec.dumps(value)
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

    def shrink(self, limit: float, in_use_since: float = math.inf) -> int:
        """Remove the least recently used entries until `limit` bytes remain. Returns the bytes removed.

        Of those used since the time `in_use_since`, the largest go first. A run reads its images in cycles, so the
        oldest are the ones it needs next, and the large ones are descriptors, which it needs least.
        """

        def first_to_go(entry: Entry) -> tuple[float, int]:
            return min(entry.last_used, in_use_since), -entry.size

        total = sum(entry.size for entry in self.entries())
        removed = 0
        for entry in sorted(self.entries(), key=first_to_go) if total > limit else ():
            if total - removed <= limit:
                break
            with suppress(OSError):  # gone already, or open in another process on Windows
                os.unlink(entry.path)
                removed += entry.size
        return removed

    @contextmanager
    def kept_within(self, limit: float) -> Iterator[None]:
        """Shrink to `limit` bytes now and then while the block runs, and when it ends other than by Ctrl-C."""
        started, stop = time.time(), threading.Event()

        def shrink() -> None:
            with suppress(OSError):  # if the drive is gone, the run says so itself
                self.shrink(limit, started)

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
        return self.root / section / key[0] / f"{key}{ENTRY_SUFFIX}"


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
        os.utime(path)  # the least recently used entries are the first to go
    return codec.loads(data)
