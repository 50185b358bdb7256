"""From what the user typed to overrides that Hydra reads as they were meant."""

import csv
import os
import re
from collections.abc import Sequence
from pathlib import Path

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from objdisco.base.errors import ObjdiscoError
from objdisco.cli import runs_dir
from objdisco.config.presets import PRESET_GROUPS
from objdisco.config.settings import FITTED_SETTINGS, key_types, weights_keys
from objdisco.registry import Registry
from objdisco.runs.sweep import key_of
from objdisco.stages import STAGE_KINDS

_COMPONENT_GROUPS = ("data", *STAGE_KINDS)
_NEVER_SWEPT = ("out", "runs_dir", "cache_dir")


def quoted(text: str | Path) -> str:
    """A Hydra value that means exactly this text."""
    head, *rest = str(text).split("${")
    for part in rest:  # OmegaConf reads ${ as a reference unless it is escaped, with any backslashes before it
        head += "\\" * (len(head) - len(head.rstrip("\\")) + 1) + "${" + part
    return QuotedString(head, Quote.single).with_quotes()


def with_paths_quoted(arguments: Sequence[str], sweeping: bool, registry: Registry | None = None) -> list[str]:
    """Unquoted, `My Photos (1)` does not parse, `2024` is a number and `a,b` is two jobs."""
    registry = registry or Registry(plugin_files(arguments))
    types = key_types(registry) | dict.fromkeys(weights_keys(registry), Path)
    return [_quote_path(argument, types.get(argument.partition("=")[0]), sweeping) for argument in arguments]


def _quote_path(argument: str, annotation: object, sweeping: bool) -> str:
    key, _, value = argument.partition("=")
    if key == "data.classes" and value.startswith("[") and (names := text_list(value)):
        return f"{key}=[{','.join(map(quoted, names))}]"
    if annotation is str and value.isdigit():
        return f"{key}={quoted(value)}"
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    if annotation is not Path or value in ("", "null") or is_quoted:
        return argument
    if sweeping and key not in _NEVER_SWEPT and not os.path.exists(value):
        (paths,) = csv.reader([value], quotechar="'")
        return f"{key}={','.join(path if path == 'null' else quoted(path) for path in paths)}"
    return f"{key}={quoted(value)}"


def text_list(value: str) -> list[str] | None:
    """`[a,b]` or `a,b` as a list in which `1`, `no` and `chèvre` are all names; None if it is not one list."""
    try:
        items = yaml.load(value if value.startswith("[") else f"[{value}]", yaml.BaseLoader)
    except yaml.YAMLError:
        return None
    return items if isinstance(items, list) and all(isinstance(item, str) for item in items) else None


def completed(overrides: Sequence[str]) -> list[str]:
    """The overrides, changed where Hydra would misread or wrongly refuse them, and with `runs_dir` if it must move."""
    parsed = [_parsed(argument) for argument in overrides]
    swept = {override.key_or_group for override in parsed if override.is_sweep_override()}
    result, roots = [], []
    is_fitted = any(override.key_or_group == "fitted" and override.value() for override in parsed)
    for argument, override in zip(overrides, parsed, strict=True):
        key, value = override.key_or_group, override.value()
        group = key.partition(".")[0]
        if key in (*_COMPONENT_GROUPS, *PRESET_GROUPS) and key not in swept and not isinstance(value, str):
            argument = f"{key}={quoted(argument.partition('=')[2])}"  # as a name, it gets the list of choices
        elif key == "quantizer" and override.is_choice_sweep():
            argument = re.sub(r"(?<=[=,])null\b", "'null'", argument)  # Hydra takes it only as a name
        elif key != group and group in STAGE_KINDS and is_fitted:
            argument = f"++{FITTED_SETTINGS}.{argument.lstrip('+')}"
        elif key != group and group in _COMPONENT_GROUPS and swept & {group, *PRESET_GROUPS} and argument[0] != "~":
            # Hydra would check the key against the default component. Each job checks it against its own.
            argument = f"++{argument.lstrip('+')}"
        if key == "data.root":
            choices = override.sweep_iterator() if override.is_choice_sweep() else [value]
            roots += [choice.text if isinstance(choice, QuotedString) else str(choice) for choice in choices]
        result.append(argument)
    if "runs_dir" not in map(key_of, overrides) and (moved := runs_dir.away_from(roots)):
        result.append(f"runs_dir={quoted(moved)}")
    return result


def is_swept(argument: str) -> bool:
    return _parsed(argument).is_sweep_override()


def _parsed(argument: str) -> Override:
    try:
        return OverridesParser.create().parse_overrides([argument])[0]
    except HydraException:
        raise ObjdiscoError(
            f"Cannot read '{argument}'. An override is key=value, and a value with spaces or symbols "
            "goes in quotes, as in \"key='a (b)'\"."
        ) from None


def value_of(arguments: Sequence[str], key: str) -> object:
    """The parsed value of the last `key=value`, or None."""
    given = [argument for argument in arguments if "=" in argument and key_of(argument) == key]
    return _parsed(given[-1]).value() if given else None


def plugin_files(arguments: Sequence[str]) -> list[Path]:
    """Local plugins must be loaded before the config is composed, since they add to its choices."""
    files = value_of(arguments, "plugins") or []
    if not isinstance(files, list):
        raise ObjdiscoError("plugins must be a list, as in plugins=[my_model.py].")
    return [Path(str(file)).expanduser() for file in files]
