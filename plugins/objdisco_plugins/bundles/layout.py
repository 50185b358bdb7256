"""Points, SIFT, PLSA and latent layouts."""

from objdisco import Descriptor, Detector, Evaluator, Localizer, TopicModel, hookimpl
from objdisco_plugins.descriptors.sift import Sift
from objdisco_plugins.detectors.points import Canny, DenseGrid, DifferenceOfGaussians
from objdisco_plugins.evaluators.lla_decision import LlaDecision
from objdisco_plugins.localizers.moments import Moments
from objdisco_plugins.models.lla import Lla
from objdisco_plugins.models.lla_image import LlaImage
from objdisco_plugins.models.plsa import Plsa


@hookimpl
def objdisco_detectors() -> list[type[Detector]]:
    return [Canny, DifferenceOfGaussians, DenseGrid]


@hookimpl
def objdisco_descriptors() -> list[type[Descriptor]]:
    return [Sift]


@hookimpl
def objdisco_models() -> list[type[TopicModel]]:
    return [Plsa, Lla, LlaImage]


@hookimpl
def objdisco_localizers() -> list[type[Localizer]]:
    return [Moments]


@hookimpl
def objdisco_evaluators() -> list[type[Evaluator]]:
    return [LlaDecision]
