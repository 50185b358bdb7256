"""`objdisco export RUN [key=value ...]`: name a run's topics, and write its objects for other tools."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from objdisco.base.components import build
from objdisco.base.errors import ObjdiscoError, unknown
from objdisco.cli.arguments import plugin_files, text_list, value_of
from objdisco.data.naming import renamed
from objdisco.images.listing import existing_folder
from objdisco.registry import Registry
from objdisco.runs.exporting import Contents, write_export
from objdisco.stages import Exporter
from objdisco.storage.models import model_id, save_names, saved_topics
from objdisco.storage.run_folder import RunFolder

_KEYS = ("exporters", "min_score", "keep", "names", "model_id", "out", "data.root", "plugins")
_USAGE = (
    "Usage: objdisco export RUN [exporters=[yolo,coco]] [min_score=0.5] [names.topic_3=cow] [keep=[cow]] [out=PATH]"
)


def export(arguments: Sequence[str]) -> int:
    if not arguments or not all("=" in argument for argument in arguments[1:]):
        raise ObjdiscoError(_USAGE)
    overrides = [argument.lstrip("+") for argument in arguments[1:]]
    given = {key: _unquoted(value) for key, _, value in (argument.partition("=") for argument in overrides)}
    for key in given:
        if key not in _KEYS and not key.startswith(("names.", "exporter.")):
            raise unknown("key", key, [*_KEYS, "names.TOPIC", "exporter.NAME.PARAMETER"])
    run = replace(RunFolder.open(Path(arguments[0]).expanduser()), plugins=plugin_files(overrides))
    if "data.root" in given:
        run = replace(run, sources=existing_folder(Path(given["data.root"]).expanduser()))
    exporters = _exporters(given, overrides, Registry(run.plugins))
    destinations = [_destination(run, exporter.name, given.get("out")) for exporter in exporters]

    before, names = run.topic_set().names, _names(run, given)
    run = replace(run, names=names)
    for exporter in exporters:  # every choice is checked before anything is written
        _check_not_empty(exporter, run)
    if names != before:
        save_names(run.model, names)
        changes = ", ".join(f"{old} to {new}" for old, new in zip(before, names, strict=True) if old != new)
        _say(f"Renamed {changes}. {run.model} keeps the names.")
    previous = None
    for exporter, destination in zip(exporters, destinations, strict=True):
        summary = _summary(write_export(exporter, run, destination), exporter.min_score)
        if summary != previous:
            _say(previous := summary)
        _say(f"  {exporter.name:<6} {destination}")
    return 0


def _exporters(given: dict[str, str], overrides: Sequence[str], registry: Registry) -> list[Exporter]:
    def value(key: str) -> Any:
        return _texts(key, given[key]) if key.rpartition(".")[2] == "keep" else value_of(overrides, key)

    shared: dict[str, Any] = {key: value(key) for key in ("min_score", "keep") if key in given}
    parameters = {name: dict(shared) for name in registry.names("exporter")}
    for key in given:
        if key.startswith("exporter."):
            name, _, parameter = key.removeprefix("exporter.").partition(".")
            registry.get("exporter", name)
            parameters[name][parameter] = value(key)
    names = _texts("exporters", given["exporters"]) if "exporters" in given else list(parameters)
    return [build(registry.get("exporter", name), parameters[name]) for name in dict.fromkeys(names)]


def _names(run: RunFolder, given: dict[str, str]) -> tuple[str, ...]:
    """Names are typed, or taken from another run of the same fitted model."""
    names, owner = run.topic_set().names, given.get("model_id", "")
    if "names" in given:
        other = existing_folder(Path(given["names"]).expanduser(), "names")
        other = other / "model" if (other / "model").is_dir() else other
        names, owner = saved_topics(other).names, model_id(other)
    if not run.model_id().startswith(owner):
        raise ObjdiscoError(
            f"These names belong to the fitted model {owner[:8]}, but '{run.path}' comes from {run.model_id()[:8]}, "
            "whose topics differ. Name them from its own report."
        )
    changes = {key.removeprefix("names."): name for key, name in given.items() if key.startswith("names.")}
    return renamed(names, changes)


def _check_not_empty(exporter: Exporter, run: RunFolder) -> None:
    selection = exporter.select(run)
    if any(image.detections for image in selection):
        return
    scores = (found.score for image in run.images() for found in image.detections if found.topic in selection.class_of)
    if (best := max(scores, default=None)) is None:
        raise ObjdiscoError(f"'{run.path}' has no objects of {', '.join(selection.classes) or 'any topic'} to export.")
    raise ObjdiscoError(f"No object scores min_score={exporter.min_score:g} or more. The best scores {best:.3g}.")


def _destination(run: RunFolder, name: str, out: str | None) -> Path:
    """An earlier export may have been corrected by hand, so none is ever replaced."""
    if not out:
        folders = (run.path / "exports" / (f"{name}_{number}" if number > 1 else name) for number in itertools.count(1))
        return next(folder for folder in folders if not folder.exists())
    if (folder := Path(out).expanduser() / name).exists():
        raise ObjdiscoError(f"out: '{folder}' already exists. Choose a new folder, or delete that one.")
    return folder


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value


def _texts(key: str, value: str) -> list[str]:
    if (items := text_list(value)) is None:
        raise ObjdiscoError(f"{key} must be a list, as in {key}=[a,b].")
    return items


def _summary(contents: Contents, min_score: float) -> str:
    counts = ", ".join(f"{name} {count}" for name, count in contents.objects.items())
    total = sum(contents.objects.values())
    return f"Exported {total} objects in {contents.n_images} images, at min_score={min_score:g}: {counts}"


def _say(line: str) -> None:
    from rich.console import Console

    Console(markup=False, highlight=False, emoji=False, soft_wrap=True).print(line.encode(errors="replace").decode())
