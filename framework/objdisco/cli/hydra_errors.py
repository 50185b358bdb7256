"""Hydra's errors, reworded to name the mistake and the valid choices."""

import re

from hydra.errors import MissingConfigException
from omegaconf.errors import OmegaConfBaseException

from objdisco.base.errors import ObjdiscoError, unknown
from objdisco.config.presets import PRESET_GROUPS
from objdisco.registry import KINDS, Registry


def reworded(error: Exception, registry: Registry) -> ObjdiscoError:
    if isinstance(error, MissingConfigException) and error.missing_cfg_file and error.options is not None:
        group, _, name = error.missing_cfg_file.rpartition("/")
        return ObjdiscoError(f"{unknown(group, name, error.options)}{registry.failure_hint()}")
    cause = error.__cause__
    overridden = re.match(r"Could not override '([^']+)'", str(error))
    if overridden and isinstance(cause, OmegaConfBaseException) and cause.parent_node is not None:
        prefix = str(cause.full_key).removesuffix(str(cause.key))
        if not prefix and overridden[1].startswith("quantizer."):
            return ObjdiscoError(f"'{overridden[1]}' cannot be set: this pipeline has no quantizer.")
        keys = set(cause.parent_node.keys()) - {"name", "hydra", "tuned"}
        keys |= set() if prefix else {*PRESET_GROUPS, *KINDS}
        return unknown("key", overridden[1], (prefix + key for key in keys))
    if ambiguous := re.match(r"Ambiguous value for argument '(.*)'", str(error)):
        return ObjdiscoError(f"'{ambiguous[1]}' has several values. Add -m to sweep them, or write a list as [a,b].")
    return ObjdiscoError(str(error).strip().split("\n\n")[0])
