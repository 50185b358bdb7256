"""How the pipeline says what it is doing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Events:
    """Ignores everything. The runner's subclass passes each event to the life-cycle hooks."""

    def stage_start(self, stage: str) -> None: ...

    def progress(self, done: int, total: int) -> None: ...

    def stage_end(self, stage: str, seconds: float) -> None: ...

    def metric(self, name: str, value: float, step: int | None = None) -> None: ...

    def note(self, message: str) -> None: ...

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self.stage_start(name)
        started = time.perf_counter()
        yield
        self.stage_end(name, time.perf_counter() - started)
