"""What every pipeline uses: data sets, k-means, image-level evaluators, and observers."""

from objdisco import DatasetReader, Evaluator, Observer, Quantizer, hookimpl
from objdisco_plugins.datasets.demo import Demo
from objdisco_plugins.datasets.folder import CaltechFaces, Folder
from objdisco_plugins.datasets.msrc import Msrc
from objdisco_plugins.datasets.voc import Voc
from objdisco_plugins.evaluators.agreement import Agreement
from objdisco_plugins.evaluators.corloc import CorLoc
from objdisco_plugins.evaluators.perplexity import Perplexity
from objdisco_plugins.evaluators.ranking import PrecisionRecall, Roc
from objdisco_plugins.observers.progress import ProgressBars
from objdisco_plugins.observers.summary import Summary
from objdisco_plugins.observers.tracking import Tracking
from objdisco_plugins.quantizers.kmeans import KMeans


@hookimpl
def objdisco_datasets() -> list[type[DatasetReader]]:
    return [Demo, Folder, CaltechFaces, Voc, Msrc]


@hookimpl
def objdisco_quantizers() -> list[type[Quantizer]]:
    return [KMeans]


@hookimpl
def objdisco_evaluators() -> list[type[Evaluator]]:
    return [Roc, PrecisionRecall, CorLoc, Agreement, Perplexity]


@hookimpl
def objdisco_observers() -> list[type[Observer]]:
    return [ProgressBars, Tracking, Summary]
