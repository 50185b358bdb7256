"""From what the user typed to overrides that Hydra reads as they were meant."""

from collections.abc import Sequence
from pathlib import Path

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from objdisco.errors import ObjdiscoError
from objdisco.sweep import key_of

_PATH_KEYS = ("data.root", "out", "runs_dir", "cache_dir", "fitted", "data.annotations", "data.description")
_TEXT_KEYS = ("data.train", "data.test", "data.background")


def quoted(text: str | Path) -> str:
    """A Hydra value that means exactly this text."""
    head, *rest = str(text).split("${")
    for part in rest:  # OmegaConf reads ${ as a reference unless it is escaped, with any backslashes before it
        head += "\\" * (len(head) - len(head.rstrip("\\")) + 1) + "${" + part
    return QuotedString(head, Quote.single).with_quotes()


def with_paths_quoted(arguments: Sequence[str], sweeping: bool) -> list[str]:
    """Unquoted, `My Photos (1)` does not parse, `2024` is a number and `a,b` is two jobs."""
    return [_quote_path(argument, sweeping) for argument in arguments]


def _quote_path(argument: str, sweeping: bool) -> str:
    key, _, value = argument.partition("=")
    if key == "data.classes" and value.startswith("[") and (names := text_list(value)):
        return f"{key}=[{','.join(map(quoted, names))}]"
    is_text = key in _TEXT_KEYS and value.isdigit()
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    if not is_text and (key not in _PATH_KEYS or value in ("", "null") or is_quoted):
        return argument
    if sweeping and key in ("data.root", "fitted") and not Path(value).exists():
        return f"{key}={','.join(map(quoted, value.split(',')))}"
    return f"{key}={quoted(value)}"


def text_list(value: str) -> list[str] | None:
    """`[a,b]` or `a,b` as a list in which `1`, `no` and `chèvre` are all names; None if it is not one list."""
    try:
        items = yaml.load(value if value.startswith("[") else f"[{value}]", yaml.BaseLoader)
    except yaml.YAMLError:
        return None
    return items if isinstance(items, list) and all(isinstance(item, str) for item in items) else None


def value_of(arguments: Sequence[str], key: str) -> object:
    """The parsed value of the last `key=value`, or None."""
    given = [argument for argument in arguments if "=" in argument and key_of(argument) == key]
    if not given:
        return None
    try:
        override = OverridesParser.create().parse_overrides(given[-1:])[0]
    except HydraException:
        raise ObjdiscoError(f"Cannot read '{given[-1]}'. Put a value with spaces or symbols in quotes.") from None
    return override.value()


def plugin_files(arguments: Sequence[str]) -> list[Path]:
    """Local plugins must be loaded before the config is composed, since they add to its choices."""
    files = value_of(arguments, "plugins") or []
    if not isinstance(files, list):
        raise ObjdiscoError("plugins must be a list, as in plugins=[my_model.py].")
    return [Path(str(file)).expanduser() for file in files]
