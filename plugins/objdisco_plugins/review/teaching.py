"""What the app needs of the networks and the learner. Tests put stand-ins in their place."""

from collections.abc import Callable
from dataclasses import dataclass

from objdisco import Array, RunFolder
from objdisco_plugins.objects.outliner import Outliner
from objdisco_plugins.objects.teaching import Classroom


@dataclass(frozen=True)
class Teaching:
    """`open_classroom` gives None for a run that cannot learn. Both are slow, and are called in the background."""

    open_classroom: Callable[[RunFolder], Classroom | None] = Classroom.open
    outliner: Callable[[Array], Outliner] = Outliner.of
