"""Registers this folder's components."""

from objdisco import Exporter, hookimpl
from objdisco_plugins.exporters.coco import CocoExporter
from objdisco_plugins.exporters.crops import CropsExporter
from objdisco_plugins.exporters.folders import FoldersExporter
from objdisco_plugins.exporters.label_studio import LabelStudioExporter
from objdisco_plugins.exporters.tables import CsvExporter
from objdisco_plugins.exporters.voc import VocExporter
from objdisco_plugins.exporters.yolo import YoloExporter


@hookimpl
def objdisco_exporters() -> list[type[Exporter]]:
    return [CocoExporter, YoloExporter, VocExporter, LabelStudioExporter, CropsExporter, CsvExporter, FoldersExporter]
