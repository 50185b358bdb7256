"""CSV tables for a spreadsheet."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from objdisco import Exporter, ObjdiscoError, PredictedImage, RunFolder, read_header
from objdisco_plugins.exporters.copies import refuse_change, write_record

_IMAGE_COLUMNS = (
    *("filename", "width", "height", "score", "topic", "n_objects"),
    *("checked", "taken", "utc_offset", "seconds"),
)
_OBJECT_COLUMNS = ("filename", "class", "xmin", "ymin", "xmax", "ymax", "score", "area", "source")


@dataclass(kw_only=True)
class CsvExporter(Exporter):
    """Tables for a spreadsheet: each image with its time and its count of each kind, and each object."""

    name = "csv"

    def export(self, run: RunFolder, destination: Path) -> None:
        selection, unread = self.select(run), list[str]()
        names, classes = selection.names, selection.classes
        destination.mkdir(parents=True, exist_ok=True)
        with (
            _table(destination / "images.csv", _with_counts(classes)) as add_image,
            _table(destination / "objects.csv", _OBJECT_COLUMNS) as add_object,
        ):
            for image in selection:
                counts = Counter(names[found.topic] for found in image.detections)
                head = image.file_name, image.width, image.height, round(image.score, 4), names[image.topic]
                time = *_clock_and_offset(_time_taken(run, image, unread)), image.seconds
                add_image((*head, len(image.detections), int(image.checked), *time, *(counts[c] for c in classes)))
                for found in image.detections:
                    score = round(found.score, 4)
                    add_object((image.file_name, names[found.topic], *found.box, score, found.area, found.source))
        if unread:
            note = f"Pictures that cannot be read, and so have no time: {len(unread)}, such as {unread[0]}."
            write_record(destination, [f"{note} If they have moved, add data.root=FOLDER."])


def _with_counts(classes: Sequence[str]) -> list[str]:
    columns = list(_IMAGE_COLUMNS)
    for name in classes:
        column = f"n_{name}"
        while column in columns:  # a kind may be called "objects"
            column += "_"
        columns.append(column)
    return columns


def _time_taken(run: RunFolder, image: PredictedImage, unread: list[str]) -> datetime | None:
    """The counts are of use without the pictures, so one that cannot be read is only added to `unread`."""
    try:
        change, source = run.picture_change(image), run.source(image.file_name)
        taken = None if isinstance(source, np.ndarray) else read_header(source).taken
    except ObjdiscoError:
        unread.append(image.file_name)
        return None
    refuse_change(run, image, change)
    return taken


def _clock_and_offset(taken: datetime | None) -> tuple[str | None, float | None]:
    """A spreadsheet reads a time only without its zone, so that gets a column of its own, in hours."""
    if taken is None:
        return None, None
    offset = taken.utcoffset()
    return taken.replace(tzinfo=None).isoformat(
        " ", "seconds"
    ), None if offset is None else offset.total_seconds() / 3600


@contextmanager
def _table(path: Path, columns: Sequence[str]) -> Iterator[Callable[[Sequence[object]], object]]:
    # Excel needs the byte-order mark to read UTF-8.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        # A spreadsheet that splits at semicolons must not find a cell of its own inside a kind's name.
        plain = all(column.isidentifier() for column in columns)
        csv.writer(file, quoting=csv.QUOTE_MINIMAL if plain else csv.QUOTE_ALL).writerow(columns)
        rows = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        yield lambda row: rows.writerow(map(_as_text, row))


def _as_text(cell: object) -> object:
    """An apostrophe stops a spreadsheet from running a name as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
