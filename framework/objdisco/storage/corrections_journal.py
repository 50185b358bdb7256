"""The file of corrections. Lines are only ever added, so a crash can spoil nothing but a last, unconfirmed one."""

import json
import os
from pathlib import Path

import msgspec
from filelock import FileLock

from objdisco.base.errors import ObjdiscoError
from objdisco.base.files import whole_file
from objdisco.storage.corrections_format import FORMAT_VERSION, Header, Record


class _Versioned(msgspec.Struct):
    format_version: int


class Journal:
    """Several processes may share one. A writer holds `lock`, and reads the unread records before it adds its own."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = FileLock(path.with_name(".lock"))
        self._offset = self.n_lines = 0

    def begin(self, header: Header) -> None:
        """Create the file, unless it exists."""
        self.path.parent.mkdir(exist_ok=True)
        with self.lock:
            if not self.path.exists():
                with whole_file(self.path) as temporary:
                    temporary.touch()
                    _write_line(temporary, 0, header)

    def read_header(self) -> Header:
        with self.path.open("rb") as file:
            line = file.readline()
        try:
            content = json.loads(line)
            if (version := msgspec.convert(content, _Versioned).format_version) > FORMAT_VERSION:
                raise ObjdiscoError(
                    f"'{self.path}' has format version {version}, and this objdisco reads up to {FORMAT_VERSION}. "
                    "Upgrade objdisco."
                )
            header = msgspec.convert(content, Header)
        except (ValueError, msgspec.ValidationError) as error:
            raise self._damaged(1, error) from None
        self._offset, self.n_lines = len(line), 1
        return header

    def read_unread(self) -> list[Record]:
        """The whole lines that were added since the last call."""
        with self.path.open("rb") as file:
            file.seek(self._offset)
            *lines, _unfinished = file.read().split(b"\n")
        records: list[Record] = []
        for number, line in enumerate(lines, start=self.n_lines + 1):
            try:
                records.append(msgspec.convert(json.loads(line), Record, str_keys=True))
            except (ValueError, msgspec.ValidationError) as error:
                raise self._damaged(number, error) from None
        self._offset += sum(map(len, lines)) + len(lines)
        self.n_lines += len(lines)
        return records

    def append(self, record: Record) -> None:
        """Returns once the record is on the disk. It takes the place of any unfinished line."""
        _write_line(self.path, self._offset, record)

    def _damaged(self, number: int, error: Exception) -> ObjdiscoError:
        return ObjdiscoError(f"Line {number} of '{self.path}' is damaged ({error}). Nothing in it has been changed.")


def _write_line(path: Path, offset: int, record: Header | Record) -> None:
    # Python's own JSON, since msgspec's refuses a file name that is not UTF-8.
    line = json.dumps(msgspec.to_builtins(record), separators=(",", ":")).encode("ascii") + b"\n"
    with path.open("r+b") as file:
        file.truncate(offset)
        file.seek(offset)
        file.write(line)
        file.flush()
        os.fsync(file.fileno())
