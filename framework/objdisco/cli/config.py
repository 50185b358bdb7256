"""From Hydra's composed config to the plain one that the runner takes."""

import contextlib
from pathlib import Path
from typing import Any, cast

from omegaconf import DictConfig, OmegaConf

from objdisco.settings import Config

DEFAULT_RUNS_DIR = "runs"


def resolved(composed: DictConfig) -> Config:
    keys = [str(key) for key in composed if key != "hydra"]
    config = cast(Config, {key: _plain(composed[key]) for key in keys})
    root = (config.get("data") or {}).get("root")
    if isinstance(root, str) and config["runs_dir"] == DEFAULT_RUNS_DIR:
        with contextlib.suppress(OSError):
            # `objdisco .` must not write among the user's images.
            if Path(DEFAULT_RUNS_DIR).resolve().is_relative_to(Path(root).expanduser().resolve()):
                import platformdirs

                config["runs_dir"] = str(platformdirs.user_data_path("objdisco") / DEFAULT_RUNS_DIR)
    return config


def _plain(value: Any) -> Any:
    return OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value
