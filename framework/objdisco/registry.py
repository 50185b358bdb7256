"""Loads plugins, and finds components by kind and name."""

import importlib.metadata
import importlib.util
import inspect
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

import objdisco.hookspecs as hookspecs
import objdisco.stages as stages
from objdisco.base.commands import Command
from objdisco.base.components import Component, build
from objdisco.base.errors import ObjdiscoError, unknown
from objdisco.base.fingerprint import digest

KINDS: dict[str, tuple[str, type[Component]]] = {
    "data": ("objdisco_datasets", stages.DatasetReader),
    "detector": ("objdisco_detectors", stages.Detector),
    "descriptor": ("objdisco_descriptors", stages.Descriptor),
    "labeller": ("objdisco_labellers", stages.Labeller),
    "quantizer": ("objdisco_quantizers", stages.Quantizer),
    "model": ("objdisco_models", stages.TopicModel),
    "localizer": ("objdisco_localizers", stages.Localizer),
    "evaluator": ("objdisco_evaluators", stages.Evaluator),
    "exporter": ("objdisco_exporters", stages.Exporter),
    "observer": ("objdisco_observers", stages.Observer),
}
"""Each kind of component, with its registration hook and its base class."""


@dataclass(frozen=True)
class Plugin:
    module: ModuleType
    package: str
    version: str


class Registry:
    """The components of every installed plugin, and of the local `.py` files given.

    An installed plugin that cannot be imported is listed in `failures`, and the others work.
    """

    def __init__(self, files: Sequence[Path | str] = ()) -> None:
        self.plugins: list[Plugin] = []
        self.failures: list[str] = []
        self.preset_folders: list[tuple[Path, str]] = []
        self.commands: dict[str, tuple[Command, str]] = {}
        self._components: dict[str, dict[str, tuple[type[Any], str]]] = {kind: {} for kind in KINDS}
        for entry in importlib.metadata.entry_points(group="objdisco"):
            assert entry.dist is not None
            try:
                module = entry.load()
            except Exception as error:
                problem = f"{type(error).__name__}: {error}"
                self.failures.append(f"The plugin {entry.dist.name} ({entry.value}) failed to load. {problem}")
            else:
                self._add(Plugin(module, entry.dist.name, entry.dist.version))
        for file in map(Path, files):
            module = _import_file(file)
            self._add(Plugin(module, file.name, digest(file.read_bytes())[:8]))

    def add(self, kind: str, cls: type[Any], package: str) -> None:
        _check_class(cls, KINDS[kind][1], package)
        known, owner = self._components[kind].setdefault(cls.name, (cls, package))
        if known is not cls:
            raise ObjdiscoError(
                f"The packages {owner} and {package} both register the {kind} '{cls.name}'. "
                "Rename one of them, or uninstall its package."
            )

    def names(self, kind: str) -> list[str]:
        return list(self._components[kind])

    def get(self, kind: str, name: str) -> type[Any]:
        if name not in self._components[kind]:
            raise ObjdiscoError(f"{unknown(kind, name, self.names(kind))}{self.failure_hint()}")
        return self._components[kind][name][0]

    def build(self, kind: str, node: Mapping[str, Any]) -> Any:
        """The component that a config's node describes: its `name`, and its parameters."""
        parameters = dict(node)
        return build(self.get(kind, parameters.pop("name")), parameters)

    def package_of(self, kind: str, name: str) -> str:
        return self._components[kind][name][1]

    def failure_hint(self) -> str:
        return "".join(f"\n{failure}" for failure in self.failures)

    def hooks(self, observers: Iterable[Component]) -> pluggy.HookRelay:
        """The life-cycle hooks of the plugins' modules and of `observers`."""
        manager = _manager()
        for plugin in self.plugins:
            _register(manager, plugin.module, plugin.package)
        for observer in observers:
            _register(manager, observer, self.package_of("observer", observer.name))
        return manager.hook

    def _add(self, plugin: Plugin) -> None:
        if any(known.module is plugin.module for known in self.plugins):
            return
        manager = _manager()
        _register(manager, plugin.module, plugin.package)
        self.plugins.append(plugin)
        for folders in manager.hook.objdisco_presets():
            self.preset_folders += [(Path(folder), plugin.package) for folder in folders]
        for commands in manager.hook.objdisco_commands():
            for command in commands:
                known, owner = self.commands.setdefault(command.name, (command, plugin.package))
                if known is not command:
                    raise ObjdiscoError(
                        f"The packages {owner} and {plugin.package} both add the command '{known.name}'."
                    )
        for kind, (hook, _) in KINDS.items():
            for classes in getattr(manager.hook, hook)():
                if not isinstance(classes, Iterable):
                    raise ObjdiscoError(f"{hook} of the plugin {plugin.package} must return a list of classes.")
                for cls in classes:
                    self.add(kind, cls, plugin.package)


def _manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("objdisco")
    manager.add_hookspecs(hookspecs)
    return manager


def _register(manager: pluggy.PluginManager, plugin: object, package: str) -> None:
    valid = [name for name in dir(hookspecs) if name.startswith("objdisco_")]
    for name in dir(plugin):
        is_hook = manager.parse_hookimpl_opts(plugin, name) is not None
        if is_hook and name not in valid:
            raise unknown(f"hook in the plugin {package}:", name, valid)
        if name in valid and not is_hook:
            raise ObjdiscoError(f"{name} of the plugin {package} lacks the @objdisco.hookimpl decorator.")
    try:
        manager.register(plugin)
    except pluggy.PluginValidationError as error:
        raise ObjdiscoError(f"The plugin {package} has a hook with wrong arguments. {error}") from None


def _check_class(cls: Any, base: type[Component], package: str) -> None:
    if not (isinstance(cls, type) and issubclass(cls, base)):
        problem = f"is not a subclass of objdisco.{base.__name__}"
    elif not str(getattr(cls, "name", "")).isidentifier() or "name" in _parameter_names(cls):
        problem = 'needs a name of letters, digits and underscores, written as: name = "my_name"'
    elif inspect.isabstract(cls):
        problem = f"does not implement {', '.join(sorted(vars(cls)['__abstractmethods__']))}"
    elif "__dataclass_fields__" not in vars(cls) and set(inspect.get_annotations(cls)) - {"name"}:
        problem = "has parameters, and so needs the @dataclass decorator"
    else:
        return
    raise ObjdiscoError(f"{getattr(cls, '__name__', cls)} from the plugin {package} {problem}.")


def _parameter_names(cls: type) -> list[str]:
    return list(inspect.signature(cls).parameters)


def _import_file(file: Path) -> ModuleType:
    import cloudpickle

    spec = importlib.util.spec_from_file_location(file.stem, file.resolve())
    if not file.is_file() or spec is None or spec.loader is None:
        raise ObjdiscoError(f"plugins: '{file}' is not a Python file.")
    if (loaded := sys.modules.get(file.stem)) is not None:
        if Path(getattr(loaded, "__file__", None) or "").resolve() != file.resolve():
            raise ObjdiscoError(f"plugins: a module named '{file.stem}' is already loaded. Rename '{file}'.")
        cloudpickle.register_pickle_by_value(loaded)  # the program has imported it, but workers may not be able to
        return loaded
    module = sys.modules[file.stem] = importlib.util.module_from_spec(spec)
    try:
        # Compiled here because Python's own bytecode cache misses an edit made within the same second.
        exec(compile(file.read_bytes(), file.resolve(), "exec"), vars(module))
    except Exception as error:
        del sys.modules[file.stem]
        raise ObjdiscoError(f"The plugin {file} failed to load. {type(error).__name__}: {error}") from error
    cloudpickle.register_pickle_by_value(module)  # workers cannot import it
    return module
