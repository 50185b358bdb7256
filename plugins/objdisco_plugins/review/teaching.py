"""What the app needs of a pipeline that can be taught. `objdisco_plugins.objects.teaching` provides it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from objdisco import Array, Box, Detection, Rle, RunFolder, Truth


class Lesson(Protocol):
    names: Sequence[str]
    guesses: Any
    doubt: Array
    accuracy: Any

    def detections(self, file_name: str) -> Sequence[Detection]: ...

    def save(self, model_folder: Path) -> None: ...


class Classroom(Protocol):
    def learn(self, said: Mapping[str, Truth], kinds: Sequence[str | None]) -> Lesson: ...

    def refine(self, said: Mapping[str, Truth]) -> object: ...


class Outliner(Protocol):
    def at_point(self, x: float, y: float) -> Rle: ...

    def in_box(self, box: Box) -> Rle: ...


def _no_outliner(pixels: Array) -> Outliner:
    from objdisco import ObjdiscoError

    raise ObjdiscoError("not yet")


@dataclass(frozen=True)
class Teaching:
    """`open_classroom` gives None for a run that cannot learn. Both are slow, and are called in the background."""

    open_classroom: Callable[[RunFolder], Classroom | None] = lambda run: None
    outliner: Callable[[Array], Outliner] = _no_outliner
