"""What the life-cycle hooks are told about a run."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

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


@dataclass(eq=False)
class Run:
    """It fills in as the run goes. `dataset` and `pipeline` are None if a sweep's job fails to set up.

    `arguments` are the overrides that the user gave. `figures` maps each figure's name to whether it shows the
    user's images. `data_digest` covers the pixels and labels of the training and predicted images.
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
    stage_seconds: dict[str, float] = field(default_factory=dict)
    figures: dict[str, bool] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
