"""The commands that run the pipeline. Hydra composes their config, and launches a sweep's jobs."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from objdisco.base.errors import ObjdiscoError
from objdisco.cli import sweeping
from objdisco.cli.arguments import completed, is_swept, plugin_files, quoted, with_paths_quoted
from objdisco.cli.config import resolved
from objdisco.cli.hydra_errors import reworded
from objdisco.config.presets import CONFIG_PACKAGE, store_configs
from objdisco.config.settings import Settings
from objdisco.images.listing import existing_folder
from objdisco.images.video import VIDEO_SUFFIXES
from objdisco.registry import Registry
from objdisco.runs.runner import execute, objective_of
from objdisco.runs.sweep import key_of
from objdisco.stages import STAGE_KINDS

_FLAGS_WITH_A_VALUE = ("--cfg", "-c", "--package", "-p", "--config-dir", "-cd", "--info", "-i")
_FIXED_BY_A_MODEL = (*STAGE_KINDS, "pipeline", "experiment", "supervised", "seed", "tuned")


class _PastHydra(BaseException):
    """Carries a run's error past Hydra, which would first print all the overrides."""


def discover(arguments: Sequence[str]) -> int:
    """`objdisco [FOLDER] [overrides]`."""
    return _run_hydra([part for argument in _folder_as_overrides(arguments) for part in argument])


def predict(arguments: Sequence[str]) -> int:
    """`objdisco predict MODEL FOLDER [overrides]`."""
    if len(arguments) < 2:
        raise ObjdiscoError("Usage: objdisco predict MODEL FOLDER [key=value ...]")
    model, folder, *overrides = arguments
    for key in map(key_of, overrides):
        if key in _FIXED_BY_A_MODEL or key.startswith("tuned."):
            raise ObjdiscoError(f"'{key}' cannot be set for predict: the saved model fixes it.")
    existing_folder(Path(model).expanduser(), "MODEL")
    return _run_hydra([f"fitted={quoted(model)}", *_folder_overrides(folder, overrides), *overrides])


def _folder_as_overrides(arguments: Sequence[str]) -> list[list[str]]:
    def is_folder(index: int, argument: str) -> bool:
        if argument.startswith(("-", "~")) or (index and arguments[index - 1] in _FLAGS_WITH_A_VALUE):
            return False
        return "=" not in argument or os.path.isdir(argument)

    folders = [argument for index, argument in enumerate(arguments) if is_folder(index, argument)]
    for flag in arguments if folders else ():
        if flag.startswith("--") and flag[2:] in Settings.__annotations__:
            raise ObjdiscoError(f"Write {flag[2:]}=VALUE, not {flag} VALUE.")
    if len(folders) > 1:
        raise ObjdiscoError(
            f"Expected one folder, and key=value for the rest, but got: {', '.join(folders[:4])}. "
            "Put a name with spaces in quotes."
        )
    return [
        _folder_overrides(argument, arguments) if is_folder(index, argument) else [argument]
        for index, argument in enumerate(arguments)
    ]


def _folder_overrides(folder: str, arguments: Sequence[str]) -> list[str]:
    if not os.path.exists(folder):
        raise ObjdiscoError(f"'{folder}' is neither a folder nor a command. See objdisco --help.")
    if not (os.path.isfile(folder) and Path(folder).suffix.lower() in VIDEO_SUFFIXES):
        existing_folder(Path(folder), "FOLDER")
    if "data.root" in map(key_of, arguments):
        raise ObjdiscoError(f"Give the images as '{folder}' or as data.root, not both.")
    reader = [] if any(argument.startswith("data=") for argument in arguments) else ["data=folder"]
    return [*reader, f"data.root={quoted(folder)}"]


def _run_hydra(arguments: Sequence[str]) -> int:
    is_sweep = any(argument in ("-m", "--multirun") or argument.startswith("sweep=") for argument in arguments)
    registry = Registry(plugin_files(arguments))
    arguments = with_paths_quoted(arguments, is_sweep, registry)
    # Hydra's parser wants the overrides together, so the flags go first.
    is_flag = [
        argument.startswith("-") or (index > 0 and arguments[index - 1] in _FLAGS_WITH_A_VALUE)
        for index, argument in enumerate(arguments)
    ]
    flags = [argument for argument, flag in zip(arguments, is_flag, strict=True) if flag]
    overrides = completed([argument for argument, flag in zip(arguments, is_flag, strict=True) if not flag])
    if {"--cfg", "-c"} & set(flags) and any(map(is_swept, overrides)):
        raise ObjdiscoError("--cfg shows the config of one job. Give each key one value.")
    store_configs(registry)

    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then leaves errors to us
    sys.argv = ["objdisco", *overrides, *flags]
    with sweeping.ending() as ended:
        try:
            hydra.main(f"pkg://{CONFIG_PACKAGE}", "config", version_base="1.3")(_task)()
        except _PastHydra as carrier:
            raise carrier.args[0] from carrier.args[0].__cause__
        except (HydraException, OmegaConfBaseException) as error:
            raise reworded(error, registry) from error
    return int(any(sweep.n_failed or sweep.lacks_objective for sweep in ended))


def _task(composed: DictConfig) -> float | None:
    hydra_config = HydraConfig.get()
    if hydra_config.mode == RunMode.MULTIRUN:
        return sweeping.run_job(composed, hydra_config)
    config = resolved(composed)
    try:
        run = execute(config, Registry(config["plugins"]), list(hydra_config.overrides.task))
        return objective_of(run.settings, run.metrics)
    except Exception as error:
        raise _PastHydra(error) from None
