"""Printing to the terminal."""

from __future__ import annotations

import os
import shlex
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console


def console(stderr: bool = False) -> Console:
    """It prints text as it is: file names may look like markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def printable(text: str) -> str:
    """File names may hold control characters, and bytes that are not UTF-8."""
    return "".join(letter if letter.isprintable() or letter == "\n" else "?" for letter in text)


def command(*words: str | Path) -> str:
    """A command that can be pasted into this system's shell."""
    parts = ["objdisco", *map(str, words)]
    return printable(subprocess.list2cmdline(parts) if os.name == "nt" else shlex.join(parts))
