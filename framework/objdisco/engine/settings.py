"""Where and how the stages run. These settings can be given to a fitted pipeline without changing what it is."""

import copy
from collections.abc import Mapping
from typing import Any

from objdisco.base.components import Role, checked_parameter, parameters_with
from objdisco.base.errors import ObjdiscoError
from objdisco.stages import PipelineStage

RUNTIME_KEYS = ("device", "precision", "weights_dir")
"""The top-level keys. Each sets the run-time parameter of its name in every stage that has one."""
NETWORK_OWNER = "descriptor"
"""The stage on which a network is described. The others' shared parameters follow it."""


def is_setting(key: str) -> bool:
    return key in RUNTIME_KEYS or "." in key


def with_settings(stages: Mapping[str, PipelineStage], given: Mapping[str, Any]) -> dict[str, PipelineStage]:
    """Copies of the `stages` with settings such as `device`, `descriptor.device` or `descriptor.backbone`.

    The most specific key wins. Only run-time parameters, and those that name weights, can be set.
    """
    given = {key: value for key, value in given.items() if value is not None}
    settable = [
        f"{kind}.{name}"
        for kind, stage in stages.items()
        for name in parameters_with(type(stage), Role.RUNTIME, Role.WEIGHTS)
    ]
    for key in given.keys() - {*RUNTIME_KEYS, *settable}:
        choices = ", ".join(
            [*RUNTIME_KEYS, *(other for other in settable if other.partition(".")[2] not in RUNTIME_KEYS)]
        )
        raise ObjdiscoError(
            f"'{key}' cannot be set: the saved model fixes it, or does not have it. These can: {choices}."
        )

    result = {kind: copy.copy(stage) for kind, stage in stages.items()}
    for own_key in settable:
        kind, _, name = own_key.partition(".")
        stage, keys = stages[kind], [own_key]
        if name in parameters_with(type(stage), Role.RUNTIME):
            keys += [f"{NETWORK_OWNER}.{name}", name]
        elif getattr(stage, name) == getattr(stages[NETWORK_OWNER], name, None):
            keys.append(f"{NETWORK_OWNER}.{name}")
        for key in [key for key in keys if key in given][:1]:
            setattr(result[kind], name, checked_parameter(type(stage), name, given[key], key))
    return result
