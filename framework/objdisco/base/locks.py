"""A lock between processes that is cheap enough to take for every cache entry."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def locked(path: str) -> Iterator[None]:
    """Wait for the lock on the file `path`, and hold it. It ends with the process, however that ends."""
    if sys.platform == "win32":
        from filelock import FileLock

        with FileLock(path).acquire(poll_interval=0.005):
            yield
    else:
        import fcntl  # filelock does the same at ten times the cost

        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing would not do, if a child has been forked since
            os.close(descriptor)
