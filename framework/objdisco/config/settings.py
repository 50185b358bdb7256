"""A composed config, checked, and the components that it names."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_type_hints

from objdisco.base.aliases import NonNegativeFloat, NonNegativeInt, PositiveInt
from objdisco.base.components import Role, build, convert, defaults_of, parameter_types, parameters_with, plain_type
from objdisco.base.errors import ObjdiscoError, unknown
from objdisco.base.events import Events
from objdisco.config.presets import LISTED_KINDS
from objdisco.engine.pipeline import Pipeline, check_needs, load_pipeline
from objdisco.engine.settings import RUNTIME_KEYS, with_settings
from objdisco.registry import KINDS, Registry
from objdisco.stages import STAGE_KINDS

Config = dict[str, Any]
FITTED_SETTINGS = "fitted_settings"
"""The config's `KIND.PARAMETER` values for a saved model's stages, which its component groups do not describe."""


@dataclass(frozen=True)
class Settings:
    """The top-level keys. Their defaults are in `config.yaml`."""

    supervised: bool
    seed: NonNegativeInt
    n_jobs: PositiveInt | None
    dask_address: str | None
    device: str | None
    precision: str | None
    weights_dir: Path | None
    runs_dir: Path
    cache_dir: Path | None
    cache_limit_gb: NonNegativeFloat
    out: Path | None
    fitted: Path | None
    objective: str | None
    figures: bool
    plugins: tuple[Path, ...]
    evaluators: tuple[str, ...] | None
    folds: NonNegativeInt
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


def key_types(registry: Registry) -> dict[str, Any]:
    """The type of each config key, without bounds or `| None`. Keys on which components differ are left out."""
    found = {key: {plain_type(hint)} for key, hint in get_type_hints(Settings).items()}
    for key, cls, name in _parameter_keys(registry):
        found.setdefault(key, set()).add(plain_type(parameter_types(cls)[name]))
    return {key: types.pop() for key, types in found.items() if len(types) == 1}


def path_keys(registry: Registry) -> frozenset[str]:
    """The keys whose values are paths."""
    return frozenset(key for key, annotation in key_types(registry).items() if annotation is Path)


def weights_keys(registry: Registry) -> frozenset[str]:
    """The keys whose values name weights, and so may be paths."""
    return frozenset(key for key, cls, name in _parameter_keys(registry) if name in parameters_with(cls, Role.WEIGHTS))


def _parameter_keys(registry: Registry) -> Iterator[tuple[str, type[Any], str]]:
    for kind in KINDS:
        for component in registry.names(kind):
            cls, prefix = registry.get(kind, component), f"{kind}.{component}" if kind in LISTED_KINDS else kind
            with suppress(NameError):  # a broken annotation stops only the runs that use its component
                yield from [(f"{prefix}.{name}", cls, name) for name in parameter_types(cls)]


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


def pipeline_of(
    config: Config, settings: Settings, registry: Registry, events: Events, given_keys: Collection[str] = ()
) -> Pipeline:
    """The saved pipeline if the config names one, or else a new one. `given_keys` are those that the user set."""
    resources: Config = {"n_jobs": settings.n_jobs, "cache_dir": settings.cache_folder, "events": events}
    resources["dask_address"] = settings.dask_address
    runtime = {key: getattr(settings, key) for key in RUNTIME_KEYS}
    if settings.fitted:
        for kind, values in config.pop(FITTED_SETTINGS, {}).items():
            runtime |= {f"{kind}.{name}": value for name, value in values.items()}
        return load_pipeline(settings.fitted, registry, **resources, **runtime)
    absent = {"labeller"} if (config.get("quantizer") or {}).get("name") else {"labeller", "quantizer"}
    stages = {kind: chosen(config, kind, registry) for kind in STAGE_KINDS if kind not in absent}
    if settings.supervised:
        if not stages["model"].can_be_supervised:
            able = [name for name in registry.names("model") if registry.get("model", name).can_be_supervised]
            raise ObjdiscoError(
                f"The model '{stages['model'].name}' cannot be trained with supervised=true. "
                f"These can: {', '.join(able)}."
            )
        stages["labeller"] = chosen(config, "labeller", registry)
    check_needs(stages, registry)
    for kind, stage in stages.items():
        own = parameters_with(type(stage), Role.RUNTIME)
        runtime |= {f"{kind}.{name}": config[kind][name] for name in own if f"{kind}.{name}" in given_keys}
    resources.update(with_settings(stages, runtime))
    return Pipeline(**resources, seed=settings.seed)
