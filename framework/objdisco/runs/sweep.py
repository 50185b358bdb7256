"""A sweep's folder, and its jobs ranked."""

from __future__ import annotations

import json
import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from objdisco.base.files import write_whole
from objdisco.config.settings import Settings
from objdisco.storage.run_folder import RunFolder

TABLE = "sweep.csv"
"""Written last: a sweep's folder that has it is finished."""
_RECORD = "job.json"


class JobRecord(msgspec.Struct):
    """What a job leaves in its folder for the ranking. One that never ends keeps its first error."""

    overrides: tuple[str, ...]
    error: str | None = "did not finish"
    data_digest: str = ""
    metrics: dict[str, float] = {}
    headline: list[str] = []

    def write(self, folder: Path) -> None:
        write_whole(folder / _RECORD, json.dumps(msgspec.to_builtins(self), indent=1))

    @classmethod
    def read(cls, folder: Path) -> JobRecord | None:
        path = folder / _RECORD
        return msgspec.convert(json.loads(path.read_bytes()), cls) if path.is_file() else None


@dataclass
class Row:
    """The jobs that differ only in their seed. `data` tells rows that were scored on different data apart."""

    name: str
    data: str
    finished: list[tuple[RunFolder, JobRecord]] = field(default_factory=list)
    n_failed: int = 0

    def summary(self, metric: str) -> tuple[float, float | None] | None:
        """The mean and, over two or more seeds, the sample standard deviation."""
        values = [record.metrics[metric] for _, record in self.finished if metric in record.metrics]
        if not values:
            return None
        return statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else None


@dataclass(eq=False)
class Sweep:
    """`varied` are the keys that the sweep varies. `rows`, `metrics` and `figures` are filled at its end."""

    config: dict[str, Any]
    settings: Settings
    folder: Path
    varied: tuple[str, ...]
    rows: list[Row] = field(default_factory=list)
    metrics: list[str] = field(default_factory=list)
    figures: list[Path] = field(default_factory=list)
    interrupted: bool = False

    @property
    def n_failed(self) -> int:
        return sum(row.n_failed for row in self.rows)

    @property
    def lacks_objective(self) -> bool:
        """Whether an objective is set, and no job has reported it."""
        objective = self.settings.objective
        return objective is not None and all(objective not in record.metrics for _, record in self.jobs())

    def jobs(self) -> list[tuple[RunFolder, JobRecord]]:
        folders = sorted((path for path in self.folder.iterdir() if path.name.isdigit()), key=lambda p: int(p.name))
        return [(RunFolder(path), record) for path in folders if (record := JobRecord.read(path))]

    def rank(self) -> None:
        """Group the jobs, and order the groups of each data set by the objective or the first headline metric."""
        jobs = self.jobs()
        groups: dict[str, list[tuple[RunFolder, JobRecord]]] = defaultdict(list)
        for folder, record in jobs:
            varied = [item for item in record.overrides if key_of(item) in self.varied and key_of(item) != "seed"]
            groups[" ".join(varied) or "all"].append((folder, record))
        self.rows = [row for name, members in groups.items() for row in _split_by_data(name, members)]

        reported = {name for _, record in jobs for name in record.metrics}
        wanted = [self.settings.objective, *(name for _, record in jobs for name in record.headline)]
        self.metrics = [name for name in dict.fromkeys(wanted) if name is not None and name in reported]
        data_order = list(dict.fromkeys(row.data for row in self.rows if row.data))

        def order(row: Row) -> tuple[int, bool, float]:
            summary = row.summary(self.metrics[0]) if self.metrics else None
            value = 0.0 if summary is None else summary[0] * (1 if lower_is_better(self.metrics[0]) else -1)
            return data_order.index(row.data) if row.data else len(data_order), summary is None, value

        self.rows.sort(key=order)


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def lower_is_better(metric: str) -> bool:
    return any(word in metric for word in ("error", "perplexity", "loss", "false"))


def _split_by_data(name: str, members: list[tuple[RunFolder, JobRecord]]) -> list[Row]:
    rows: dict[str, Row] = {}
    for folder, record in members:
        if record.error is None:
            rows.setdefault(record.data_digest, Row(name, record.data_digest)).finished.append((folder, record))
    result = list(rows.values()) or [Row(name, "")]
    result[0].n_failed = sum(record.error is not None for _, record in members)
    return result
