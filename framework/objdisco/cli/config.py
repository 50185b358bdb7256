"""From Hydra's composed config to the plain one that the runner takes."""

from typing import Any

from omegaconf import DictConfig, OmegaConf

from objdisco.config.settings import Config


def resolved(composed: DictConfig) -> Config:
    return {str(key): _plain(composed[key]) for key in composed if key != "hydra"}


def _plain(value: Any) -> Any:
    return OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value
