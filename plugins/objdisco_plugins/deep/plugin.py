"""Registers this folder's components."""

from objdisco import Descriptor, Detector, Localizer, TopicModel, hookimpl
from objdisco_plugins.deep.descriptor import Vit
from objdisco_plugins.deep.instances import Instances
from objdisco_plugins.deep.spectral import Spectral
from objdisco_plugins.deep.tokencut import TokenCut
from objdisco_plugins.deep.vit_cuts import VitCuts


@hookimpl
def objdisco_detectors() -> list[type[Detector]]:
    return [VitCuts]


@hookimpl
def objdisco_descriptors() -> list[type[Descriptor]]:
    return [Vit]


@hookimpl
def objdisco_models() -> list[type[TopicModel]]:
    return [Spectral]


@hookimpl
def objdisco_localizers() -> list[type[Localizer]]:
    return [Instances, TokenCut]
