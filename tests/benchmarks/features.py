"""The CPU seconds of each feature, through the command and from Python, as the tables of docs/speed.md.

OBJDISCO_DATA names the folder of data sets.
"""

import argparse
import os
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # for videos

import psutil
from feature_collections import N_NEW, N_TAUGHT, with_masks, write_clip, write_collection
from measuring import ENVIRONMENT, isolated, objdisco, processor
from review_serving import served

from objdisco import Pipeline, RunFolder, preset
from objdisco.registry import Registry
from objdisco_plugins.datasets.coco import Coco
from objdisco_plugins.datasets.folder import Folder
from objdisco_plugins.objects.teaching import Classroom


class Column(dict):
    """The figures of one input, by the title of their row."""

    @contextmanager
    def timing(self, title, clock=time.process_time):
        start = clock()
        yield
        self[title] = f"{clock() - start:.2f}"

    def command(self, title, work, *arguments):
        cost = objdisco(*arguments, cwd=work)
        self[title] = f"{cost.cpu:.2f} ({cost.megabytes:.0f} MB)"


def through_the_command(pipeline, work):
    column, job = Column(), ("images", f"pipeline={pipeline}", "n_jobs=1")
    column.command("`objdisco FOLDER`, cold", work, *job, "out=first")
    column.command("again, from the cache", work, *job)
    column.command("again, with no observer or figure", work, *job, "observers=[]", "figures=false")
    column.command(f"`objdisco predict`, {N_NEW} new images", work, "predict", "first/model", "new", "n_jobs=1")
    if pipeline in ("layout", "soup"):  # other pipelines have no words for these models
        column.command("sweep of two more models", work, "-m", *job, "model=plsa,ctm")
    if pipeline == "objects":
        labels = "data=coco", "data.annotations=taught.json", "supervised=true"
        column.command(f"teaching with the labels of {N_TAUGHT} images", work, *job, *labels)
        column.command("`objdisco evaluate`", work, "evaluate", "first", "data=folder", "data.root=images")
        for name in Registry().names("exporter"):
            column.command(f"`objdisco export`, {name}", work, "export", "first", f"exporters=[{name}]", "min_score=0")
        column.command("`objdisco --help`", work, "--help")
    return column


def through_the_app(work):
    """The server's CPU time. `review_speed.py` has the time that a user waits in a browser, on a much larger run."""
    column = Column()
    with served(work / "first") as api:
        server = psutil.Process(api.pid)

        def clock():
            return sum(server.cpu_times()[:2])

        kind = api.settled()["kinds"][0]["id"]
        column["`objdisco review`, until it can learn"] = f"{clock():.2f}"
        with column.timing("app: open an image and click on an object", clock):
            image = api.get("images/0")
            api.post("actions", type="draw", image=0, point=[image["width"] / 2, image["height"] / 2], to=kind)
        with column.timing("app: learn from it, and look again", clock):
            api.settled()
    return column


def from_python(name, work):
    column, settings = Column(), {"n_jobs": 1, "cache_dir": work / "empty"}
    dataset = Folder(root=work / "images").load()
    with column.timing("`fit`, cold"):
        fitted = preset(name, **settings).fit(dataset)
    with column.timing("`save` and `load`"):
        fitted.save(work / "saved")
        pipeline = Pipeline.load(work / "saved", **settings)
    with column.timing(f"`predict`, {N_NEW} new images"):
        pipeline.predict(work / "new")
    dataset = replace(dataset, test=tuple(map(with_masks, dataset.test)))
    results, registry = pipeline.predict(dataset.test), Registry()
    with column.timing("every evaluator that applies"):
        for evaluator in (registry.get("evaluator", name)() for name in registry.names("evaluator")):
            if evaluator.start(dataset, pipeline) is None:
                for result in results:
                    evaluator.update(result)
                evaluator.finish()
    if name == "objects":
        labelled = Coco(root=work / "images", annotations=work / "taught.json").load()
        with column.timing(f"`fit` with the labels of {N_TAUGHT} images"):
            preset(name, supervised=True, **settings).fit(labelled)
        said = {sample.file_name: sample.truth for sample in labelled.train if sample.truth.objects}
        run = RunFolder.open(work / "first")
        with column.timing("`Classroom.open`"):
            classroom = Classroom.open(run)
        with column.timing("`Classroom.learn`, with those labels"):
            classroom.learn(said, run.topic_set().names)
    return dict(column)


def clip_from_python(clip):
    column = Column()
    with column.timing("`fit` and `predict`, cold"):
        preset("objects", n_jobs=1).fit(clip).predict(clip)
    return dict(column)


def photo_column(pipeline, collection, data, work):
    count, size = collection.split()
    write_collection(data, work, size, int(count))
    yield through_the_command(pipeline, work)
    yield isolated(from_python, pipeline, work)[0]
    if pipeline == "objects":
        yield through_the_app(work)


def video_column(_, clip, data, work):
    seconds, *_, size = clip.split()
    column, path = Column(), write_clip(data, work / "clip.mp4", size, int(seconds))
    column.command("`objdisco CLIP`, cold", work, path, "n_jobs=1", "out=first")
    column.command("`objdisco export`, yolo", work, "export", "first", "exporters=[yolo]", "min_score=0")
    yield column
    yield isolated(clip_from_python, path)[0]


def measure(table, name):
    """A column, and whether it is complete: a feature that fails must not cost the other figures."""
    column, parts = {}, video_column if table == "video" else photo_column
    with tempfile.TemporaryDirectory() as work:
        try:
            for part in parts(table, name, Path(os.environ["OBJDISCO_DATA"]).absolute(), Path(work)):
                print(table, name, part, file=sys.stderr, flush=True)
                column |= part
        except Exception:
            traceback.print_exc()
            return column, False
    return column, True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pipelines", nargs="*", default=["objects", "deep"])
    parser.add_argument("--collections", nargs="*", default=["20 small", "4 small", "2 phone"])
    parser.add_argument("--clips", nargs="*", default=["3 s of 360p", "8 s of 1080p"])
    parser.add_argument("--jobs", type=int, default=2, help="how many columns are measured at once")
    options = parser.parse_args()
    os.environ.update(ENVIRONMENT)  # for the app
    tables = dict.fromkeys(options.pipelines, options.collections) | {"video": options.clips}
    with ThreadPoolExecutor(options.jobs) as pool:
        jobs = {table: [pool.submit(measure, table, name) for name in names] for table, names in tables.items()}
    print(processor())
    for table, names in tables.items():
        if columns := [job.result()[0] for job in jobs[table]]:
            corner = "Video" if table == "video" else f"`{table}`"
            print(f"\n| {corner} | {' | '.join(names)} |", "|---" * (len(names) + 1) + "|", sep="\n")
            for title in dict.fromkeys(title for column in columns for title in column):
                print(f"| {title} | {' | '.join(column.get(title, '') for column in columns)} |")
    return 0 if all(job.result()[1] for column_jobs in jobs.values() for job in column_jobs) else "A feature failed."


if __name__ == "__main__":
    import features  # a new process can unpickle its functions only under this name

    sys.exit(features.main())
