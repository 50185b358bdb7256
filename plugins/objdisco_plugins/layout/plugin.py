"""Registers this folder's components."""

from objdisco import Descriptor, Detector, Evaluator, Localizer, TopicModel, hookimpl
from objdisco_plugins.layout.lla import Lla
from objdisco_plugins.layout.lla_decision import LlaDecision
from objdisco_plugins.layout.lla_image import LlaImage
from objdisco_plugins.layout.moments import Moments
from objdisco_plugins.layout.points import Canny, DenseGrid, DifferenceOfGaussians
from objdisco_plugins.layout.sift import Sift


@hookimpl
def objdisco_detectors() -> list[type[Detector]]:
    return [Canny, DifferenceOfGaussians, DenseGrid]


@hookimpl
def objdisco_descriptors() -> list[type[Descriptor]]:
    return [Sift]


@hookimpl
def objdisco_models() -> list[type[TopicModel]]:
    return [Lla, LlaImage]


@hookimpl
def objdisco_localizers() -> list[type[Localizer]]:
    return [Moments]


@hookimpl
def objdisco_evaluators() -> list[type[Evaluator]]:
    return [LlaDecision]
