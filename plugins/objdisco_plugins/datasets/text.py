"""Reading label files and split lists."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from objdisco import ObjdiscoError

SMALL_FILE_MB = 16
"""The limit for one image's labels, or the names of the classes."""
LARGE_FILE_MB = 1024
"""The limit for a file about all the images."""


def read_label_bytes(path: Path, limit_mb: int = SMALL_FILE_MB) -> bytes:
    if path.stat().st_size > limit_mb * 2**20:
        raise ObjdiscoError(f"{path} is larger than the limit of {limit_mb} MB for such a label file.")
    return path.read_bytes()


def read_text(path: Path, limit_mb: int = SMALL_FILE_MB) -> str:
    try:
        return read_label_bytes(path, limit_mb).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise malformed(path, line, "this is not UTF-8 text. Save the file as UTF-8") from None


def malformed(path: Path, line: int, problem: str) -> ObjdiscoError:
    return ObjdiscoError(f"{path}, line {line}: {problem}.")


def numbered_lines(path: Path, limit_mb: int = SMALL_FILE_MB) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    lines = enumerate(read_text(path, limit_mb).splitlines(), start=1)
    return [(number, line.strip()) for number, line in lines if line.strip()]


@contextmanager
def at_line(path: Path, line: int) -> Iterator[None]:
    """Report a ValueError as a fault of this line."""
    try:
        yield
    except ValueError as error:
        raise malformed(path, line, str(error)) from None


def to_number(text: str, what: str) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(text)) and "_" not in text:
            return value
    raise ValueError(f"{what} must be a number such as 12.5, not {text[:40]!r}")


def parse_xml(path: Path, limit_mb: int = SMALL_FILE_MB) -> tuple[Element, dict[Element, int]]:
    """The tree, with tags in lower case, and each element's line, which ElementTree's parser does not keep."""
    parser, builder, lines = expat.ParserCreate(), TreeBuilder(), {}

    def start(tag: str, attributes: dict[str, str]) -> None:
        lines[builder.start(tag.lower(), attributes)] = parser.CurrentLineNumber

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: builder.end(tag.lower())
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(read_label_bytes(path, limit_mb), True)
    except expat.ExpatError as error:
        problem = expat.ErrorString(error.code)
        raise malformed(
            path, error.lineno, f"this is not valid XML in UTF-8 or its declared encoding: {problem}"
        ) from None
    except (ValueError, LookupError) as error:
        raise malformed(path, 1, f"{error}. Save the file as UTF-8") from None
    return builder.close(), lines
