"""Running an exporter, so that its folder appears whole and says what it holds."""

import json
import shutil
import uuid
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from objdisco.base.components import parameters_of
from objdisco.base.files import mark
from objdisco.stages import Exporter
from objdisco.storage.run_folder import RunFolder


@dataclass(frozen=True)
class Contents:
    """`objects` counts each class's exported objects, and `n_images` the images that have any."""

    objects: dict[str, int]
    n_images: int


def contents_of(exporter: Exporter, run: RunFolder) -> Contents:
    selection = exporter.select(run)
    objects, n_images = Counter(dict.fromkeys(selection.classes, 0)), 0
    for image in selection:
        objects.update(selection.names[detection.topic] for detection in image.detections)
        n_images += bool(image.detections)
    return Contents(dict(objects), n_images)


def write_export(exporter: Exporter, run: RunFolder, destination: Path) -> Contents:
    """`destination` must not exist."""
    contents = contents_of(exporter, run)
    staging = destination.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        mark(staging, "export")
        exporter.export(run, staging / exporter.name)
        mark(staging / exporter.name, "export")
        record = {"model_id": run.model_id(), **parameters_of(exporter), "objects": contents.objects}
        (staging / exporter.name / "export.json").write_text(json.dumps(record, indent=1), encoding="ascii")
        (staging / exporter.name).rename(destination)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return contents
