"""Registers this folder's components."""

from objdisco import DatasetReader, hookimpl
from objdisco_plugins.datasets.coco import Coco
from objdisco_plugins.datasets.create_ml import CreateMl
from objdisco_plugins.datasets.cvat import Cvat
from objdisco_plugins.datasets.demo import Demo
from objdisco_plugins.datasets.folder import CaltechFaces, Folder
from objdisco_plugins.datasets.label_studio import LabelStudio
from objdisco_plugins.datasets.labelme import LabelMe
from objdisco_plugins.datasets.msrc import Msrc
from objdisco_plugins.datasets.voc import Voc
from objdisco_plugins.datasets.yolo import Yolo


@hookimpl
def objdisco_datasets() -> list[type[DatasetReader]]:
    return [Demo, Folder, CaltechFaces, Voc, Msrc, Coco, Yolo, LabelMe, LabelStudio, Cvat, CreateMl]
