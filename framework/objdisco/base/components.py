"""What every component has: a name, checked parameters, and fitted state."""

from __future__ import annotations

import dataclasses
import functools
import typing
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

import msgspec
import numpy as np

from objdisco.base.errors import ObjdiscoError, unknown

if TYPE_CHECKING:
    from objdisco.data.figures import Figure
    from objdisco.data.prediction import Result


@dataclasses.dataclass
class Component:
    """A dataclass whose fields are its parameters.

    Attributes whose names end in an underscore are its fitted state. They are cached and saved, so they hold
    only arrays, sparse matrices, JSON values, and lists, tuples and string-keyed dictionaries of those.
    """

    kind: ClassVar[str]
    name: ClassVar[str]

    def identity(self) -> str:
        """Whatever else decides the results, such as a digest of weights. It becomes part of cache keys."""
        return ""

    def local_files(self) -> Mapping[str, Sequence[Path]]:
        """For each parameter that names a local folder, the files in it that are needed. A saved model holds copies."""
        return {}

    def figures(self, examples: Sequence[Result]) -> Iterable[Figure]:
        """Figures for the run. `examples` are a few predicted images, from the highest score to the lowest."""
        return ()


C = TypeVar("C", bound=Component)


def fitted() -> Any:
    """Declare fitted state for type checkers: `centres_: Array = fitted()`."""
    return dataclasses.field(init=False, repr=False, compare=False)


def state_of(component: Component) -> dict[str, Any]:
    return {key: value for key, value in vars(component).items() if key.endswith("_") and key[0] != "_"}


def parameters_of(component: Component) -> dict[str, Any]:
    """The component's parameters as JSON values."""
    return {field.name: _plain(getattr(component, field.name)) for field in _fields(type(component))}


def defaults_of(cls: type[Component]) -> dict[str, Any]:
    """Each parameter's default as a JSON value; None for one that has no default."""
    defaults = {}
    for field in _fields(cls):
        value = field.default_factory() if callable(field.default_factory) else field.default
        defaults[field.name] = None if value is dataclasses.MISSING else _plain(value)
    return defaults


def build(cls: type[C], parameters: Mapping[str, Any]) -> C:
    """Make a component from JSON values, or say which parameter is wrong."""
    types = _parameter_types(typing.cast(type, cls))
    for key in parameters:
        if key not in types:
            raise unknown(f"parameter of {cls.kind} '{cls.name}':", key, types)
    return cls(**{key: convert(f"{cls.kind}.{key}", value, types[key]) for key, value in parameters.items()})


def unfitted_copy(component: C) -> C:
    """A component with the same parameters, checked, and no state."""
    return build(type(component), parameters_of(component))


def convert(key: str, value: Any, annotation: Any) -> Any:
    """`value` as the annotated type. `key` names it in the error."""
    try:
        return msgspec.convert(value, annotation, dec_hook=_to_path)
    except msgspec.ValidationError as error:
        if value is None:
            raise ObjdiscoError(f"{key} is not set. Add {key}=... to the command.") from None
        if choices := _literals(annotation):
            raise unknown(key, value, map(str, choices)) from None
        raise ObjdiscoError(f"{key}={value!r} is not valid. {error}.") from None


def _fields(cls: type[Component]) -> list[dataclasses.Field[Any]]:
    return [field for field in dataclasses.fields(cls) if field.init]


@functools.cache
def _parameter_types(cls: type[Component]) -> dict[str, Any]:
    # Only parameters are resolved: fitted state may be annotated with types that are imported lazily.
    names = {field.name for field in _fields(cls)}
    types: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        own = {key: hint for key, hint in vars(base).get("__annotations__", {}).items() if key in names}
        holder = type("Parameters", (), {"__annotations__": own, "__module__": base.__module__})
        types |= typing.get_type_hints(holder, include_extras=True)
    return types


def _literals(annotation: Any) -> list[Any]:
    arguments = typing.get_args(annotation)
    if typing.get_origin(annotation) is Literal:
        return list(arguments)
    return [choice for argument in arguments for choice in _literals(argument)]


def _to_path(annotation: type, value: Any) -> Path:
    if annotation is not Path or not isinstance(value, str | Path):
        raise TypeError(f"Expected `{annotation.__name__}`")
    return Path(value).expanduser()


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    return str(value) if isinstance(value, Path) else value
