"""A composed config, checked, and the components that it names."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_type_hints

from objdisco.base.aliases import NonNegativeFloat, NonNegativeInt, PositiveInt
from objdisco.base.components import build, convert, defaults_of
from objdisco.base.errors import ObjdiscoError, unknown
from objdisco.base.events import Events
from objdisco.engine.analysis import OUTPUTS
from objdisco.engine.pipeline import Pipeline, load_pipeline
from objdisco.registry import KINDS, Registry

Config = dict[str, Any]


@dataclass(frozen=True)
class Settings:
    """The top-level keys. Their defaults are in `config.yaml`."""

    supervised: bool
    seed: NonNegativeInt
    n_jobs: PositiveInt | None
    dask_address: str | None
    runs_dir: Path
    cache_dir: Path | None
    cache_limit_gb: NonNegativeFloat
    out: Path | None
    fitted: Path | None
    objective: str | None
    figures: bool
    plugins: tuple[Path, ...]
    evaluators: tuple[str, ...] | None
    exporters: tuple[str, ...]
    observers: tuple[str, ...] | None

    @classmethod
    def of(cls, config: Config) -> Settings:
        types = get_type_hints(cls, include_extras=True)
        values = {field.name: config[field.name] for field in dataclasses.fields(cls)}
        if values["n_jobs"] == -1:
            values["n_jobs"] = None
        return cls(**{key: convert(key, value, types[key]) for key, value in values.items()})

    @property
    def cache_folder(self) -> Path:
        return self.cache_dir or self.runs_dir / "cache"


def check_tuned(tuned: Mapping[str, Any], registry: Registry) -> None:
    """A misspelt key in a preset would otherwise be ignored."""
    for kind, components in tuned.items():
        if kind not in KINDS:
            raise unknown("kind under tuned:", kind, KINDS)
        for name, parameters in components.items():
            valid = defaults_of(registry.get(kind, name))
            for key in parameters.keys() - valid.keys():
                raise unknown(f"key under tuned.{kind}.{name}:", key, valid)


def chosen(config: Config, kind: str, registry: Registry) -> Any:
    """The component that a config group selects."""
    if not config.get(kind):
        raise ObjdiscoError(f"No {kind} is set. Add {kind}=NAME, from: {', '.join(registry.names(kind))}.")
    return registry.build(kind, config[kind])


def listed(config: Config, kind: str, names: tuple[str, ...] | None, registry: Registry) -> list[Any]:
    """The evaluators, exporters or observers with these names; all of them for None."""
    names = tuple(registry.names(kind)) if names is None else names
    return [build(registry.get(kind, name), config[kind].get(name, {})) for name in dict.fromkeys(names)]


def pipeline_of(config: Config, settings: Settings, registry: Registry, events: Events) -> Pipeline:
    """The saved pipeline if the config names one, or else a new one."""
    resources: Config = {"n_jobs": settings.n_jobs, "cache_dir": settings.cache_folder, "events": events}
    resources["dask_address"] = settings.dask_address
    if settings.fitted:
        return load_pipeline(settings.fitted, registry, **resources)
    stages = {kind: chosen(config, kind, registry) for kind in OUTPUTS if kind != "labeller"}
    if settings.supervised:
        if not stages["model"].can_be_supervised:
            able = [name for name in registry.names("model") if registry.get("model", name).can_be_supervised]
            raise ObjdiscoError(
                f"The model '{stages['model'].name}' cannot be trained with supervised=true. "
                f"These can: {', '.join(able)}."
            )
        stages["labeller"] = chosen(config, "labeller", registry)
    return Pipeline(**stages, seed=settings.seed, **resources)
