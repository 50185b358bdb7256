"""Registers this folder's components."""

from objdisco import Descriptor, Detector, Localizer, Quantizer, hookimpl
from objdisco_plugins.soup.lexicon import Lexicon
from objdisco_plugins.soup.responses import ResponseLocalizer
from objdisco_plugins.soup.soups import FelzenszwalbSoup, GridSoup, NormalizedCutSoup
from objdisco_plugins.soup.textons import Textons, TextonsPlus


@hookimpl
def objdisco_detectors() -> list[type[Detector]]:
    return [NormalizedCutSoup, FelzenszwalbSoup, GridSoup]


@hookimpl
def objdisco_descriptors() -> list[type[Descriptor]]:
    return [Textons, TextonsPlus]


@hookimpl
def objdisco_quantizers() -> list[type[Quantizer]]:
    return [Lexicon]


@hookimpl
def objdisco_localizers() -> list[type[Localizer]]:
    return [ResponseLocalizer]
