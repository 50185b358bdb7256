"""The on-disk cache of per-image results and fits. Several runs may share it."""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from objdisco import codec
from objdisco.files import mark, write_whole

T = TypeVar("T")

ENTRY_SUFFIX = ".entry"
_MISSING: Any = object()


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
                write_whole(path, data + _checksum(data))
        return value

    def _path(self, section: str, key: str) -> Path:
        assert self.root is not None
        return self.root / section / key[0] / f"{key}{ENTRY_SUFFIX}"


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)


def _read(path: Path) -> Any:
    try:
        stored = path.read_bytes()
    except FileNotFoundError:
        return _MISSING
    data = stored[:-4]
    if not data or _checksum(data) != stored[-4:]:
        return _MISSING
    with suppress(OSError):
        os.utime(path)  # the least recently used entries are the first to go
    return codec.loads(data)
