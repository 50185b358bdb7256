"""Saved pipelines: `pipeline.json`, a safetensors file of fitted state for each stage, and any local files."""

import dataclasses
import hashlib
import json
import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from objdisco.base.components import Component, Role, build, defining_parameters, parameters_with, state_of
from objdisco.base.errors import ObjdiscoError
from objdisco.base.files import mark, write_whole
from objdisco.base.fingerprint import digest
from objdisco.data import codec
from objdisco.data.contracts import fault
from objdisco.data.taught import UserLabels
from objdisco.data.topics import TopicSet
from objdisco.registry import Registry
from objdisco.stages import STAGE_KINDS, PipelineStage

FORMAT_VERSION = 2
"""Version 1 always had a quantizer, saved run-time parameters, and did not hold the user's labels."""
MANIFEST = "pipeline.json"
_FITTED_MANIFEST = "pipeline.fitted.json"  # kept once a model has been revised
_TAUGHT = "taught.json"
_OPTIONAL_STAGES = {"labeller", "quantizer"}

Taught = dict[str, list[UserLabels]]
"""The user's labels, by the digest of their image's pixels. Copies of one image may each have their own."""


class _SavedStage(msgspec.Struct):
    """`files` lists, for each parameter that names a folder inside the model, the files in it."""

    name: str
    package: str
    parameters: dict[str, Any]
    state_digest: str
    files: dict[str, list[str]]


class _Manifest(msgspec.Struct):
    format_version: int
    seed: int
    topics: TopicSet
    stages: dict[str, _SavedStage]
    model_id: str
    taught_digest: str = ""


@dataclasses.dataclass(frozen=True)
class SavedModel:
    """What a model's folder holds: the fitted stages by kind, the seed, the topics and the user's labels."""

    stages: Mapping[str, PipelineStage]
    seed: int
    topics: TopicSet
    taught: Taught


def saved_state(stage: Component) -> dict[str, Any]:
    """In one order, so that its bytes are the same after a fresh fit, a cached one and loading."""
    state = dict(sorted(state_of(stage).items()))
    try:
        codec.dumps(state)
    except TypeError as error:
        raise fault(stage, f"has fitted state that cannot be saved: {error}") from None
    return state


@contextmanager
def _whole_folder(folder: Path) -> Iterator[Path]:
    """Gives a folder to fill, which takes the place of `folder` only if the block succeeds."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ObjdiscoError(f"Cannot save the model in '{folder}': it exists and is not an empty folder.")
    staging = folder.absolute().with_name(f".{uuid.uuid4().hex}.partial")
    try:
        mark(staging, "model")
        yield staging
        if folder.exists():
            folder.rmdir()
        staging.rename(folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def copy_model(source: Path, folder: Path) -> None:
    """Copy a model that `read_model` has checked. Unlike saving it again, this keeps its format and its id."""
    manifest = _read_manifest(source)
    names = {MANIFEST, *([_TAUGHT] if manifest.taught_digest else [])}
    for kind, saved in manifest.stages.items():
        names.add(_state_file(source, kind, saved).name)
        names.update(
            f"{saved.parameters[key]}/{Path(name).name}" for key, files in saved.files.items() for name in files
        )
    with _whole_folder(folder) as staging:
        for name in names:
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, staging / name)


def write_model(model: SavedModel, folder: Path) -> None:
    with _whole_folder(folder) as staging:
        stages = {}
        for kind, stage in model.stages.items():
            state = codec.dumps(saved_state(stage))
            (staging / f"{kind}.safetensors").write_bytes(state)
            package = type(stage).__module__.partition(".")[0]
            saved = stages[kind] = _SavedStage(stage.name, package, defining_parameters(stage), digest(state), {})
            for key, files in stage.local_files().items():
                saved.parameters[key], saved.files[key] = _place_of(files), [file.name for file in files]
                if not (place := staging / saved.parameters[key]).exists():  # stages may share them
                    place.mkdir(parents=True)
                    for file in files:
                        shutil.copyfile(file, place / file.name)
        manifest = _Manifest(FORMAT_VERSION, model.seed, model.topics, stages, "")
        if model.taught:
            (staging / _TAUGHT).write_bytes(labels := msgspec.json.encode(model.taught))
            manifest.taught_digest = digest(labels)
        manifest.model_id = _model_id(manifest)
        _write_manifest(manifest, staging)


def revise_model(folder: Path, stages: Sequence[PipelineStage], topics: TopicSet) -> None:
    """Give some of a saved model's stages another fitted state, and the model these topics.

    The model as it was fitted stays in the folder. The change is one rename, so a kill leaves one or the other.
    """
    if not (folder / _FITTED_MANIFEST).is_file():
        write_whole(folder / _FITTED_MANIFEST, (folder / MANIFEST).read_bytes())
    manifest = _read_manifest(folder, as_fitted=True)
    for stage in stages:
        state, saved = codec.dumps(saved_state(stage)), manifest.stages[stage.kind]
        if digest(state) != saved.state_digest:
            saved.state_digest = digest(state)
            write_whole(folder / f"{stage.kind}.{saved.state_digest}.safetensors", state)
    manifest.topics = topics
    manifest.model_id = _model_id(manifest)
    _adopt_manifest(manifest, folder)


def restore_model(folder: Path, names: tuple[str, ...]) -> None:
    """Undo every revision of a saved model, and give its topics these names."""
    manifest = _read_manifest(folder, as_fitted=True)
    manifest.topics = dataclasses.replace(manifest.topics, names=names)
    _adopt_manifest(manifest, folder)


def _adopt_manifest(manifest: _Manifest, folder: Path) -> None:
    _write_manifest(manifest, folder)
    for kind, saved in manifest.stages.items():
        for path in set(folder.glob(f"{kind}.*.safetensors")) - {_state_file(folder, kind, saved)}:
            path.unlink()


def _state_file(folder: Path, kind: str, saved: _SavedStage) -> Path:
    revised = folder / f"{kind}.{Path(saved.state_digest).name}.safetensors"
    return revised if revised.is_file() else folder / f"{kind}.safetensors"


def read_model(folder: Path, registry: Registry, as_fitted: bool = False) -> SavedModel:
    """Components are looked up among the registered ones: nothing that the files name is imported."""
    manifest = _read_manifest(folder, as_fitted)
    stages = {}
    for kind, saved in manifest.stages.items():
        if saved.name not in registry.names(kind):
            raise ObjdiscoError(
                f"The model '{folder}' needs the {kind} '{saved.name}' from the package {saved.package}. "
                f"Install that plugin, or name its file in plugins=[...].{registry.failure_hint()}"
            )
        cls = registry.get(kind, saved.name)
        stored = codec.loads(_checked_bytes(_state_file(folder, kind, saved), saved.state_digest))
        state = {key: value for key, value in stored.items() if key[-1] == "_"}
        folders = {key: _checked_folder(folder, saved.parameters[key], names) for key, names in saved.files.items()}
        runtime = parameters_with(cls, Role.RUNTIME)
        parameters = {key: value for key, value in saved.parameters.items() if key not in runtime} | folders
        if manifest.format_version < FORMAT_VERSION:
            parameters, state = cls.upgraded(parameters, state, manifest.format_version)
        stages[kind] = build(cls, parameters)
        vars(stages[kind]).update(state)
    labels = _checked_bytes(folder / _TAUGHT, manifest.taught_digest) if manifest.taught_digest else b"{}"
    return SavedModel(stages, manifest.seed, manifest.topics, msgspec.json.decode(labels, type=Taught))


def _checked_bytes(path: Path, expected_digest: str) -> bytes:
    content = path.read_bytes() if path.is_file() else b""
    if digest(content) != expected_digest:
        raise ObjdiscoError(f"The model '{path.parent}' is damaged: {path.name} is missing or has changed.")
    return content


def model_id(folder: Path) -> str:
    """What tells one fitted model from every other. It does not depend on the topics' names."""
    return _read_manifest(folder).model_id


def saved_topics(folder: Path) -> TopicSet:
    return _read_manifest(folder).topics


def save_names(folder: Path, names: tuple[str, ...]) -> None:
    """Give a saved model's topics new names, which every later use of the model keeps."""
    manifest = _read_manifest(folder)
    manifest.topics = dataclasses.replace(manifest.topics, names=names)
    _write_manifest(manifest, folder)


def _place_of(files: Sequence[Path]) -> str:
    """Where copies of these files lie in a model. The name covers their content, and nothing of where they were."""
    contents = []
    for path in files:
        with path.open("rb") as file:
            contents.append((path.name, hashlib.file_digest(file, "sha256").hexdigest()))
    return f"files/{digest(contents)}"


def _checked_folder(model: Path, place: str, names: Sequence[str]) -> str:
    files = [model / place / name for name in names]
    if not all(map(Path.is_file, files)) or _place_of(files) != place:
        raise ObjdiscoError(f"The model '{model}' is damaged: a file in {place} is missing or has changed.")
    return str((model / place).absolute())


def _write_manifest(manifest: _Manifest, folder: Path) -> None:
    write_whole(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))


def _model_id(manifest: _Manifest) -> str:
    topics = manifest.topics
    stages = msgspec.to_builtins(manifest.stages)
    return digest(
        manifest.seed,
        len(topics.names),
        topics.is_thing,
        topics.n_pseudo,
        stages,
        *filter(None, [manifest.taught_digest]),
    )


def _read_manifest(folder: Path, as_fitted: bool = False) -> _Manifest:
    path = folder / (_FITTED_MANIFEST if as_fitted and (folder / _FITTED_MANIFEST).is_file() else MANIFEST)
    if not path.is_file():
        raise ObjdiscoError(f"'{folder}' is not a saved model: it has no {MANIFEST}. Give a run's model folder.")
    try:
        content = json.loads(path.read_bytes())
        if (version := content["format_version"]) > FORMAT_VERSION:
            raise ObjdiscoError(
                f"The model '{folder}' has format version {version}, and this objdisco reads up to "
                f"{FORMAT_VERSION}. Upgrade objdisco."
            )
        manifest = msgspec.convert(content, _Manifest)
    except (ValueError, KeyError, TypeError) as error:
        raise ObjdiscoError(f"The model '{folder}' is damaged: {MANIFEST} cannot be read ({error}).") from None
    if manifest.model_id != _model_id(manifest) or set(manifest.stages) | _OPTIONAL_STAGES != set(STAGE_KINDS):
        raise ObjdiscoError(f"The model '{folder}' is damaged: {MANIFEST} has changed.")
    return manifest
