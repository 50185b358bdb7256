"""Progress bars on a terminal; elsewhere, a line now and then."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from objdisco import Observer, Run, hookimpl
from objdisco_plugins.observers.console import console, printable

if TYPE_CHECKING:
    from rich.progress import Progress

_LOG_INTERVAL = 15.0
_TITLES = {
    "read": "reading images",
    "predict": "predicting",
    "evaluate": "scoring",
    "cross-validation": "cross-validating",
    "figures": "drawing figures",
    "export": "exporting",
}


@dataclass
class ProgressBars(Observer):
    """Shows progress and notes on standard error."""

    name = "progress"
    observes_evaluations = True

    def __post_init__(self) -> None:
        self._bar: Progress | None = None
        self._title = ""
        self._last_line = time.monotonic()

    @hookimpl
    def objdisco_stage_start(self, run: Run, stage: str) -> None:
        from rich import progress

        self._title = _TITLES.get(stage, f"fitting the {stage}")
        terminal = console(stderr=True)
        if terminal.is_terminal and run.job is None:  # jobs that run together would draw over each other
            columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
            self._bar = progress.Progress("{task.description}", *columns, console=terminal, transient=True)
            self._bar.add_task(self._title, total=None)
            self._bar.start()

    @hookimpl
    def objdisco_progress(self, done: int, total: int) -> None:
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=done, total=total)
        elif time.monotonic() - self._last_line > _LOG_INTERVAL:
            self._last_line = time.monotonic()
            console(stderr=True).print(f"{self._title}: {done} of {total}")

    @hookimpl
    def objdisco_note(self, run: Run, message: str) -> None:
        if run.job is None or run.job.folder.name == "0":
            (self._bar.console if self._bar else console(stderr=True)).print(printable(message), style="yellow")

    @hookimpl
    def objdisco_stage_end(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None

    @hookimpl
    def objdisco_run_error(self) -> None:
        self.objdisco_stage_end()
