"""Commands that plugins add."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Command:
    """`objdisco NAME ...`. `usage` and `summary` are its line in `objdisco --help`, as in "RUN [port=N]".

    `run` gets the arguments after the name, and returns the exit status. An `ObjdiscoError` that it raises is shown
    without a traceback. Every command loads every plugin, so import what `run` needs inside it.
    """

    name: str
    usage: str
    summary: str
    run: Callable[[Sequence[str]], int]
