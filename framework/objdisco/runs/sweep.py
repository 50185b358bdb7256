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
    lower_is_better: list[str] = []
    seconds: float | None = None
    measured_on: str = ""

    def write(self, folder: Path) -> None:
        write_whole(folder / _RECORD, json.dumps(msgspec.to_builtins(self), indent=1))

    @classmethod
    def read(cls, folder: Path) -> JobRecord | None:
        path = folder / _RECORD
        return msgspec.convert(json.loads(path.read_bytes()), cls) if path.is_file() else None


@dataclass
class Row:
    """The jobs that differ only in their seed. `factors` holds the value of each other key that varies.

    `data` tells rows that were scored on different data apart.
    """

    name: str
    data: str
    factors: dict[str, str] = field(default_factory=dict)
    finished: list[tuple[RunFolder, JobRecord]] = field(default_factory=list)
    n_failed: int = 0

    def summary(self, metric: str) -> tuple[float, float | None] | None:
        """The mean and, over two or more seeds, the sample standard deviation."""
        return _mean_and_deviation([record.metrics[metric] for _, record in self.finished if metric in record.metrics])

    def seconds(self) -> tuple[float, float | None] | None:
        """The same for the time that the jobs' stages took."""
        return _mean_and_deviation([record.seconds for _, record in self.finished if record.seconds is not None])


@dataclass(eq=False)
class Sweep:
    """`varied` are the keys that the sweep varies. The fields from `rows` on are filled at its end."""

    config: dict[str, Any]
    settings: Settings
    folder: Path
    varied: tuple[str, ...]
    path_keys: frozenset[str] = frozenset()
    rows: list[Row] = field(default_factory=list)
    metrics: list[str] = field(default_factory=list)
    lower_is_better: set[str] = field(default_factory=set)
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
        groups: dict[tuple[str, ...], list[tuple[RunFolder, JobRecord]]] = defaultdict(list)
        for folder, record in jobs:
            varied = [item for item in record.overrides if key_of(item) in self.varied and key_of(item) != "seed"]
            groups[tuple(varied)].append((folder, record))
        self.rows = [row for varied, members in groups.items() for row in _split_by_data(varied, members)]

        reported = {name for _, record in jobs for name in record.metrics}
        wanted = [self.settings.objective, *(name for _, record in jobs for name in record.headline)]
        self.metrics = [name for name in dict.fromkeys(wanted) if name is not None and name in reported]
        self.lower_is_better = {name for _, record in jobs for name in record.lower_is_better}
        data_order = list(dict.fromkeys(row.data for row in self.rows if row.data))

        def order(row: Row) -> tuple[int, bool, float]:
            summary = row.summary(self.metrics[0]) if self.metrics else None
            value = 0.0 if summary is None else summary[0] * (1 if self.metrics[0] in self.lower_is_better else -1)
            return data_order.index(row.data) if row.data else len(data_order), summary is None, value

        self.rows.sort(key=order)


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def _unquoted(value: str) -> str:
    return value[1:-1] if value[:1] in "'\"" and value[1:].endswith(value[:1]) else value


def _mean_and_deviation(values: list[float]) -> tuple[float, float | None] | None:
    if not values:
        return None
    return statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else None


def _split_by_data(varied: tuple[str, ...], members: list[tuple[RunFolder, JobRecord]]) -> list[Row]:
    name = " ".join(varied) or "all"
    factors = {key_of(item): _unquoted(item.partition("=")[2]) for item in varied}
    rows: dict[str, Row] = {}
    for folder, record in members:
        if record.error is None:
            row = rows.setdefault(record.data_digest, Row(name, record.data_digest, factors))
            row.finished.append((folder, record))
    result = list(rows.values()) or [Row(name, "", factors)]
    result[0].n_failed = sum(record.error is not None for _, record in members)
    return result
