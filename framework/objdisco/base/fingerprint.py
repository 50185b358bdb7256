"""Digests of everything that can change a result. Cache keys and random draws are made of these."""

import functools
import hashlib
import importlib.metadata
import inspect
import json
import sys
import sysconfig
import uuid
from pathlib import Path
from typing import cast

import numpy as np

from objdisco.base.components import Component, parameters_of

_LIBRARIES = ("numpy", "scipy", "numba", "pillow", "opencv-python-headless", "scikit-image", "scikit-learn")


def digest(*parts: object) -> str:
    """A digest of arrays, bytes and JSON values."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(f"{part.dtype}{part.shape}".encode())
            hasher.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            data = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
            hasher.update(f"{len(data)}:".encode())
            hasher.update(data)
    return hasher.hexdigest()[:32]


def seeded_rng(*parts: object) -> np.random.Generator:
    return np.random.default_rng(int(digest(*parts), 16))


def fingerprint(component: Component | None) -> str:
    """A digest of a component's code, parameters and libraries. None stands for the framework alone."""
    if component is None:
        return _code_digest(Component)
    code = _code_digest(cast(type, type(component)))
    return digest(code, component.kind, component.name, parameters_of(component), component.identity())


@functools.cache
def _code_digest(cls: type) -> str:
    """The whole source of each package that defines the class, or that its modules take a name from."""
    modules = {base.__module__ for base in cls.__mro__}
    used = {
        getattr(inspect.getmodule(value), "__name__", "builtins")
        for name in modules - {"builtins", "abc", "typing"}
        for value in list(getattr(sys.modules.get(name), "__dict__", {}).values())
    }
    own = {name.partition(".")[0] for name in modules}
    packages = sorted(own | {name.partition(".")[0] for name in used} - sys.stdlib_module_names)
    return digest(_library_versions(), [_package_digest(name, name in own) for name in packages])


def _package_digest(name: str, defines_component: bool) -> str:
    if name in sys.stdlib_module_names:
        return ""
    module = sys.modules.get(name)
    folders, file = list(getattr(module, "__path__", ())), getattr(module, "__file__", None)
    if not folders and not (file and Path(file).is_file()):
        return uuid.uuid4().hex  # typed into a notebook, so there is no source to compare
    if not defines_component and Path(file or folders[0]).is_relative_to(sysconfig.get_path("purelib")):
        return f"{name} {getattr(module, '__version__', '')}"
    files = [path for folder in folders for path in sorted(Path(folder).rglob("*.py"))] or [Path(str(file))]
    return _files_digest(tuple((path, path.stat().st_mtime_ns) for path in files))


@functools.cache
def _files_digest(files: tuple[tuple[Path, int], ...]) -> str:
    return digest(*(path.read_bytes() for path, _ in files))


@functools.cache
def _library_versions() -> list[str]:
    return [found.version for name in _LIBRARIES for found in importlib.metadata.distributions(name=name)]
