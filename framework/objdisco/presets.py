"""The registry as Hydra sees it, and pipelines built from its presets."""

import json
from pathlib import Path
from typing import Any

import yaml

from objdisco.components import build, defaults_of
from objdisco.errors import ObjdiscoError, unknown
from objdisco.pipeline import Pipeline
from objdisco.registry import KINDS, Registry

CONFIG_PACKAGE = "objdisco_conf"
PRESET_GROUPS = ("pipeline", "experiment", "sweep")
LISTED_KINDS = ("evaluator", "exporter", "observer")
"""These are chosen by a list of names, and their parameters lie under `KIND.NAME`."""


def preset_files(registry: Registry) -> dict[str, dict[str, Path]]:
    """Each group's presets by name."""
    import importlib.resources

    own = Path(str(importlib.resources.files(CONFIG_PACKAGE)))
    found: dict[str, dict[str, Path]] = {group: {} for group in PRESET_GROUPS}
    owners: dict[Path, str] = {}
    for folder, package in [(own, "objdisco"), *registry.preset_folders]:
        for group in PRESET_GROUPS:
            for path in sorted((folder / group).glob("*.yaml")):
                owners[path] = package
                if (known := found[group].setdefault(path.stem, path)) != path:
                    raise ObjdiscoError(
                        f"The packages {owners[known]} and {package} both have the {group} '{path.stem}'."
                    )
    return found


def store_configs(registry: Registry) -> None:
    """Make each component a config option, so that a plugin needs no YAML."""
    from hydra.core.config_store import ConfigStore
    from omegaconf import OmegaConf

    store = ConfigStore.instance()
    listed: dict[str, Any] = {kind: {} for kind in LISTED_KINDS}
    for kind in KINDS:
        for name in registry.names(kind):
            # A preset's value, if it has one, wins over the default; and it is harmless to other components.
            node = {
                key: f"${{oc.select:tuned.{kind}.{name}.{key},{json.dumps(default, ensure_ascii=False)}}}"
                for key, default in defaults_of(registry.get(kind, name)).items()
            }
            if kind in listed:
                listed[kind][name] = node
            else:
                store.store(name, {"name": name, **node}, group=kind)
    store.store("listed_components", listed)
    for folder, _ in registry.preset_folders:
        for group in PRESET_GROUPS:
            for path in (folder / group).glob("*.yaml"):
                store.store(path.stem, OmegaConf.load(path), group=group, package="_global_")
    preset_files(registry)


def preset(name: str = "layout", *, supervised: bool = False, **arguments: Any) -> Pipeline:
    """The components of `pipeline=NAME`, without Hydra. `arguments` go to `Pipeline`, and replace its parts."""
    registry = Registry()
    presets = preset_files(registry)["pipeline"]
    if name not in presets:
        raise unknown("pipeline", name, presets)
    content = yaml.safe_load(presets[name].read_bytes())
    for choice in content["defaults"]:
        for key, component in choice.items() if isinstance(choice, dict) else ():
            kind = key.removeprefix("override /")
            if kind not in arguments and (supervised or kind != "labeller"):
                tuned = content.get("tuned", {}).get(kind, {}).get(component, {})
                arguments[kind] = build(registry.get(kind, component), tuned)
    if supervised and "labeller" not in arguments:
        raise ObjdiscoError(f"The pipeline '{name}' has no labeller, so it cannot be supervised.")
    return Pipeline(**arguments)
