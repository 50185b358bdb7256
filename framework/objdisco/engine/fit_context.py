"""What a component gets, beside the data, when it is fitted."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from objdisco.base.events import Events
from objdisco.data.topics import TopicSet

T = TypeVar("T")
R = TypeVar("R")


@dataclass
class FitContext:
    """`classes`, `stuff` and, after the labeller, `topic_set` are filled only when the fit is supervised."""

    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    n_threads: int = 1
    supervised: bool = False
    classes: tuple[str, ...] = ()
    stuff: tuple[str, ...] = ()
    topic_set: TopicSet | None = None
    events: Events = field(default_factory=Events)
    logged: list[tuple[str, float, int]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def log(self, name: str, value: float, step: int) -> None:
        """Record one step of a training curve. Models log their objective as `log_likelihood`, per word."""
        self.logged.append((name, float(value), int(step)))
        self.events.metric(name, float(value), int(step))

    def note(self, message: str) -> None:
        """Tell the user something, such as that the codebook is smaller than they asked for."""
        self.notes.append(message)
        self.events.note(message)

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Apply `function` on threads, in order. It suits kernels and BLAS, which release the GIL.

        Libraries are held to one thread. Split the work by the data alone, never by `n_threads`, and the
        result is the same on any number of cores.
        """
        work = list(items)
        if self.n_threads == 1 or len(work) < 2:
            return [function(item) for item in work]
        with ThreadPoolExecutor(self.n_threads) as pool:
            return list(pool.map(function, work))
