"""Reading label files and split lists."""

from pathlib import Path

from objdisco import ObjdiscoError

MAX_LABEL_BYTES = 2 * 1024**3


def read_label_bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_LABEL_BYTES:
        raise ObjdiscoError(f"{path} is larger than the limit of {MAX_LABEL_BYTES // 1024**3} GB for a label file.")
    return path.read_bytes()


def read_text(path: Path) -> str:
    try:
        return read_label_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise malformed(path, line, "this is not UTF-8 text. Save the file as UTF-8") from None


def malformed(path: Path, line: int, problem: str) -> ObjdiscoError:
    return ObjdiscoError(f"{path}, line {line}: {problem}.")
