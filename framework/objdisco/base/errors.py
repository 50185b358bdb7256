"""Errors that the user can put right. The command shows them without a traceback."""

import difflib
from collections.abc import Iterable


class ObjdiscoError(Exception):
    """A fault in the input, the configuration or a plugin, with a message that names it."""


class UnreadableImageError(ObjdiscoError):
    """One image cannot be used. A run lists it in `skipped.json` and goes on."""


def unknown(what: str, name: object, choices: Iterable[str]) -> ObjdiscoError:
    """The error for a name that is not among `choices`, with the nearest one if it looks like a typo."""
    valid = sorted(choices)
    nearest = difflib.get_close_matches(str(name), valid, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return ObjdiscoError(f"Unknown {what} '{name}'.{hint} Choose from: {', '.join(valid) or '(none)'}.")
