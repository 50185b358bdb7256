"""CSV tables for a spreadsheet."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from objdisco import Exporter, RunFolder


@dataclass(kw_only=True)
class CsvExporter(Exporter):
    """images.csv, with a row for each image, and objects.csv, with a row for each object."""

    name = "csv"

    def export(self, run: RunFolder, destination: Path) -> None:
        selection = self.select(run)
        names = selection.names
        destination.mkdir(parents=True, exist_ok=True)
        images = (
            (
                image.file_name,
                image.width,
                image.height,
                round(image.score, 4),
                names[image.topic],
                len(image.detections),
            )
            for image in selection
        )
        _write(destination / "images.csv", ("filename", "width", "height", "score", "topic", "n_objects"), images)
        objects = (
            (image.file_name, names[found.topic], *found.box, round(found.score, 4), found.area)
            for image in selection
            for found in image.detections
        )
        columns = ("filename", "class", "xmin", "ymin", "xmax", "ymax", "score", "area")
        _write(destination / "objects.csv", columns, objects)


def _write(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    # Excel needs the byte-order mark to read UTF-8.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        csv.writer(file).writerow(columns)
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_as_text, row) for row in rows)


def _as_text(cell: object) -> object:
    """An apostrophe stops a spreadsheet from running a name as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
