"""What the life-cycle hooks are told about a run."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import pluggy

from objdisco.base.events import Events
from objdisco.config.settings import Settings
from objdisco.data.dataset import Dataset
from objdisco.data.prediction import Skipped
from objdisco.engine.pipeline import Pipeline
from objdisco.storage.run_folder import RunFolder


@dataclass(frozen=True)
class Job:
    """A run's place in a sweep. `overrides` are its `key=value` arguments, and `varied` those that the sweep
    varies.
    """

    sweep_folder: Path
    folder: Path
    overrides: tuple[str, ...]
    varied: tuple[str, ...]

    @property
    def name(self) -> str:
        return " ".join(self.varied) or f"job {self.folder.name}"


@dataclass(frozen=True)
class MeasuredOn:
    """What a run's metrics were measured on. It is never an image whose labels the predicting fit saw."""

    kind: Literal["test", "cross-validation", "discovery"]
    n_images: int
    n_folds: int = 0

    @property
    def description(self) -> str:
        """A sentence to show beside the metrics."""
        return {
            "test": f"Measured on {self.n_images} test images.",
            "cross-validation": f"Cross-validated in {self.n_folds} folds on the {self.n_images} labelled images.",
            "discovery": f"Measured on {self.n_images} images, which the fit saw without their labels.",
        }[self.kind]


@dataclass(eq=False)
class Run:
    """It fills in as the run goes. `dataset` and `pipeline` are None if a sweep's job fails to set up.

    `arguments` are the overrides that the user gave. `figures` maps each figure's name to whether it shows the
    user's images. `data_digest` covers the pixels and labels of the training and predicted images. `path_keys` are
    the config's keys whose values are paths. `headline` and `lower_is_better` name some of the `metrics`.
    """

    config: dict[str, Any]
    settings: Settings
    folder: RunFolder
    plugin_versions: dict[str, str]
    arguments: tuple[str, ...] = ()
    job: Job | None = None
    dataset: Dataset | None = None
    pipeline: Pipeline | None = None
    data_digest: str = ""
    n_predicted: int = 0
    images_per_topic: Counter[int] = field(default_factory=Counter)
    metrics: dict[str, float] = field(default_factory=dict)
    headline: list[str] = field(default_factory=list)
    lower_is_better: list[str] = field(default_factory=list)
    measured_on: MeasuredOn | None = None
    path_keys: frozenset[str] = frozenset()
    stage_seconds: dict[str, float] = field(default_factory=dict)
    figures: dict[str, bool] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class HookEvents(Events):
    """Passes each event to the life-cycle hooks."""

    hooks: pluggy.HookRelay
    run: Run

    def stage_start(self, stage: str) -> None:
        self.hooks.objdisco_stage_start(run=self.run, stage=stage)

    def progress(self, done: int, total: int) -> None:
        self.hooks.objdisco_progress(run=self.run, done=done, total=total)

    def stage_end(self, stage: str, seconds: float) -> None:
        self.run.stage_seconds[stage] = seconds
        self.hooks.objdisco_stage_end(run=self.run, stage=stage, seconds=seconds)

    def metric(self, name: str, value: float, step: int | None = None) -> None:
        self.hooks.objdisco_metric(run=self.run, name=name, value=value, step=step)

    def note(self, message: str) -> None:
        self.run.notes.append(message)
        self.hooks.objdisco_note(run=self.run, message=message)
