"""Finding a network's files: in a folder, in `weights_dir`, in Hugging Face's cache, or else on their hub."""

import functools
import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from objdisco import ObjdiscoError

FILES = ("config.json", "model.safetensors")


class Pin(NamedTuple):
    revision: str
    megabytes: int


PINS = {
    "facebook/dinov2-with-registers-small": Pin("0d9846e56b43a21fa46d7f3f5070f0506a5795a9", 88),
    "facebook/dinov2-with-registers-base": Pin("a1d738ccfa7ae170945f210395d99dde8adb1805", 346),
    "facebook/dinov2-small": Pin("ed25f3a31f01632728cabb09d1542f84ab7b0056", 88),
    "timm/vit_small_patch16_224.dino": Pin("10e440b8a34dfd657a90f2fcaa988c6b6a2f0da4", 87),
    "facebook/sam2.1-hiera-tiny": Pin("de431c4043854a71d8101e17995dfe596bf101a5", 156),
}
"""The revision that each of these names stands for, unless it is written as NAME@REVISION."""


@dataclass(frozen=True)
class Checkpoint:
    """A folder that holds `FILES`, with a digest of each. `revision` is the hub's, where it is known."""

    folder: Path
    config_digest: str
    digest: str
    revision: str | None

    @property
    def weights_file(self) -> Path:
        return self.folder / "model.safetensors"

    def config(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / "config.json").read_bytes()))
        except (ValueError, TypeError) as error:
            raise ObjdiscoError(f"{self.folder / 'config.json'} is not a JSON object: {error}") from None


def find_checkpoint(name: str, weights_dir: Path | None = None) -> Checkpoint:
    """`name` is a folder, or a Hugging Face model as NAME or NAME@REVISION, which is downloaded if need be."""
    folder, revision = own_folder(name), None
    if folder is None:
        model, revision = _model_and_revision(name)
        folder = _on_this_machine(model, revision, weights_dir) or _download(model, revision, weights_dir)
        if weights_dir is None:
            revision = folder.name  # the cache names each folder after its commit
    if missing := [file for file in FILES if not (folder / file).is_file()]:
        raise ObjdiscoError(f"'{name}' lacks {' and '.join(missing)}. Weights are read from safetensors only.")
    config, weights = (_digest(path, path.stat().st_mtime_ns) for path in (folder.absolute() / file for file in FILES))
    return Checkpoint(folder.absolute(), config, weights, revision)


def own_folder(name: str) -> Path | None:
    """The folder that `name` stands for, or None if it is a name on the hub."""
    folder = Path(name).expanduser()
    return folder if folder.is_dir() else None


def at_revision(name: str, revision: str | None) -> str:
    """NAME@REVISION. A folder has no revisions."""
    return name if revision is None or own_folder(name) else f"{name.partition('@')[0]}@{revision}"


def download_notice(name: str, weights_dir: Path | None = None) -> str | None:
    """What `find_checkpoint` is going to download, if anything."""
    model, revision = _model_and_revision(name)
    if own_folder(name) or _on_this_machine(model, revision, weights_dir):
        return None
    size = f" ({PINS[model].megabytes} MB)" if model in PINS else ""
    return f"Downloading {model}{size} from Hugging Face, once, into {weights_dir or _hub().constants.HF_HUB_CACHE}."


def _model_and_revision(name: str) -> tuple[str, str | None]:
    model, _, revision = name.partition("@")
    return model, revision or (PINS[model].revision if model in PINS else None)


def _on_this_machine(model: str, revision: str | None, weights_dir: Path | None) -> Path | None:
    if weights_dir is not None:
        return weights_dir / model if all((weights_dir / model / file).is_file() for file in FILES) else None
    try:
        paths = [_hub().try_to_load_from_cache(model, file, revision=revision) for file in FILES]
    except ValueError:  # not a name that the hub could hold
        return None
    return Path(paths[0]).parent if all(isinstance(path, str) for path in paths) else None


def _download(model: str, revision: str | None, weights_dir: Path | None) -> Path:
    folder = None if weights_dir is None else weights_dir / model
    try:
        paths = [_hub().hf_hub_download(model, file, revision=revision, local_dir=folder) for file in FILES]
    except Exception as error:  # the hub's errors have no common base
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ObjdiscoError(
            f"'{model}' is not a folder, and could not be downloaded from Hugging Face: {reason}\n"
            f"Check the name and the connection. With no network, copy its {' and '.join(FILES)} from "
            f"https://huggingface.co/{model}/tree/{revision or 'main'} into "
            + (f"{folder}." if folder else f"FOLDER/{model}, and add weights_dir=FOLDER.")
        ) from None
    return Path(paths[-1]).parent


def _hub() -> ModuleType:
    """The only place that imports huggingface_hub."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub.constants

    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True  # the calling program may have imported it already
    return huggingface_hub


@functools.cache
def _digest(path: Path, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
