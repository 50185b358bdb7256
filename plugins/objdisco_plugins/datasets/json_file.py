"""A JSON label file. Records are decoded one at a time, so that a fault can be traced to its line."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from objdisco_plugins.datasets.text import LARGE_FILE_MB, malformed, read_label_bytes

T = TypeVar("T")


class JsonFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._data = read_label_bytes(path, LARGE_FILE_MB).removeprefix(codecs.BOM_UTF8)

    def decode(self, shape: type[T], what: str) -> T:
        """The whole file. `what` names the format, with its article."""
        try:
            return msgspec.json.decode(self._data, type=shape, strict=False)
        except msgspec.ValidationError as error:
            raise malformed(self.path, 1, f"this is not {what}: {error}") from None
        except (ValueError, RecursionError) as error:
            offset = re.search(r"\(byte (\d+)\)", str(error))  # it is absent if the file ends too soon
            line = self._data.count(b"\n", 0, int(offset[1]) if offset else None) + 1
            raise malformed(self.path, line, f"this is not valid JSON in UTF-8: {error}") from None

    @contextmanager
    def at(self, record: msgspec.Raw) -> Iterator[None]:
        """Report a ValueError as a fault of this record. Its start is quoted, since the file may be one line."""
        try:
            yield
        except ValueError as error:
            line = self._data.count(b"\n", 0, self._data.find(bytes(record))) + 1
            quote = " ".join(bytes(record)[:400].decode(errors="replace").split())[:100]
            raise malformed(self.path, line, f"{error}, in {quote}") from None


def decoded(record: msgspec.Raw, shape: type[T]) -> T:
    """Numbers may be written as text."""
    return msgspec.json.decode(record, type=shape, strict=False)
