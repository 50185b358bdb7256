"""Writing files whole, and marking the folders that are ours."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

MARKER = ".objdisco"
"""A file in each folder that we write. It says what the folder is, and image readers do not look inside."""


def mark(folder: Path, kind: str) -> None:
    """Create `folder`, and record that it holds our output of this kind."""
    folder.mkdir(parents=True, exist_ok=True)
    if marked_as(folder) != kind:
        (folder / MARKER).write_text(kind, encoding="utf-8")


def marked_as(folder: Path) -> str | None:
    marker = folder / MARKER
    return marker.read_text(encoding="utf-8") if marker.is_file() else None


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Gives a temporary path to write, which takes the place of `path` only if the block succeeds."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield temporary
        temporary.replace(path)
    except BaseException as error:
        with suppress(OSError):  # it could not be made
            temporary.unlink()
        if isinstance(error, OSError) and error.filename in (None, str(temporary)):
            error.filename = str(path)  # a failed write names no file, and the user must know the disk
        raise


def write_whole(path: Path, content: bytes | str) -> None:
    with whole_file(path) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)
