"""Writes predictions as they come: a label map per image, and the COCO file."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping

from objdisco.data.prediction import Result
from objdisco.data.topics import TopicSet
from objdisco.storage.prediction_reader import FIRST_LINE
from objdisco.storage.run_folder import STAGED_PREDICTIONS, RunFolder


def write_predictions(results: Iterable[Result], topic_set: TopicSet, folder: RunFolder) -> Iterator[Result]:
    """Pass on each result once it is written. The COCO file is staged: the runner puts it in place."""
    categories = [
        {"id": topic + 1, "name": name, "isthing": int(topic_set.is_thing[topic])}
        for topic, name in enumerate(topic_set.names)
    ]
    with (
        (folder.path / STAGED_PREDICTIONS).open("w", encoding="ascii") as file,
        tempfile.TemporaryFile("w+", encoding="ascii", dir=folder.path) as annotations,
    ):
        file.write(f'{FIRST_LINE}"categories": {json.dumps(categories)},\n"images": [')
        n_objects = 0
        for image_id, result in enumerate(results, start=1):
            prediction = result.prediction
            path = folder.label_map(result.file_name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(prediction.label_png)
            image = {
                "id": image_id,
                "file_name": result.file_name,
                "width": prediction.width,
                "height": prediction.height,
                "score": prediction.score,
                "topic": prediction.topic + 1,
                "checked": prediction.checked,
            }
            file.write(_element(image, image_id))
            for detection in prediction.detections:
                n_objects += 1
                x0, y0, x1, y1 = detection.box
                annotation = {
                    "id": n_objects,
                    "image_id": image_id,
                    "category_id": detection.topic + 1,
                    "score": detection.score,
                    "source": detection.source,
                    "area": detection.area,
                    "iscrowd": 0,
                    "bbox": [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)],
                    "segmentation": detection.rle,
                }
                annotations.write(_element(annotation, n_objects))
            yield result
        file.write('\n],\n"annotations": [')
        annotations.seek(0)
        shutil.copyfileobj(annotations, file)
        file.write("\n]}\n")


def _element(record: Mapping[str, object], number: int) -> str:
    return ("\n" if number == 1 else ",\n") + json.dumps(record, allow_nan=False)
