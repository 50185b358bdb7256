"""Segment soups, textons, LDA and CTM."""

from objdisco import Descriptor, Detector, Evaluator, Labeller, Localizer, Quantizer, TopicModel, hookimpl
from objdisco_plugins.descriptors.textons import Textons, TextonsPlus
from objdisco_plugins.detectors.soups import FelzenszwalbSoup, GridSoup, NormalizedCutSoup
from objdisco_plugins.evaluators.best_overlap import BestOverlap
from objdisco_plugins.evaluators.segmentation import SegmentationScores
from objdisco_plugins.evaluators.voc_ap import VocAveragePrecision
from objdisco_plugins.labellers.overlap import OverlapLabeller
from objdisco_plugins.localizers.responses import ResponseLocalizer
from objdisco_plugins.models.ctm import Ctm
from objdisco_plugins.models.lda import Lda
from objdisco_plugins.quantizers.lexicon import Lexicon


@hookimpl
def objdisco_detectors() -> list[type[Detector]]:
    return [NormalizedCutSoup, FelzenszwalbSoup, GridSoup]


@hookimpl
def objdisco_descriptors() -> list[type[Descriptor]]:
    return [Textons, TextonsPlus]


@hookimpl
def objdisco_labellers() -> list[type[Labeller]]:
    return [OverlapLabeller]


@hookimpl
def objdisco_quantizers() -> list[type[Quantizer]]:
    return [Lexicon]


@hookimpl
def objdisco_models() -> list[type[TopicModel]]:
    return [Lda, Ctm]


@hookimpl
def objdisco_localizers() -> list[type[Localizer]]:
    return [ResponseLocalizer]


@hookimpl
def objdisco_evaluators() -> list[type[Evaluator]]:
    return [VocAveragePrecision, SegmentationScores, BestOverlap]
