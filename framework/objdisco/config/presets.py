"""The registry as Hydra sees it, and pipelines built from its presets."""

import json
import re
from pathlib import Path
from typing import Any, cast

import yaml

from objdisco.base.components import Component, build, defaults_of, parameters_of
from objdisco.base.errors import ObjdiscoError, unknown
from objdisco.engine.pipeline import Pipeline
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
            node = _parameter_node(registry.get(kind, name))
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
    from omegaconf import OmegaConf

    registry = Registry()
    presets = preset_files(registry)["pipeline"]
    if name not in presets:
        raise unknown("pipeline", name, presets)
    content = yaml.safe_load(presets[name].read_bytes())
    choices = [pair for choice in content["defaults"] if isinstance(choice, dict) for pair in choice.items()]
    classes = [registry.get(key.removeprefix("override /"), component) for key, component in choices]
    classes = [cls for cls in classes if cls.kind not in arguments and (supervised or cls.kind != "labeller")]
    # A preset's value may refer to another component's parameter.
    given = {kind: parameters_of(part) for kind, part in arguments.items() if isinstance(part, Component)}
    nodes = {cls.kind: _parameter_node(cls) for cls in classes}
    config = OmegaConf.create({"tuned": content.get("tuned", {}), **given, **nodes})
    for cls in classes:
        arguments[cls.kind] = build(cls, cast(dict[str, Any], OmegaConf.to_container(config[cls.kind], resolve=True)))
    if supervised and "labeller" not in arguments:
        raise ObjdiscoError(f"The pipeline '{name}' has no labeller, so it cannot be supervised.")
    return Pipeline(**arguments)


def _parameter_node(cls: type[Component]) -> dict[str, str]:
    """A preset's value, if it has one, wins over the default; and it is harmless to other components."""
    return {
        key: f"${{oc.select:tuned.{cls.kind}.{cls.name}.{key},{_literal(default)}}}"
        for key, default in defaults_of(cls).items()
    }


def _literal(value: Any) -> str:
    """A JSON value in OmegaConf's grammar, where a backslash escapes only before a quote or a reference."""
    if isinstance(value, list | dict):
        return f"${{oc.create:{_literal(json.dumps(value, ensure_ascii=False))}}}"
    if isinstance(value, str):
        return "'" + re.sub(r"(\\*)('|\$\{|\Z)", lambda m: m[1] * 2 + (m[2] and "\\" + m[2]), value) + "'"
    return json.dumps(value)
