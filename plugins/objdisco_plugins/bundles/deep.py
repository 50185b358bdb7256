"""Discovery with ViT features."""

from objdisco import Descriptor, Detector, Evaluator, Localizer, TopicModel, hookimpl
from objdisco_plugins.descriptors.vit import Vit
from objdisco_plugins.detectors.vit_cuts import VitCuts
from objdisco_plugins.evaluators.class_agnostic import ClassAgnostic
from objdisco_plugins.evaluators.coco_metrics import CocoMetrics
from objdisco_plugins.localizers.instances import Instances
from objdisco_plugins.localizers.tokencut import TokenCut
from objdisco_plugins.models.spectral import Spectral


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


@hookimpl
def objdisco_evaluators() -> list[type[Evaluator]]:
    return [ClassAgnostic, CocoMetrics]
