"""The registry as Hydra sees it, and pipelines built from its presets."""

import json
import re
from pathlib import Path
from typing import Any, cast

import yaml

from objdisco.base.components import Component, Role, build, defaults_of, parameters_of, parameters_with
from objdisco.base.errors import ObjdiscoError, unknown
from objdisco.engine.pipeline import Pipeline
from objdisco.engine.settings import NETWORK_OWNER, is_setting, with_settings
from objdisco.registry import KINDS, Registry
from objdisco.stages import STAGE_KINDS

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
            cls = registry.get(kind, name)
            node: dict[str, Any] = _parameter_node(cls)
            if kind in listed:
                listed[kind][name] = node
            elif kind == "data" and cls.default_pipeline:
                defaults = ["_self_", {"override /pipeline": cls.default_pipeline}]
                store.store(name, {"defaults": defaults, kind: {"name": name, **node}}, group=kind, package="_global_")
            else:
                store.store(name, {"name": name, **node}, group=kind)
    store.store("null", {"name": None}, group="quantizer")
    store.store("listed_components", listed)
    for folder, _ in registry.preset_folders:
        for group in PRESET_GROUPS:
            for path in (folder / group).glob("*.yaml"):
                store.store(path.stem, OmegaConf.load(path), group=group, package="_global_")
    preset_files(registry)


def preset(name: str = "layout", *, supervised: bool = False, **arguments: Any) -> Pipeline:
    """The components of `pipeline=NAME`, without Hydra.

    `arguments` go to `Pipeline`, and replace its parts. They may also be `device`, `precision` and `weights_dir`.
    """
    from omegaconf import OmegaConf

    registry = Registry()
    presets = preset_files(registry)["pipeline"]
    if name not in presets:
        raise unknown("pipeline", name, presets)
    settings = {key: arguments.pop(key) for key in list(arguments) if is_setting(key)}
    content = yaml.safe_load(presets[name].read_bytes())
    choices = [pair for choice in content["defaults"] if isinstance(choice, dict) for pair in choice.items()]
    classes = [registry.get(key.removeprefix("override /"), component) for key, component in choices if component]
    classes = [cls for cls in classes if cls.kind not in arguments and (supervised or cls.kind != "labeller")]
    # A preset's value may refer to another component's parameter.
    given = {kind: parameters_of(part) for kind, part in arguments.items() if isinstance(part, Component)}
    nodes = {cls.kind: _parameter_node(cls) for cls in classes}
    config = OmegaConf.create({"tuned": content.get("tuned", {}), **given, **nodes})
    for cls in classes:
        arguments[cls.kind] = build(cls, cast(dict[str, Any], OmegaConf.to_container(config[cls.kind], resolve=True)))
    if supervised and "labeller" not in arguments:
        raise ObjdiscoError(f"The pipeline '{name}' has no labeller, so it cannot be supervised.")
    pipeline = Pipeline(**arguments)
    if settings:
        vars(pipeline).update(with_settings(pipeline.stages, settings))
    return pipeline


def _parameter_node(cls: type[Component]) -> dict[str, str]:
    """A preset's value wins over the default, and is harmless to other components.

    Between the two comes the descriptor's value, for a parameter that describes a network or how it runs.
    """
    is_follower = cls.kind in STAGE_KINDS and cls.kind != NETWORK_OWNER
    shared = parameters_with(cls, Role.SHARED, Role.RUNTIME) if is_follower else []
    node = {}
    for key, default in defaults_of(cls).items():
        value = f"${{oc.select:{NETWORK_OWNER}.{key},{_literal(default)}}}" if key in shared else _literal(default)
        node[key] = f"${{oc.select:tuned.{cls.kind}.{cls.name}.{key},{value}}}"
    return node


def _literal(value: Any) -> str:
    """A JSON value in OmegaConf's grammar, where a backslash escapes only before a quote or a reference."""
    if isinstance(value, list | dict):
        return f"${{oc.create:{_literal(json.dumps(value, ensure_ascii=False))}}}"
    if isinstance(value, str):
        return "'" + re.sub(r"(\\*)('|\$\{|\Z)", lambda m: m[1] * 2 + (m[2] and "\\" + m[2]), value) + "'"
    return json.dumps(value)
