"""Writes predictions as they come: a label map per image, and the COCO file."""

from collections.abc import Iterable, Iterator

from objdisco.data.coco_records import coco_file
from objdisco.data.dataset import VideoFrame
from objdisco.data.prediction import Result
from objdisco.data.topics import TopicSet
from objdisco.storage.prediction_reader import DESCRIPTION
from objdisco.storage.run_folder import DIGESTS, STAGED_PREDICTIONS, RunFolder


def write_predictions(results: Iterable[Result], topic_set: TopicSet, folder: RunFolder) -> Iterator[Result]:
    """Pass on each result once it is written. The COCO file is staged: the runner puts it in place."""
    categories = [
        {"id": topic + 1, "name": name, "isthing": int(topic_set.is_thing[topic])}
        for topic, name in enumerate(topic_set.names)
    ]
    digests = {}
    with coco_file(folder.path / STAGED_PREDICTIONS, DESCRIPTION, categories) as coco:
        for image_id, result in enumerate(results, start=1):
            prediction, ref = result.prediction, result.analysis.image.ref
            path = folder.label_map(result.file_name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(prediction.label_png)
            digests[result.file_name] = {"file": ref.file_digest, "pixels": ref.digest}
            image = {
                "id": image_id,
                "file_name": result.file_name,
                "width": prediction.width,
                "height": prediction.height,
                "score": prediction.score,
                "topic": prediction.topic + 1,
                "checked": prediction.checked,
            }
            if isinstance(ref.source, VideoFrame):
                image["seconds"] = ref.source.seconds
            if prediction.doubt is not None:
                image["doubt"] = prediction.doubt
            coco.add_image(image)
            for detection in prediction.detections:
                coco.add_object(detection, image_id, detection.topic + 1)
            yield result
    folder.write_json(DIGESTS, digests)
