"""What every component has: a name, checked parameters, and fitted state."""

from __future__ import annotations

import dataclasses
import enum
import functools
import types
import typing
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeVar

import msgspec
import numpy as np

from objdisco.base.errors import ObjdiscoError, unknown

if TYPE_CHECKING:
    from objdisco.data.figures import Figure
    from objdisco.data.prediction import Result


class Role(enum.Enum):
    """Marks a parameter that the engine treats specially, as in `device: Annotated[str, Role.RUNTIME] = "auto"`."""

    RUNTIME = enum.auto()
    """Says where or how to run. It is in no saved model and no cache key, so `identity` must cover its effect."""
    SHARED = enum.auto()
    """Describes a network. In a preset it takes the value of the descriptor's parameter of the same name."""
    WEIGHTS = enum.auto()
    """Names weights. It is saved, but `predict` may point it at a folder, so the stage must check what it finds."""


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

    @classmethod
    def upgraded(
        cls, parameters: dict[str, Any], state: dict[str, Any], format_version: int
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Today's parameters and fitted state, from those in a model that was saved in an earlier format."""
        return parameters, state

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, as scikit-learn's `clone` asks for them."""
        return {field.name: getattr(self, field.name) for field in _fields(type(self))}

    def set_params(self, **parameters: Any) -> Self:
        """Check and change parameters, as in scikit-learn."""
        for key, value in parameters.items():
            setattr(self, key, checked_parameter(type(self), key, _plain(value)))
        return self


C = TypeVar("C", bound=Component)


def fitted() -> Any:
    """Declare fitted state for type checkers: `centres_: Array = fitted()`."""
    return dataclasses.field(init=False, repr=False, compare=False)


def state_of(component: Component) -> dict[str, Any]:
    return {key: value for key, value in vars(component).items() if key.endswith("_") and key[0] != "_"}


def parameters_of(component: Component) -> dict[str, Any]:
    """The component's parameters as JSON values."""
    return {field.name: _plain(getattr(component, field.name)) for field in _fields(type(component))}


def defining_parameters(component: Component) -> dict[str, Any]:
    """The parameters that make a component what it is: all but the run-time ones."""
    runtime = parameters_with(type(component), Role.RUNTIME)
    return {key: value for key, value in parameters_of(component).items() if key not in runtime}


def parameters_with(cls: type[Component], *roles: Role) -> list[str]:
    """The names of the parameters that have any of the `roles`."""
    return [
        key for key, annotation in parameter_types(cls).items() if any(mentions(annotation, role) for role in roles)
    ]


def mentions(annotation: Any, part: object) -> bool:
    return annotation is part or any(mentions(argument, part) for argument in typing.get_args(annotation))


def plain_type(annotation: Any) -> Any:
    """The annotation without its bounds, its roles and `| None`."""
    arguments = [argument for argument in typing.get_args(annotation) if argument is not type(None)]
    origin = typing.get_origin(annotation)
    if origin is typing.Annotated or (origin in (typing.Union, types.UnionType) and len(arguments) == 1):
        return plain_type(arguments[0])
    return annotation


def defaults_of(cls: type[Component]) -> dict[str, Any]:
    """Each parameter's default as a JSON value; None for one that has no default."""
    defaults = {}
    for field in _fields(cls):
        value = field.default_factory() if callable(field.default_factory) else field.default
        defaults[field.name] = None if value is dataclasses.MISSING else _plain(value)
    return defaults


def build(cls: type[C], parameters: Mapping[str, Any]) -> C:
    """Make a component from JSON values, or say which parameter is wrong."""
    return cls(**{key: checked_parameter(cls, key, value) for key, value in parameters.items()})


def checked_parameter(cls: type[Component], name: str, value: Any, key: str | None = None) -> Any:
    """`value` as the type of the parameter `name`. `key` is what the user typed, if that was not `KIND.name`."""
    annotations = parameter_types(cls)
    if name not in annotations:
        raise unknown(f"parameter of {cls.kind} '{cls.name}':", name, annotations)
    is_text = isinstance(value, Path) and plain_type(annotations[name]) is str
    return convert(key or f"{cls.kind}.{name}", str(value) if is_text else value, annotations[name])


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


def parameter_types(cls: type[Component]) -> dict[str, Any]:
    return _resolved_types(typing.cast(type, cls))


@functools.cache
def _resolved_types(cls: type[Component]) -> dict[str, Any]:
    # Only parameters are resolved: fitted state may be annotated with types that are imported lazily.
    names = {field.name for field in _fields(cls)}
    resolved: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        own = {key: hint for key, hint in vars(base).get("__annotations__", {}).items() if key in names}
        holder = type("Parameters", (), {"__annotations__": own, "__module__": base.__module__})
        resolved |= typing.get_type_hints(holder, include_extras=True)
    return resolved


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
