"""Whole jobs through the command line, from an empty cache, with tracking, figures and the report."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

from measuring import Row, objdisco, per_item, python
from step_rows import felzenszwalb_runs, msrc_sample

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
    compile_kernels(work)
    ours, theirs = cold_job(work, images)[0], python(HERE / "plain_script.py", images)
    yield Row.of("`layout` job, VOC 2007", "plain script", 3, ours, theirs)


def soup_job(data):
    return "pipeline=soup", "supervised=true", "data=msrc", f"data.root='{data / 'msrc2'}'"


def soup_rows(data, work):
    compile_kernels(work, *soup_job(data), "data.train=val", "data.test=val")
    ours, metrics = cold_job(work, *soup_job(data))
    n_images = sum(len(path.read_text().split()) for path in (data / "msrc2/Splits").glob("*[tT][re]*.txt"))
    theirs = per_item(felzenszwalb_runs, msrc_sample(data, 4)[0])[1]
    quality = f"pixel accuracy {metrics['pixel_accuracy']:.3f} / none"
    ours = replace(ours, cpu=ours.cpu / n_images)
    yield Row.of("`soup` job, MSRC, per image", "33 Felzenszwalb runs", 10, ours, theirs, quality)
