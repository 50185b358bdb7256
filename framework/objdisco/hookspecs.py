"""Every hook, in the order in which they fire. A plugin implements any of them with `@hookimpl`."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from objdisco import stages
    from objdisco.base.commands import Command
    from objdisco.runs.run import Run
    from objdisco.runs.sweep import Sweep

hookspec = pluggy.HookspecMarker("objdisco")
hookimpl = pluggy.HookimplMarker("objdisco")


# Registration: each fires once, when the plugin is loaded, and returns a list.


@hookspec
def objdisco_datasets() -> Iterable[type[stages.DatasetReader]]:
    """Return the choices for `data=`."""
    return ()


@hookspec
def objdisco_detectors() -> Iterable[type[stages.Detector]]:
    """Return the choices for `detector=`."""
    return ()


@hookspec
def objdisco_descriptors() -> Iterable[type[stages.Descriptor]]:
    """Return the choices for `descriptor=`."""
    return ()


@hookspec
def objdisco_labellers() -> Iterable[type[stages.Labeller]]:
    """Return the choices for `labeller=`, which runs when `supervised=true`."""
    return ()


@hookspec
def objdisco_quantizers() -> Iterable[type[stages.Quantizer]]:
    """Return the choices for `quantizer=`."""
    return ()


@hookspec
def objdisco_models() -> Iterable[type[stages.TopicModel]]:
    """Return the choices for `model=`."""
    return ()


@hookspec
def objdisco_localizers() -> Iterable[type[stages.Localizer]]:
    """Return the choices for `localizer=`."""
    return ()


@hookspec
def objdisco_evaluators() -> Iterable[type[stages.Evaluator]]:
    """Return the choices for `evaluators=[...]`."""
    return ()


@hookspec
def objdisco_exporters() -> Iterable[type[stages.Exporter]]:
    """Return the choices for `exporters=[...]`."""
    return ()


@hookspec
def objdisco_observers() -> Iterable[type[stages.Observer]]:
    """Return classes whose methods implement the life-cycle hooks. All run unless `observers=[...]` is set."""
    return ()


@hookspec
def objdisco_presets() -> Iterable[Path]:
    """Return folders that hold `pipeline/`, `experiment/` or `sweep/` folders of YAML presets."""
    return ()


@hookspec
def objdisco_commands() -> Iterable[Command]:
    """Return commands to add to `objdisco`. Only installed plugins can add them."""
    return ()


# Life cycle: these return nothing. An implementation takes only the arguments that it needs.


@hookspec
def objdisco_sweep_start(sweep: Sweep) -> None:
    """Before the first job of a sweep, in the process that launches the jobs."""


@hookspec
def objdisco_run_start(run: Run) -> None:
    """The run's folder exists and holds `config.yaml`."""


@hookspec
def objdisco_stage_start(run: Run, stage: str) -> None:
    """A stage begins: `read`, a component's kind while it is fitted, `predict`, `cross-validation`, `figures`
    or `export`.
    """


@hookspec
def objdisco_progress(run: Run, done: int, total: int) -> None:
    """The current stage has been through `done` of `total` images. It may make several passes."""


@hookspec
def objdisco_metric(run: Run, name: str, value: float, step: int | None) -> None:
    """One step of a training curve or, with no step, a final metric."""


@hookspec
def objdisco_note(run: Run, message: str) -> None:
    """There is something that the user should know."""


@hookspec
def objdisco_stage_end(run: Run, stage: str, seconds: float) -> None:
    """A stage has finished."""


@hookspec
def objdisco_results(run: Run) -> None:
    """`run.folder` can be read, but is not yet marked as finished. Add files to it now."""


@hookspec
def objdisco_run_end(run: Run) -> None:
    """The run's folder is whole."""


@hookspec
def objdisco_run_error(run: Run, error: BaseException) -> None:
    """In place of the remaining hooks, if the run fails or is interrupted."""


@hookspec
def objdisco_sweep_end(sweep: Sweep) -> None:
    """After the last job of a sweep, whether or not they all succeeded."""
