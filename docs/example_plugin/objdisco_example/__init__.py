"""The entry point: each hook returns the classes of one kind."""

from pathlib import Path

import objdisco
from objdisco_example import outputs, stages
from objdisco_example.squares import Squares


@objdisco.hookimpl
def objdisco_datasets() -> list[type]:
    return [Squares]


@objdisco.hookimpl
def objdisco_detectors() -> list[type]:
    return [stages.Tiles]


@objdisco.hookimpl
def objdisco_descriptors() -> list[type]:
    return [stages.MeanColour]


@objdisco.hookimpl
def objdisco_labellers() -> list[type]:
    return [stages.CentreInBox]


@objdisco.hookimpl
def objdisco_quantizers() -> list[type]:
    return [stages.ColourCube]


@objdisco.hookimpl
def objdisco_models() -> list[type]:
    return [stages.WordGroups]


@objdisco.hookimpl
def objdisco_localizers() -> list[type]:
    return [stages.Outline]


@objdisco.hookimpl
def objdisco_evaluators() -> list[type]:
    return [outputs.CountError]


@objdisco.hookimpl
def objdisco_exporters() -> list[type]:
    return [outputs.JsonLines]


@objdisco.hookimpl
def objdisco_observers() -> list[type]:
    return [outputs.StageLog]


@objdisco.hookimpl
def objdisco_presets() -> list[Path]:
    return [Path(__file__).with_name("presets")]
