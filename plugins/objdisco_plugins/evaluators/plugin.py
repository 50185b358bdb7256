"""Registers this folder's components."""

from objdisco import Evaluator, hookimpl
from objdisco_plugins.evaluators.agreement import Agreement
from objdisco_plugins.evaluators.best_overlap import BestOverlap
from objdisco_plugins.evaluators.class_agnostic import ClassAgnostic
from objdisco_plugins.evaluators.coco_metrics import CocoMetrics
from objdisco_plugins.evaluators.corloc import CorLoc
from objdisco_plugins.evaluators.named import Named
from objdisco_plugins.evaluators.perplexity import Perplexity
from objdisco_plugins.evaluators.ranking import PrecisionRecall, Roc
from objdisco_plugins.evaluators.segmentation import SegmentationScores
from objdisco_plugins.evaluators.taught import Taught
from objdisco_plugins.evaluators.voc_ap import VocAveragePrecision


@hookimpl
def objdisco_evaluators() -> list[type[Evaluator]]:
    return [
        Roc,
        PrecisionRecall,
        Named,
        Taught,
        CorLoc,
        Agreement,
        Perplexity,
        ClassAgnostic,
        CocoMetrics,
        VocAveragePrecision,
        SegmentationScores,
        BestOverlap,
    ]
