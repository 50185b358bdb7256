"""Finding a backbone's files."""

import functools
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from objdisco import ObjdiscoError

_FILES = ("config.json", "model.safetensors")


@dataclass(frozen=True)
class Checkpoint:
    """A folder that holds `config.json` and `model.safetensors`. `digest` is of both."""

    folder: Path
    digest: str

    @property
    def weights_file(self) -> Path:
        return self.folder / "model.safetensors"

    def config(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / "config.json").read_bytes()))
        except (ValueError, TypeError) as error:
            raise ObjdiscoError(f"{self.folder / 'config.json'} is not a JSON object: {error}") from None


def find_checkpoint(backbone: str) -> Checkpoint:
    """A local folder, or else a Hugging Face model, which is downloaded only if it is not in their cache."""
    folder = Path(backbone).expanduser()
    if not folder.is_dir():
        folder = _from_hub(backbone)
    if missing := [name for name in _FILES if not (folder / name).is_file()]:
        raise ObjdiscoError(
            f"The backbone '{backbone}' lacks {' and '.join(missing)}. Weights are read from safetensors only."
        )
    folder = folder.absolute()
    return Checkpoint(folder, _digest(tuple((folder / name, (folder / name).stat().st_mtime_ns) for name in _FILES)))


def local_files(**backbones: str | None) -> dict[str, list[Path]]:
    """The files of each of the backbones that is a folder."""
    folders = {key: Path(backbone).expanduser() for key, backbone in backbones.items() if backbone}
    return {key: [folder / name for name in _FILES] for key, folder in folders.items() if folder.is_dir()}


@functools.cache
def _digest(files: tuple[tuple[Path, int], ...]) -> str:
    digests = []
    for path, _ in files:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest()[:16])
    return "".join(digests)


@functools.cache
def _from_hub(name: str) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        cached = [try_to_load_from_cache(name, file) for file in _FILES]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        return Path(snapshot_download(name, allow_patterns=list(_FILES)))
    except Exception as error:  # the hub's errors have no common base
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ObjdiscoError(
            f"The backbone '{name}' is not a folder, and could not be downloaded from Hugging Face: {reason}\n"
            f"Check the name and the connection, or put the model's {' and '.join(_FILES)} in a folder and name it: "
            "descriptor.backbone=FOLDER for the main backbone, detector.figure_backbone=FOLDER for the second."
        ) from None
