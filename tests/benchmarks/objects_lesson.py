"""How long one more label takes: python tests/benchmarks/objects_lesson.py DATA WORK

The collection is 1,000 images: those of a field collection's `val`, over and over. So the passes are few and cached,
and the learner's work is that of 1,000 different images.
"""

import sys
import time
from pathlib import Path

import objdisco
from objdisco_plugins.datasets.coco import Coco
from objdisco_plugins.objects.teaching import Classroom


def main(data, work):
    for name in "aquarium", "chess":
        images = Coco(root=data / "field" / name).load().test
        pipeline = objdisco.preset("objects", n_jobs=1, cache_dir=work / "cache").fit(images)
        classroom = Classroom(
            pipeline, [objdisco.Sample(str(index), images[index % len(images)].source) for index in range(1000)]
        )
        topics = pipeline.topic_set
        kinds = [name if is_thing else None for name, is_thing in zip(topics.names, topics.is_thing, strict=True)]
        classroom.learn({"0": images[0].truth}, kinds)
        for n_labelled in 1, 10, 40:
            started = time.perf_counter()
            classroom.learn({str(index): images[index].truth for index in range(n_labelled)}, kinds)
            print(f"{name}, {n_labelled} labelled images: {time.perf_counter() - started:.2f} s", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
