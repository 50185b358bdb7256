"""`objdisco export RUN [key=value ...]`: name a run's topics, and write its objects for other tools."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from objdisco.base.components import convert, defaults_of
from objdisco.base.errors import ObjdiscoError, unknown
from objdisco.cli.arguments import plugin_files, text_list, value_of
from objdisco.data.naming import renamed
from objdisco.images.listing import existing_folder
from objdisco.registry import Registry
from objdisco.runs.exporting import (
    Contents,
    check_not_empty,
    counted,
    destination_of,
    export_formats,
    exporter_for,
    without_changed_images,
    write_export,
)
from objdisco.stages import Exporter
from objdisco.storage.models import model_id, save_names, saved_topics
from objdisco.storage.run_folder import RunFolder

_SHARED = ("min_score", "keep", "empty_images")
"""Each is given to every format that has such a parameter."""
_KEYS = ("exporters", *_SHARED, "names", "model_id", "out", "data.root", "skip_changed", "plugins")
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
        root = Path(given["data.root"]).expanduser()
        run = replace(run, sources=root.absolute() if root.is_file() else existing_folder(root))
    exporters = _exporters(run, given, overrides)
    destinations = [destination_of(run, exporter.name, given.get("out")) for exporter in exporters]
    if "skip_changed" in given and convert("skip_changed", value_of(overrides, "skip_changed"), bool):
        run = without_changed_images(run)

    before, names = run.topic_set().names, _names(run, given)
    run = replace(run, names=names)
    for exporter in exporters:  # every choice is checked before anything is written
        check_not_empty(exporter, run)
    if names != before:
        _save_names(run, before, names)
    if run.corrections:
        threshold = "" if "min_score" in given else ", and the threshold,"
        _say(f"The corrections{threshold} from the review app are applied.")
    has_left_out = False
    previous, width = None, max((len(exporter.name) for exporter in exporters), default=0)
    for exporter, destination in zip(exporters, destinations, strict=True):
        written = write_export(exporter, run, destination)
        if (objects := _objects(written.contents, exporter)) != previous:
            _say(previous := objects)
        _say(f"  {exporter.name:<{width}} {destination}")
        for note in (written.contents.summary(), *written.notes):
            _say(f"  {'':<{width}} {note}")
        has_left_out |= bool(written.contents.n_left_out) and "empty_images" in defaults_of(type(exporter))
    if has_left_out:
        _say("The images left out may hold missed objects. empty_images=true writes them as negatives.")
    others = sorted(export_formats(run).keys() - {exporter.name for exporter in exporters})
    if others and "exporters" not in given:
        _say(f'For the other formats, add "exporters=[{",".join(others)}]".')
    return 0


def _exporters(run: RunFolder, given: dict[str, str], overrides: Sequence[str]) -> list[Exporter]:
    def value(key: str) -> Any:
        return _texts(key, given[key]) if key.rpartition(".")[2] == "keep" else value_of(overrides, key)

    registry = Registry(run.plugins)
    parameters = {
        name: {
            key: value(key) for key in _SHARED if key in given and key in defaults_of(registry.get("exporter", name))
        }
        for name in registry.names("exporter")
    }
    for key in given:
        if key.startswith("exporter."):
            name, _, parameter = key.removeprefix("exporter.").partition(".")
            registry.get("exporter", name)
            parameters[name][parameter] = value(key)
    if "exporters" in given:
        names = _texts("exporters", given["exporters"])
    else:  # a format whose parameter is set is wanted too
        tuned = {key.split(".")[1] for key in given if key.startswith("exporter.")}
        names = [name for name in parameters if registry.get("exporter", name).by_default or name in tuned]
    return [exporter_for(run, name, parameters.get(name, {})) for name in dict.fromkeys(names)]


def _names(run: RunFolder, given: dict[str, str]) -> tuple[str, ...]:
    """Names are typed, or taken from another run of the same fitted model."""
    names, owner = run.topic_set().names, given.get("model_id", "")
    if "names" in given:
        other = existing_folder(Path(given["names"]).expanduser(), "names")
        is_run = (other / "model").is_dir()
        owner, taken = _fitted_topics(RunFolder(other)) if is_run else (model_id(other), saved_topics(other).names)
        names = (*taken, *names[len(taken) :])
    if not (own := _fitted_topics(run)[0]).startswith(owner):
        raise ObjdiscoError(
            f"These names belong to the fitted model {owner[:8]}, but '{run.path}' comes from {own[:8]}, "
            "whose topics differ. Name them with: objdisco review RUN"
        )
    changes = {key.removeprefix("names."): name for key, name in given.items() if key.startswith("names.")}
    return renamed(names, changes)


def _fitted_topics(run: RunFolder) -> tuple[str, tuple[str, ...]]:
    """The model that made the run's predictions, and its topics' names. The review app may have replaced it since."""
    names = run.topic_set().names
    if run.corrections:
        return run.corrections.header.model_id, names[: len(run.corrections.header.kinds)]
    return run.model_id(), names


def _save_names(run: RunFolder, before: Sequence[str], names: tuple[str, ...]) -> None:
    if run.corrections:
        run.corrections.rename(names)
    else:
        save_names(run.model, names)
    changes = ", ".join(f"{old} to {new}" for old, new in zip(before, names, strict=True) if old != new)
    _say(f"Renamed {changes}. {run.model} keeps the names.")


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value


def _texts(key: str, value: str) -> list[str]:
    if (items := text_list(value)) is None:
        raise ObjdiscoError(f"{key} must be a list, as in {key}=[a,b].")
    return items


def _objects(contents: Contents, exporter: Exporter) -> str:
    counts = ", ".join(f"{name} {count}" for name, count in contents.objects.items())
    objects, images = counted(sum(contents.objects.values()), "object"), counted(contents.n_images, "image")
    return f"Exported {objects} in {images}, at min_score={exporter.min_score:g}: {counts}"


def _say(line: str) -> None:
    from rich.console import Console

    Console(markup=False, highlight=False, emoji=False, soft_wrap=True).print(line.encode(errors="replace").decode())
