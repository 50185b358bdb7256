"""`objdisco evaluate FILE data=... data.root=...`: score any tool's COCO predictions."""

from collections.abc import Sequence
from pathlib import Path

from hydra import compose, initialize_config_module
from hydra.errors import HydraException
from omegaconf.errors import OmegaConfBaseException

from objdisco.base.errors import ObjdiscoError, unknown
from objdisco.cli.arguments import completed, plugin_files, with_paths_quoted
from objdisco.cli.config import resolved
from objdisco.cli.hydra_errors import reworded
from objdisco.config.presets import CONFIG_PACKAGE, store_configs
from objdisco.registry import Registry
from objdisco.runs.file_evaluation import evaluate_file
from objdisco.runs.sweep import key_of
from objdisco.storage.run_folder import PREDICTIONS

_KEYS = (
    *("data", "supervised", "out", "runs_dir", "cache_dir", "figures", "plugins", "n_jobs"),
    *("evaluator", "evaluators", "observer", "observers"),
)
_USAGE = "Usage: objdisco evaluate FILE data=coco data.root=PATH [out=PATH] [evaluators=[named,coco]]"


def evaluate(arguments: Sequence[str]) -> int:
    keys = [key_of(argument) for argument in arguments[1:]]
    if "data" not in keys or not all("=" in argument for argument in arguments[1:]):
        raise ObjdiscoError(_USAGE)
    for key in keys:
        if key.partition(".")[0] not in _KEYS:
            raise unknown("key", key, _KEYS)
    path = Path(arguments[0]).expanduser()
    overrides = completed(with_paths_quoted(arguments[1:], sweeping=False))
    registry = Registry(plugin_files(overrides))
    store_configs(registry)
    try:
        with initialize_config_module(CONFIG_PACKAGE, version_base="1.3"):
            config = resolved(compose("config", overrides))
    except (HydraException, OmegaConfBaseException) as error:
        raise reworded(error, registry) from error
    supervised = config["supervised"] if "supervised" in keys else None
    evaluate_file(path / PREDICTIONS if path.is_dir() else path, config, registry, supervised)
    return 0
