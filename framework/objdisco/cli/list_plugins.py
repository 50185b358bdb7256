"""`objdisco plugins`."""

import inspect
import json
from collections.abc import Sequence

from objdisco.base.components import defaults_of
from objdisco.base.errors import unknown
from objdisco.cli.arguments import plugin_files
from objdisco.config.presets import preset_files
from objdisco.registry import KINDS, Registry


def list_plugins(arguments: Sequence[str]) -> int:
    """Each component with its package and its parameters. Arguments without `=` choose the kinds to list."""
    registry = Registry(plugin_files(arguments))
    kinds = [argument for argument in arguments if "=" not in argument]
    for kind in kinds or KINDS:
        if kind not in KINDS:
            raise unknown("kind of component", kind, KINDS)
        print(kind)
        for name in registry.names(kind):
            cls = registry.get(kind, name)
            summary = inspect.cleandoc(cls.__doc__ or "").partition("\n")[0]
            summary = "" if summary.startswith(f"{cls.__name__}(") else summary  # a dataclass's stand-in
            print(f"  {name} ({registry.package_of(kind, name)})  {summary}".rstrip())
            if defaults := defaults_of(cls):
                pairs = (f"{key}={json.dumps(value, separators=(',', ':'))}" for key, value in defaults.items())
                print("     ", *pairs)
    if not kinds:
        for group, presets in preset_files(registry).items():
            print(f"{group}\n  {', '.join(presets)}")
    for failure in registry.failures:
        print(failure)
    return 0
