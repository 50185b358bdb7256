"""Points, SIFT, PLSA and latent layouts."""

from objdisco import Descriptor, Detector, Localizer, TopicModel, hookimpl
from objdisco_plugins.descriptors.sift import Sift
from objdisco_plugins.detectors.points import Canny, DenseGrid, DifferenceOfGaussians
from objdisco_plugins.localizers.moments import Moments
from objdisco_plugins.models.plsa import Plsa


@hookimpl
def objdisco_detectors() -> list[type[Detector]]:
    return [Canny, DifferenceOfGaussians, DenseGrid]


@hookimpl
def objdisco_descriptors() -> list[type[Descriptor]]:
    return [Sift]


@hookimpl
def objdisco_models() -> list[type[TopicModel]]:
    return [Plsa]


@hookimpl
def objdisco_localizers() -> list[type[Localizer]]:
    return [Moments]
