"""Digests of everything that can change a result. Cache keys and random draws are made of these."""

import functools
import hashlib
import json
from typing import cast

import numpy as np

from objdisco.base.code_digest import code_digest
from objdisco.base.components import Component, defining_parameters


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
    """A digest of a component's code, parameters and libraries. None stands for the reading of images."""
    if component is None:
        return module_digest("objdisco.images.context")
    code = _class_digest(cast(type, type(component)))
    return digest(code, component.kind, component.name, defining_parameters(component), component.identity())


@functools.cache
def module_digest(name: str) -> str:
    """A digest of a module's source and of what it imports, as they were when this was first asked."""
    return code_digest([name])


@functools.cache
def _class_digest(cls: type) -> str:
    return code_digest({base.__module__ for base in cls.__mro__})
