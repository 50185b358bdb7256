"""A sweep's start and end, around Hydra's launcher, and one job within it."""

import json
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, read_write

from objdisco.base.errors import ObjdiscoError
from objdisco.base.files import mark, marked_as, write_whole
from objdisco.cli.arguments import quoted
from objdisco.cli.config import resolved
from objdisco.cli.failure import explained
from objdisco.config.settings import Settings, listed, path_keys
from objdisco.engine.parallel import available_cores
from objdisco.registry import Registry
from objdisco.runs.run import Job
from objdisco.runs.runner import execute, objective_of
from objdisco.runs.sweep import TABLE, JobRecord, Sweep, key_of
from objdisco.runs.sweep_files import write_overlays, write_table
from objdisco.runs.sweep_tables import write_paper_tables
from objdisco.storage.run_folder import RunFolder, check_free, new_folder

_PLAN = ".plan"
# These change no job's results, so a sweep may be resumed with other values.
_INCIDENTAL = ("out", "n_jobs", "dask_address", "cache_dir", "cache_limit_gb", "objective", "observers", "figures")
_started: list[tuple[Sweep, Any]] = []  # Hydra builds the callback itself, so this is the way back from it


class SweepStart(Callback):
    """Hydra calls this once it knows that it is sweeping, before it writes or launches anything."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        try:
            _started.append(_start(config))
        except Exception as error:  # Hydra would turn it into a warning, and go on
            sys.exit(f"Error: {explained(error) or traceback.format_exc()}")


def _start(composed: DictConfig) -> tuple[Sweep, Any]:
    config = resolved(composed)
    settings = Settings.of(config)
    registry = Registry(settings.plugins)
    hooks = registry.hooks(listed(config, "observer", settings.observers, registry))
    hydra = composed.hydra
    if settings.objective is None and "direction" in hydra.sweeper:
        raise ObjdiscoError("This sweeper optimises a metric. Name it, as in objective=roc_auc.")
    planned = [f"{key}={value}" for key, value in (hydra.sweeper.get("params") or {}).items()]
    overrides = OverridesParser.create().parse_overrides([*planned, *hydra.overrides.task])
    latest = {override.key_or_group: override for override in overrides}
    varied = tuple(key for key, override in latest.items() if override.is_sweep_override())

    folder = settings.out or new_folder(settings.runs_dir, "sweep")
    check_free(folder, "sweep", (folder / TABLE).exists())
    plan = {"varied": list(varied), "overrides": list(_essential([*planned, *hydra.overrides.task]))}
    if (folder / _PLAN).is_file() and _plan_of(folder) != plan:
        raise _another_sweep(folder)
    mark(folder, "sweep")
    write_whole(folder / _PLAN, json.dumps(plan))
    with read_write(hydra):
        # Each job's config is composed afresh from these overrides.
        hydra.overrides.hydra.append(f"hydra.sweep.dir={quoted(folder.absolute())}".replace("${", "\\\\${"))
        hydra.sweep.dir = str(folder.absolute()).replace("${", "\\${")
        if _uses_joblib(hydra):
            hydra.launcher.n_jobs = _concurrent_jobs(hydra, settings)
    sweep = Sweep(config, settings, folder, varied, path_keys(registry))
    hooks.objdisco_sweep_start(sweep=sweep)
    return sweep, hooks


@contextmanager
def ending() -> Iterator[list[Sweep]]:
    """Ends the sweep, if the block starts one. Hydra has no callback for a sweep that is cut short."""
    ended: list[Sweep] = []
    interrupted = True
    try:
        yield ended
        interrupted = False
    except ValueError:  # an optimiser has no best trial if they all failed, and each has said why
        if not any(sweep.jobs() and sweep.lacks_objective for sweep, _ in _started):
            raise
        interrupted = False
    finally:
        while _started:
            sweep, hooks = _started.pop()
            sweep.interrupted = interrupted
            sweep.rank()
            if not interrupted:
                write_overlays(sweep)
                write_paper_tables(sweep)
                write_table(sweep)
            hooks.objdisco_sweep_end(sweep=sweep)
            ended.append(sweep)


def run_job(composed: DictConfig, hydra: Any) -> float | None:
    """A failure is recorded and shown, not raised: some sweepers would stop at it."""
    folder = Path(hydra.runtime.output_dir)
    keys = _plan_of(folder.parent)["varied"]
    overrides = tuple(item.lstrip("+") for item in hydra.overrides.task)
    job = Job(folder.parent, folder, overrides, tuple(item for item in overrides if key_of(item) in keys))
    config, record = resolved(composed), JobRecord.read(folder)
    if RunFolder(folder).finished and record and record.error is None:
        if _essential(record.overrides) != _essential(overrides):  # an optimiser has drawn other values
            raise _another_sweep(folder.parent)
        return _objective(job, Settings.of(config), record)

    record = JobRecord(overrides)
    if marked_as(folder) is None:
        mark(folder, "run")
    record.write(folder)
    try:
        if _uses_joblib(hydra):
            settings = Settings.of(config)
            config["n_jobs"] = (settings.n_jobs or available_cores()) // _concurrent_jobs(hydra, settings)
        run = execute(config, Registry(config["plugins"]), overrides, job)
        record = JobRecord(overrides, None, run.data_digest, run.metrics, run.headline, run.lower_is_better)
        record.seconds = sum(run.stage_seconds.values())
        record.measured_on = run.measured_on.description if run.measured_on else ""
        return _objective(job, run.settings, record)
    except Exception as error:
        record.error = explained(error) or f"{type(error).__name__}: {error}"
        print(f"Error in {job.name}: {explained(error) or traceback.format_exc()}", file=sys.stderr)
        return None  # Optuna counts this as a failed trial, but stops at a NaN
    finally:
        record.write(folder)


def _objective(job: Job, settings: Settings, record: JobRecord) -> float | None:
    """A job without the objective has still finished, and is ranked by its headline metrics."""
    try:
        return objective_of(settings, record.metrics)
    except ObjdiscoError as error:
        print(f"Error in {job.name}: {error}", file=sys.stderr)
        return None


def _essential(overrides: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(item for item in overrides if key_of(item) not in _INCIDENTAL))


def _plan_of(folder: Path) -> Any:
    return json.loads((folder / _PLAN).read_bytes())


def _another_sweep(folder: Path) -> ObjdiscoError:
    return ObjdiscoError(f"out: '{folder}' holds part of another sweep. Choose a new folder.")


def _uses_joblib(hydra: Any) -> bool:
    return "joblib" in hydra.launcher._target_


def _concurrent_jobs(hydra: Any, settings: Settings) -> int:
    cores = settings.n_jobs or available_cores()
    return cores if hydra.launcher.n_jobs < 1 else min(cores, int(hydra.launcher.n_jobs))
