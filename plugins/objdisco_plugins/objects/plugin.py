"""Registers this folder's components."""

from objdisco import Descriptor, Detector, Labeller, Localizer, TopicModel, hookimpl
from objdisco_plugins.objects.descriptor import Appearance
from objdisco_plugins.objects.detector import SamSoup
from objdisco_plugins.objects.kinds import Kinds
from objdisco_plugins.objects.labeller import BestFit
from objdisco_plugins.objects.localizer import Objects


@hookimpl
def objdisco_detectors() -> list[type[Detector]]:
    return [SamSoup]


@hookimpl
def objdisco_descriptors() -> list[type[Descriptor]]:
    return [Appearance]


@hookimpl
def objdisco_labellers() -> list[type[Labeller]]:
    return [BestFit]


@hookimpl
def objdisco_models() -> list[type[TopicModel]]:
    return [Kinds]


@hookimpl
def objdisco_localizers() -> list[type[Localizer]]:
    return [Objects]
