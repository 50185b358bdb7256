"""`boxes.csv`: filename, class, xmin, ymin, xmax, ymax, in 0-based pixels with the maximum exclusive."""

import csv
import io
import math
from collections.abc import Collection
from pathlib import Path

from objdisco import TrueObject
from objdisco_plugins.datasets.text import malformed, read_text

_COLUMNS = ("filename", "class", "xmin", "ymin", "xmax", "ymax")


def read_boxes(path: Path, file_names: Collection[str]) -> dict[str, tuple[TrueObject, ...]]:
    """The objects of each image that has a row. A row with only a file name says that the image has none."""
    text = read_text(path)
    header_line = next((line for line in text.splitlines() if line.strip(" ,;\t")), "")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=max(",;\t", key=header_line.count))
    rows = ([cell.strip() for cell in row] for row in reader if any(map(str.strip, row)))
    header = [cell.lower() for cell in next(rows, [])]
    if wrong := [column for column in _COLUMNS if header.count(column) != 1]:
        raise malformed(path, reader.line_num or 1, f"the header needs exactly one column named {', '.join(wrong)}")

    known = set(file_names)
    objects: dict[str, tuple[TrueObject, ...]] = {}
    for row in rows:
        if any(row[len(header) :]):
            raise malformed(path, reader.line_num, "the row has more cells than the header")
        cells = dict(zip(header, row, strict=False))
        name, label, *corners = (cells.get(column, "") for column in _COLUMNS)
        name = name if name in known else name.replace("\\", "/").removeprefix("./")
        if name not in known:
            raise malformed(path, reader.line_num, f"there is no image '{name}' in the folder")
        objects.setdefault(name, ())
        if not label and not any(corners):
            continue
        try:
            x0, y0, x1, y1 = box = tuple(map(float, corners))
        except ValueError:
            raise malformed(path, reader.line_num, f"the box {corners} is not four numbers") from None
        if not (label and all(map(math.isfinite, box)) and x0 < x1 and y0 < y1):
            raise malformed(path, reader.line_num, "a box needs a class, xmin < xmax and ymin < ymax")
        objects[name] += (TrueObject(label, (x0, y0, x1, y1)),)
    return objects
