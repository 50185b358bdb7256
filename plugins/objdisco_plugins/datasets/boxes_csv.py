"""`boxes.csv`: filename, class, xmin, ymin, xmax, ymax, in 0-based pixels with the maximum exclusive."""

import csv
import functools
import io
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from objdisco import Box, TrueObject
from objdisco_plugins.datasets.class_names import class_name
from objdisco_plugins.datasets.frames import Frame
from objdisco_plugins.datasets.image_index import ImageIndex
from objdisco_plugins.datasets.text import LARGE_FILE_MB, at_line, malformed, read_text, to_number

_COLUMNS = ("filename", "class", "xmin", "ymin", "xmax", "ymax")
_SIZE_COLUMNS = ("width", "height")


def read_boxes(path: Path, images: ImageIndex) -> dict[str, tuple[TrueObject, ...]]:
    """The objects of each image that has a row. A row with only a file name says that the image has none."""
    objects: dict[str, list[TrueObject]] = {}
    frame_of = functools.cache(Frame.of)
    folder = path.parent.relative_to(images.root).as_posix() if path.is_relative_to(images.root) else "."
    for line, (written, label, *corners, width, height) in _rows(path):
        with at_line(path, line):
            # An apostrophe keeps a spreadsheet from taking a name for a formula.
            paths = (
                posixpath.join(start, text) for start in (folder, ".") for text in (written, written.removeprefix("'"))
            )
            name = next(filter(None, map(images.named, paths)), None)
            if name is None:
                raise ValueError(f"there is no image '{written}'. Give its path from the folder of {path.name}")
            objects.setdefault(name, [])
            if label or any(corners):
                if not label:
                    raise ValueError("the box has no class")
                box = _box(corners)
                frame = frame_of(images.sources[name], _stated_size(width, height, box))
                objects[name].append(TrueObject(class_name(label), frame.box(*box) if frame else box))
    if not objects:
        raise malformed(path, 1, "there are no rows under the header")
    return {name: tuple(found) for name, found in objects.items()}


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each row's line, and its cells for `_COLUMNS` and `_SIZE_COLUMNS`. A title above the header is passed over."""
    lines = io.StringIO(read_text(path, LARGE_FILE_MB), newline="").readlines()
    start = next((index for index, line in enumerate(lines) if "xmin" in _column_name(line)), 0)
    delimiter = max(",;\t", key="".join(lines[start : start + 1]).count)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    # Spreadsheets that save with semicolons write thousands with a point.
    thousands = re.compile(r"[1-9][,.]\d{3}" if delimiter == ";" else r"[1-9],\d{3}")
    try:
        header = [_column_name(cell) for cell in next(reader, [])]
        if wrong := [column for column in _COLUMNS if header.count(column) != 1]:
            raise malformed(path, start + 1, f"the header needs exactly one column each named {', '.join(wrong)}")
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                raise malformed(path, start + reader.line_num, "the row has more cells than the header")
            if any(cells):
                named = dict(zip(header, cells, strict=False))
                cells = [named.get(column, "") for column in (*_COLUMNS, *_SIZE_COLUMNS)]
                for corner in filter(thousands.fullmatch, cells[2:]):
                    problem = f"'{corner}' could hold thousands or decimals. Write it as 1234, or as 1.23"
                    raise malformed(path, start + reader.line_num, problem)
                yield start + reader.line_num, cells
    except csv.Error as error:
        raise malformed(path, start + reader.line_num, str(error)) from None


def _column_name(cell: str) -> str:
    return re.sub(r"^(image|img)(?=width$|height$)", "", re.sub(r"[\s_-]", "", cell.lower()))


def _stated_size(width: str, height: str, box: Box) -> tuple[float, float]:
    """The image's size, or zeros. Some tables use these two columns for the size of the box."""
    across, down = (
        to_number(cell.replace(",", ".") or "0", key) for key, cell in zip(_SIZE_COLUMNS, (width, height), strict=True)
    )
    is_of_box = all(
        not side or abs(side - span) <= 1 for side, span in ((across, box[2] - box[0]), (down, box[3] - box[1]))
    )
    return (0, 0) if is_of_box else (across, down)


def _box(corners: list[str]) -> Box:
    x0, y0, x1, y1 = (to_number(cell.replace(",", "."), key) for key, cell in zip(_COLUMNS[2:], corners, strict=True))
    if x0 >= x1 or y0 >= y1:
        raise ValueError("a box needs xmin < xmax and ymin < ymax")
    if max(x1, y1) <= 1 and (x0, y0, x1, y1) != (0, 0, 1, 1):
        raise ValueError("the box must be in pixels, not in shares of the image")
    return x0, y0, x1, y1
