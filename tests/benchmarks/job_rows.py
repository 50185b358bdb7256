"""Whole jobs through the command line, from an empty cache, with tracking, figures and the report."""

import json
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from measuring import Row, isolated, objdisco, per_item, python
from step_rows import felzenszwalb_runs, msrc_sample

from objdisco import preset

HERE = Path(__file__).parent


def cold_job(work, *arguments, n_jobs=1):
    """The job's cost and its metrics."""
    with tempfile.TemporaryDirectory(dir=work) as folder:
        cost = objdisco(*arguments, f"n_jobs={n_jobs}", "out=run", cwd=folder)
        return cost, json.loads((Path(folder) / "run/metrics.json").read_text())


def compile_kernels(work, *arguments):
    cold_job(work, *arguments, "observers=[]", "figures=false")


def layout_rows(data, work):
    images = data / "voc2007/JPEGImages"
    compile_kernels(work, "pipeline=layout", "data.n_images=24")
    layout = preset("layout")
    points, words = layout.detector, layout.quantizer
    sizes = points.size, points.n_points, points.min_radius, points.max_radius, words.n_words, words.max_samples
    ours, theirs = (
        cold_job(work, images, "pipeline=layout")[0],
        python(HERE / "plain_script.py", images, *map(int, sizes)),
    )
    yield Row.of("`layout` job, VOC 2007", "plain script", 3, ours, theirs)


def soup_job(data):
    return "pipeline=soup", "supervised=true", "data=msrc", f"data.root='{data / 'msrc2'}'"


def soup_rows(data, work):
    compile_kernels(work, "pipeline=soup", "supervised=true", "data.n_images=12")
    ours, metrics = cold_job(work, *soup_job(data))
    n_images = sum(len(path.read_text().split()) for path in (data / "msrc2/Splits").glob("*[tT][re]*.txt"))
    theirs = per_item(felzenszwalb_runs, msrc_sample(data, 12)[0])[1]
    quality = f"pixel accuracy {metrics['pixel_accuracy']:.3f} / none"
    ours = replace(ours, cpu=ours.cpu / n_images)
    yield Row.of("`soup` job, MSRC, per image", "33 Felzenszwalb runs", 10, ours, theirs, quality)


def overhead_rows(data, work):
    """What tracking, figures and the report add to ten new images, in wall-clock time on two idle cores."""
    (folder := work / "overhead/images").mkdir(parents=True)
    for path in sorted((data / "voc2007/JPEGImages").iterdir())[:10]:
        shutil.copy(path, folder)

    def job(*arguments):
        shutil.rmtree(folder.parent / "runs/cache", ignore_errors=True)
        return objdisco("images", *arguments, cwd=folder.parent)

    for name, repeats in {"layout": 2, "objects": 1}.items():
        job(f"pipeline={name}")  # creates the store, compiles the kernels and fetches any weights
        whole, bare = (
            min((job(f"pipeline={name}", *extra) for _ in range(repeats)), key=lambda cost: cost.wall)
            for extra in ((), ("observers=[]", "figures=false"))
        )
        added = f"adds {whole.wall - bare.wall:.1f} s" + (", **over 1.5**" if whole.wall - bare.wall > 1.5 else "")
        costs = (whole.wall, bare.wall), (whole.megabytes, bare.megabytes)
        yield Row(f"ten images, `{name}`", "no tracking, figures or report", None, *costs, added)


def per_image_seconds(name, images, n_jobs):
    """Wall-clock seconds to predict new images, which is every per-image stage. The fit has started the workers."""
    pipeline = preset(name, n_jobs=n_jobs).fit(images[:48])
    pipeline.predict(images[:48])
    start = time.perf_counter()
    for _ in pipeline.predict_each(images[48:]):
        pass
    return time.perf_counter() - start


def worker_rows(data, work):
    """In wall-clock time, so they need two idle cores."""
    paths = sorted((data / "voc2007/JPEGImages").iterdir())
    for name, images in {"layout": paths[:548], "soup": paths[:148]}.items():
        (two, ours), (one, theirs) = (isolated(per_image_seconds, name, images, n_jobs) for n_jobs in (2, 1))
        yield Row(f"two workers, `{name}`", "one worker", 1.8, (two, one), (ours.megabytes, theirs.megabytes))
