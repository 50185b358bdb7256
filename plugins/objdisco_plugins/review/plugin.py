"""Adds the command `objdisco review`."""

from collections.abc import Sequence

from objdisco import Command, hookimpl


def _review(arguments: Sequence[str]) -> int:
    from objdisco_plugins.review.command import review

    return review(arguments)


@hookimpl
def objdisco_commands() -> list[Command]:
    return [Command("review", "RUN [port=N]", "check, correct and teach a run's objects in the browser", _review)]
