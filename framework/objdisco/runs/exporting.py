"""Previewing and running an exporter, so that its folder appears whole and says what it holds."""

import filecmp
import json
import shutil
import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from objdisco.base.components import build, parameters_of
from objdisco.base.errors import ObjdiscoError
from objdisco.base.files import mark
from objdisco.registry import Registry
from objdisco.stages import Exporter
from objdisco.storage.run_folder import RunFolder

RECORD = "export.json"
_NAMES_SHOWN = 5


@dataclass(frozen=True)
class Contents:
    """What an export holds. `objects` counts each class's objects, of which `n_user_objects` are the user's own.

    `n_images` have objects, and `n_negatives` are written with none. `n_checked` of all those are checked.
    `n_left_out` have no object, and are not written.
    """

    objects: dict[str, int]
    n_images: int
    n_negatives: int
    n_left_out: int
    n_checked: int
    n_user_objects: int

    def summary(self) -> str:
        """Whole sentences on the images: how many are written, checked and left out."""
        n_written = self.n_images + self.n_negatives
        verb = "is" if 1 in (self.n_checked, n_written) else "are"
        text = f"{self.n_checked} of {counted(n_written, 'image')} {verb} checked"
        if self.n_negatives:
            text += f", and {self.n_negatives} {'has' if self.n_negatives == 1 else 'have'} no object"
        if self.n_left_out:
            text += f". Left out {counted(self.n_left_out, 'image')} with nothing to export"
        return f"{text}."


@dataclass(frozen=True)
class Export:
    """A written export. `notes` are sentences that the user should see."""

    path: Path
    contents: Contents
    notes: tuple[str, ...] = ()


def export_formats(run: RunFolder) -> dict[str, str]:
    """The name and a one-line description of each format, those of the run's plugins included."""
    registry = Registry(run.plugins)
    described = {name: registry.get("exporter", name).__doc__ or "" for name in registry.names("exporter")}
    return {name: text.partition("\n")[0] for name, text in described.items()}


def preview_export(run: RunFolder, name: str, **parameters: Any) -> Contents:
    """What `export_run` would write with these parameters. No picture is read, and nothing is written."""
    return contents_of(exporter_for(run, name, parameters), run)


def export_run(
    run: RunFolder, name: str, out: Path | str | None = None, skip_changed: bool = False, **parameters: Any
) -> Export:
    """Write the run in the format `name`, to `OUT/NAME` or else to a new folder in the run's `exports/`.

    `parameters` are the exporter's, such as `min_score` and `keep`. A picture that has changed or gone since the run
    is an error, unless `skip_changed` leaves it out.
    """
    exporter, destination = exporter_for(run, name, parameters), destination_of(run, name, out)
    if skip_changed:
        run = without_changed_images(run)
    check_not_empty(exporter, run)
    return write_export(exporter, run, destination)


def exporter_for(run: RunFolder, name: str, parameters: Mapping[str, Any]) -> Exporter:
    """Unless `min_score` is given, it is the threshold that was chosen in the review app."""
    chosen = {"min_score": run.corrections.min_score} if run.corrections else {}
    exporter: Exporter = build(Registry(run.plugins).get("exporter", name), {**chosen, **parameters})
    return exporter


def export_with_run(exporter: Exporter, run: RunFolder) -> list[str]:
    """Export a run that is about to finish. Returns the notes for its user."""
    export = write_export(exporter, run, run.new_export(exporter.name))
    first = export.path.with_name(exporter.name)
    if export.path != first and _hold_the_same(first, export.path):  # an interrupted run had written it already
        shutil.rmtree(export.path)
    if not export.contents.n_images:
        return [f"The {exporter.name} export has no objects at min_score={exporter.min_score:g}."]
    return [f"The {exporter.name} export: {note}" for note in (export.contents.summary(), *export.notes)]


def contents_of(exporter: Exporter, run: RunFolder) -> Contents:
    selection = exporter.select(run)
    objects = Counter(dict.fromkeys(selection.classes, 0))
    n_images = n_negatives = n_left_out = n_checked = n_user_objects = 0
    for image in map(selection.narrowed, run.images()):
        if not selection.gives(image):
            n_left_out += 1
            continue
        objects.update(selection.names[found.topic] for found in image.detections)
        n_images += bool(image.detections)
        n_negatives += not image.detections
        n_checked += image.checked
        n_user_objects += sum(found.source == "user" for found in image.detections)
    return Contents(dict(objects), n_images, n_negatives, n_left_out, n_checked, n_user_objects)


def check_not_empty(exporter: Exporter, run: RunFolder) -> None:
    selection = exporter.select(run)
    if any(image.detections or image.checked for image in selection):
        return
    scores = (found.score for image in run.images() for found in image.detections if found.topic in selection.class_of)
    if (best := max(scores, default=None)) is None:
        raise ObjdiscoError(f"'{run.path}' has no objects of {', '.join(selection.classes) or 'any topic'} to export.")
    raise ObjdiscoError(f"No object scores min_score={exporter.min_score:g} or more. The best scores {best:.3g}.")


def destination_of(run: RunFolder, name: str, out: Path | str | None) -> Path:
    """An earlier export may have been corrected by hand, so none is ever replaced."""
    if not out:
        return run.new_export(name)
    if (folder := Path(out).expanduser() / name).exists():
        raise ObjdiscoError(f"out: '{folder}' already exists. Choose a new folder, or delete that one.")
    return folder


def without_changed_images(run: RunFolder) -> RunFolder:
    """The run without the images whose pictures have changed, or cannot be read."""
    changed, n_images = set(), 0
    for image in run.images():
        n_images += 1
        try:
            is_same = run.picture_change(image) is None
        except ObjdiscoError:
            is_same = False
        if not is_same:
            changed.add(image.file_name)
    if changed and len(changed) == n_images:
        raise ObjdiscoError(f"No picture of '{run.path}' is as it was. If they have moved, add data.root=FOLDER.")
    return replace(run, left_out=run.left_out | changed)


def write_export(exporter: Exporter, run: RunFolder, destination: Path) -> Export:
    """`destination` must not exist. An `export.json` that the exporter wrote keeps its keys, and gives its `notes`."""
    contents = contents_of(exporter, run)
    staging = destination.with_name(f".{uuid.uuid4().hex}.partial")
    folder = staging / exporter.name
    try:
        mark(staging, "export")
        exporter.export(run, folder)
        mark(folder, "export")
        own = json.loads((folder / RECORD).read_bytes()) if (folder / RECORD).is_file() else {}
        notes, changed = own.pop("notes", []), sorted(run.left_out)
        if changed:
            notes.append(f"Left out {counted(len(changed), 'changed or missing picture')}: {_some(changed)}.")
            own["changed"] = changed
        record = {"model_id": run.model_id(), **parameters_of(exporter), **asdict(contents), "notes": notes, **own}
        (folder / RECORD).write_text(json.dumps(record, indent=1), encoding="ascii")
        folder.rename(destination)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return Export(destination, contents, tuple(notes))


def _hold_the_same(first: Path, second: Path) -> bool:
    names, others = (
        {file.relative_to(folder) for file in folder.rglob("*") if file.is_file()} for folder in (first, second)
    )
    return names == others and all(filecmp.cmp(first / name, second / name, shallow=False) for name in names)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
