"""Loads exports with other tools' own importers, and compares what they read with the export's `objects.csv`.

    objdisco export RUN out=OUT/boxes exporters=[coco,csv,label_studio,voc,yolo]
    objdisco export RUN out=OUT/polygons exporter.{yolo,coco,label_studio}.masks=polygons
    objdisco export RUN out=OUT/flat exporters=[yolo] exporter.yolo.flat=true
    python tests/benchmarks/export_importers.py OUT datumaro|label_studio|fiftyone

The tools are too heavy for the test suite, and bring their own OpenCV. Install `datumaro`, `label-studio-sdk` or
`fiftyone` in an environment of its own. None needs a server or the network here.
"""

import contextlib
import csv
import io
import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

os.environ.update(DO_NOT_TRACK="1", FIFTYONE_DO_NOT_TRACK="true", FIFTYONE_DISABLE_SERVICES="1")


def datumaro(out):
    """The library behind CVAT's importers."""
    import datumaro as dm

    for folder, name in [
        *(("boxes/coco", "coco_instances"), ("polygons/coco", "coco_instances")),
        *(("boxes/yolo", "yolo"), ("flat/yolo", "yolo"), ("boxes/voc", "voc")),
    ]:

        def read(folder=folder, name=name):
            dataset = dm.Dataset.import_from(str(out / folder), name)
            labels = dataset.categories()[dm.AnnotationType.label]
            for item in dataset:
                assert item.media.data.shape[:2] == tuple(item.media.size), item.id
                yield from ((item.media.path, labels[found.label].name, found.get_bbox()) for found in item.annotations)

        yield folder, read


def label_studio(out):
    from label_studio_sdk.converter.imports.coco import convert_coco_to_ls
    from label_studio_sdk.converter.imports.yolo import convert_yolo_to_ls
    from label_studio_sdk.label_interface import LabelInterface

    def objects(folder, path, config=None):
        interface = config and LabelInterface(config.read_text("utf-8"))
        for task in json.loads(path.read_text()):
            for item in task.get("predictions", []) + task.get("annotations", []):
                if interface:
                    interface.validate()
                    assert interface.validate_task({"data": task["data"]})  # with labels, it has a bug
                    assert all(interface.validate_region(region) for region in item["result"])
                    assert "predictions" not in task or interface.validate_prediction(item)
                image = (
                    out / folder / "images" / unquote(task["data"]["image"].partition("=")[2]).removeprefix("images/")
                )
                for region in item["result"]:
                    value, scale = region["value"], (region["original_width"] / 100, region["original_height"] / 100)
                    box = [value.get(key, 0) * scale[i % 2] for i, key in enumerate(("x", "y", "width", "height"))]
                    if region["type"] == "rectanglelabels" or folder == "polygons/label_studio":
                        yield image, value[region["type"]][0], box

    def converted(folder, convert, source):
        with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
            convert(str(source), f"{scratch}/tasks.json")
            return list(objects(folder, Path(scratch, "tasks.json")))

    for folder in ("boxes/label_studio", "polygons/label_studio"):
        yield folder, lambda f=folder: objects(f, out / f / "tasks.json", out / f / "label_config.xml")
    yield "flat/yolo", lambda: converted("flat/yolo", convert_yolo_to_ls, out / "flat/yolo")
    yield (
        "polygons/coco",
        lambda: converted("polygons/coco", convert_coco_to_ls, out / "polygons/coco/annotations.json"),
    )


def fiftyone(out):
    from fiftyone.utils.coco import COCODetectionDatasetImporter
    from fiftyone.utils.voc import VOCDetectionDatasetImporter
    from fiftyone.utils.yolo import YOLOv5DatasetImporter
    from PIL import Image

    def objects(*importers):
        for importer in importers:
            with importer:
                for path, _, labels in importer:
                    size = Image.open(path).size
                    labels = labels.get("detections") if isinstance(labels, dict) else labels
                    for found in labels.detections if labels else ():
                        yield path, found.label, [side * size[i % 2] for i, side in enumerate(found.bounding_box)]

    for folder in ("boxes/coco", "polygons/coco"):
        importer = COCODetectionDatasetImporter(str(out / folder), data_path="images", labels_path="annotations.json")
        yield folder, lambda importer=importer: objects(importer)
    for folder in ("boxes/yolo", "polygons/yolo", "flat/yolo"):
        splits = [YOLOv5DatasetImporter(str(out / folder), yaml_path="data.yaml", split=s) for s in ("train", "val")]
        yield folder, lambda splits=splits: objects(*splits)
    voc = VOCDetectionDatasetImporter(str(out / "boxes/voc"), data_path="JPEGImages", labels_path="Annotations")
    yield "boxes/voc", lambda: objects(voc)


def compare(out, folder, found):
    with (out / "boxes/csv/objects.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    sources = json.loads((out / folder / "export.json").read_text())["images"]
    read = [(sources[Path(path).relative_to(out / folder).as_posix()], name, box) for path, name, box in found]
    written = [(row["filename"].removeprefix("'"), row["class"].removeprefix("'"), row) for row in rows]
    missing = Counter(item[:2] for item in written) - Counter(item[:2] for item in read)

    def error(image, name, row):
        corners = [float(row[key]) for key in ("xmin", "ymin", "xmax", "ymax")]
        boxes = [(x, y, x + w, y + h) for *key, (x, y, w, h) in read if key == [image, name]]
        return min((max(abs(a - b) for a, b in zip(box, corners, strict=True)) for box in boxes), default=0)

    worst = "" if folder.startswith("polygons") else f", boxes within {max(error(*item) for item in written):.2f} px"
    print(f"{folder}: {len(read)} shapes for {len(written)} objects, {missing.total()} missing{worst}")


if __name__ == "__main__":
    root = Path(sys.argv[1]).absolute()
    for export, load in {"datumaro": datumaro, "label_studio": label_studio, "fiftyone": fiftyone}[sys.argv[2]](root):
        try:
            compare(root, export, load())
        except Exception as failure:
            print(f"{export}: FAILED with {failure!r} {failure.__cause__ or ''}")
