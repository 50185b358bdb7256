"""Other tools' label formats, in and out, and the report."""

from objdisco import DatasetReader, Exporter, Observer, hookimpl
from objdisco_plugins.datasets.coco import Coco
from objdisco_plugins.datasets.yolo import Yolo
from objdisco_plugins.exporters.coco import CocoExporter
from objdisco_plugins.exporters.crops import CropsExporter
from objdisco_plugins.exporters.tables import CsvExporter
from objdisco_plugins.exporters.voc import VocExporter
from objdisco_plugins.exporters.yolo import YoloExporter
from objdisco_plugins.observers.report.observer import Report


@hookimpl
def objdisco_datasets() -> list[type[DatasetReader]]:
    return [Coco, Yolo]


@hookimpl
def objdisco_exporters() -> list[type[Exporter]]:
    return [CocoExporter, YoloExporter, VocExporter, CsvExporter, CropsExporter]


@hookimpl
def objdisco_observers() -> list[type[Observer]]:
    return [Report]
