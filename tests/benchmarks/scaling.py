"""How CPU time and peak memory grow with the collection. Each measurement is a process of its own, on one core.

python tests/benchmarks/scaling.py images WORK --pipeline layout --sizes 150 1500
python tests/benchmarks/scaling.py words WORK --models plsa lda --millions 100
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from measuring import objdisco, python

from objdisco import Corpus, Document, FitContext, mark
from objdisco.engine.cache import Cache
from objdisco.engine.parallel import single_threaded
from objdisco.registry import Registry
from objdisco_plugins.datasets.demo import write_scenes

WORDS_PER_IMAGE, VOCABULARY, TRUE_TOPICS = 1000, 1000, 20


def scenes(work, n_images):
    folder = work / f"scenes_{n_images}"
    if not (folder / "boxes.csv").is_file():
        write_scenes(folder, n_images, ("astronaut",))
    return folder


def run_pipeline(options, n_images, quiet=False):
    """A whole run from a cold cache: fit, predict, evaluate, figures and report."""
    images = scenes(options.work, n_images)
    with tempfile.TemporaryDirectory(dir=options.work) as runs:
        settings = (f"pipeline={options.pipeline}", "n_jobs=1", "observers=[report]", f"runs_dir={runs}")
        cost = objdisco(images, *settings, f"out={runs}/out", *options.overrides, cwd=None)
        if not quiet:
            cache = sum(entry.size for entry in Cache(Path(runs, "cache")).entries())
            print(
                f"{options.pipeline} {n_images} images: {cost.cpu:.1f} CPU s, peak {cost.megabytes / 1000:.3f} GB, "
                f"cache {cache / n_images / 1e3:.0f} kB each, "
                f"report {Path(runs, 'out/report.html').stat().st_size / 1e6:.1f} MB",
                flush=True,
            )


def grow_images(options):
    run_pipeline(options, 24, quiet=True)  # compiles the kernels
    for n_images in options.sizes:
        run_pipeline(options, n_images)


def documents(n_images):
    """Each mixes a few of the true topics, and the first topic's words gather around one point."""
    rng = np.random.default_rng(0)
    tables = np.stack([rng.choice(VOCABULARY, 2**14, p=p) for p in rng.dirichlet([0.1] * VOCABULARY, TRUE_TOPICS)])
    for _ in range(n_images):
        topics = np.repeat(np.arange(TRUE_TOPICS), rng.multinomial(WORDS_PER_IMAGE, rng.dirichlet([0.2] * TRUE_TOPICS)))
        positions = rng.random((WORDS_PER_IMAGE, 2))
        positions[topics == 0] = 0.4 * positions[topics == 0] + 0.6 * rng.random(2)
        yield Document.from_words(tables[topics, rng.integers(2**14, size=WORDS_PER_IMAGE)], positions)


def fit_model(options):
    corpus = Corpus.from_documents(documents(int(options.millions * 1e6) // WORDS_PER_IMAGE), VOCABULARY)
    (name,) = options.models
    model = Registry().get("model", name)()
    with single_threaded():
        model.fit(corpus, FitContext())
        model.object_topics(corpus)


def grow_words(options):
    for name in options.models:
        cost = python(__file__, "fit", options.work, "--models", name, "--millions", options.millions)
        print(
            f"{name} {options.millions:g} million words: {cost.cpu:.1f} CPU s, peak {cost.megabytes / 1000:.2f} GB",
            flush=True,
        )


if __name__ == "__main__":
    tasks = {"images": grow_images, "words": grow_words, "fit": fit_model}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("work", type=Path, help="a scratch folder, which keeps the generated images")
    parser.add_argument("--pipeline", default="layout")
    parser.add_argument("--sizes", type=int, nargs="+", default=[150, 1500])
    parser.add_argument("--overrides", nargs="*", default=[])
    parser.add_argument("--models", nargs="+", default=["plsa", "lla", "lla_image", "lda", "ctm"])
    parser.add_argument("--millions", type=float, default=100)
    options = parser.parse_args()
    mark(options.work, "benchmark")
    tasks[options.task](options)
