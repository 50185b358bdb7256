"""`key=value` arguments of the commands that need no Hydra."""

from collections.abc import Sequence

from objdisco.base.errors import ObjdiscoError, unknown


def options(arguments: Sequence[str], keys: Sequence[str]) -> dict[str, str]:
    """A command's `key=value` arguments as a dictionary. Any other argument is an error that lists `keys`."""
    given = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not equals:
            raise ObjdiscoError(f"Expected key=value, but got '{argument}'. The keys are: {', '.join(keys)}.")
        if key not in keys:
            raise unknown("key", key, keys)
        given[key] = value
    return given
