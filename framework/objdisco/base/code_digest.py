"""A digest of a module's source and of all that it imports, so that only an edit that matters changes a cache key.

Imports are read from the source. The digest is then the same in every process, whatever each has loaded.
"""

import functools
import hashlib
import importlib.metadata
import importlib.util
import re
import sys
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

_FRAMEWORK = "objdisco"
_LIBRARIES = (_FRAMEWORK, "numpy", "scipy", "numba", "pillow", "opencv-python-headless", "scikit-image", "scikit-learn")
# Parsing every file would add a fifth of a second to each process. A match in a comment only makes the digest wider.
_IMPORT = re.compile(
    r"(?:^|[:;])[ \t]*(?:from\s+([\w.]+)\s+)?import\b[ \t]*(\([^)]*\)|(?:.*\\\n)*[^;\n]*)", re.MULTILINE
)
_ONLY_FOR_TYPES = re.compile(r"^if (?:typing\.)?TYPE_CHECKING:\n(?:(?:[ \t].*)?\n)*", re.MULTILINE)


class _Import(NamedTuple):
    """`from module import name as alias`, or `import module` if there is no name."""

    module: str
    name: str = ""
    alias: str = ""


class _Source(NamedTuple):
    digest: str
    imports: tuple[_Import, ...]


def code_digest(modules: Iterable[str]) -> str:
    """Imports are followed within the `modules`' packages and any being developed. Libraries count by their version."""
    waiting = [name for name in modules if _package(name) not in sys.stdlib_module_names]
    own = {_FRAMEWORK, *map(_package, waiting)}
    if not all(map(_source, waiting)):
        return uuid.uuid4().hex  # typed into a notebook, so there is no source to compare
    parts = {name: _version(name) for name in _LIBRARIES}
    seen = set()
    while waiting:
        if (name := waiting.pop()) in seen or not (source := _source(name)):
            continue
        seen.add(name)
        parts[f"{name}.py"] = source.digest
        for item in source.imports:
            package = _package(item.module)
            if package in own or _is_being_developed(package):
                waiting += _providers(item)
            elif package not in sys.stdlib_module_names and _package(name) != _FRAMEWORK:
                parts[package] = _version(package)
    return hashlib.sha256(repr(sorted(parts.items())).encode()).hexdigest()


def _providers(item: _Import) -> Iterator[str]:
    """The modules behind an import. A name that a package only passes on leads past the package's other imports."""
    source = _source(item.module)
    passed_on = [other for other in source.imports if other.alias == item.name] if source and item.name else []
    if item.name and _source(submodule := f"{item.module}.{item.name}"):
        yield submodule
        if passed_on:
            yield item.module
    elif len(passed_on) == 1 and item.module == _FRAMEWORK:
        yield passed_on[0].module
    else:
        yield item.module


def _package(module: str) -> str:
    return module.partition(".")[0]


def _source(module: str) -> _Source | None:
    file = _file(module)
    return _read(module, file, file.stat().st_mtime_ns) if file else None


def _file(module: str) -> Path | None:
    if loaded := getattr(sys.modules.get(module), "__file__", None):
        return Path(loaded) if Path(loaded).is_file() else None
    package, *inner = module.split(".")
    try:
        spec = importlib.util.find_spec(package)  # of a top-level name, so nothing is imported
    except (ImportError, ValueError):
        return None
    if spec is None or not inner:
        return Path(spec.origin) if spec and spec.origin and spec.has_location else None
    places = [Path(folder, *inner) for folder in spec.submodule_search_locations or ()]
    files = (file for place in places for file in (place / "__init__.py", place.with_suffix(".py")))
    return next(filter(Path.is_file, files), None)


@functools.cache
def _read(module: str, file: Path, modified: int) -> _Source:
    content = file.read_bytes()
    text = content.decode(errors="replace").replace("\r\n", "\n") if file.suffix == ".py" else ""
    parent = module if file.stem == "__init__" else module.rpartition(".")[0]
    imports = []
    for origin, names in _IMPORT.findall(re.sub(r"#.*", "", _ONLY_FOR_TYPES.sub("", text))):
        dots = len(origin) - len(origin.lstrip("."))
        origin = f"{parent.rsplit('.', dots - 1)[0]}.{origin[dots:]}".strip(".") if dots else origin
        for name, alias in re.findall(r"([\w.]+|\*)(?:\s+as\s+(\w+))?", names):
            imports.append(_Import(origin, name, alias or name) if origin else _Import(name))
    return _Source(hashlib.sha256(content).hexdigest(), tuple(imports))


def _is_being_developed(package: str) -> bool:
    if package in sys.stdlib_module_names or not (file := _file(package)):
        return False
    return {"site-packages", "dist-packages"}.isdisjoint(file.parts)


@functools.cache
def _version(name: str) -> str:
    return " ".join(found.version for found in importlib.metadata.distributions(name=name))
