"""Our own numerics against the library calls that could replace them. Each must win its row, or go."""

import functools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from measuring import Row, isolated
from step_rows import best_of_three, timed

from objdisco import (
    Dataset,
    Detection,
    FitContext,
    ImageContext,
    Prediction,
    Result,
    Sample,
    TopicSet,
    TrueObject,
    Truth,
)
from objdisco_plugins.evaluators.agreement import normalised_mutual_information
from objdisco_plugins.evaluators.coco_metrics import CocoMetrics
from objdisco_plugins.evaluators.ranking import Ranking
from objdisco_plugins.evaluators.taught import Taught
from objdisco_plugins.layout.points import Canny
from objdisco_plugins.layout.sift import Sift
from objdisco_plugins.models.expectation import expected_counts, image_pass, normalised
from objdisco_plugins.models.spectral_start import strongest_directions
from objdisco_plugins.numerics.principal_axes import principal_axes


def our_sift(images):
    return [Sift().describe(image, discs) for image, discs in images]


def opencv_sift(images):
    import cv2
    from plain_script import keypoint

    cv2.setNumThreads(1)
    sift = cv2.SIFT.create()
    points = (
        [keypoint(*point, r) for point, r in zip((d.points - 0.5).tolist(), d.radii.tolist(), strict=True)]
        for _, d in images
    )
    return [
        sift.compute(image.grey(discs.shape), found)[1] for (image, discs), found in zip(images, points, strict=True)
    ]


def on_photos(describe, paths):
    images = [ImageContext.open(path) for path in paths]
    return best_of_three(describe, ([(image, Canny().detect(image)) for image in images],))


def lanes_step(counts, mixtures, topics):
    return expected_counts(counts, mixtures, topics, FitContext())[0]


def numba_step(counts, mixtures, topics):
    found, word_sums, norms = np.empty_like(mixtures), np.zeros_like(topics), np.empty_like(counts.data)
    for image, (start, stop) in enumerate(zip(counts.indptr, counts.indptr[1:], strict=False)):
        span = slice(start, stop)
        image_pass(
            counts.indices[span], counts.data[span], mixtures[image], topics, found[image], word_sums, norms[span]
        )
    np.log(norms) @ counts.data
    return found


def our_ranking(scores, positive):
    ranking = Ranking.of(scores, positive)
    return ranking.roc_auc, ranking.average_precision


def sklearn_ranking(scores, positive):
    from sklearn.metrics import average_precision_score, roc_auc_score

    return roc_auc_score(positive, scores), average_precision_score(positive, scores)


def our_nmi(table):
    return normalised_mutual_information(table / table.sum())


def sklearn_nmi(table):
    from sklearn.metrics import normalized_mutual_info_score

    return normalized_mutual_info_score(*np.indices(table.shape).reshape(2, -1).repeat(table.ravel(), axis=1))


def our_pca(vectors):
    return principal_axes(vectors, 128)[2]


def sklearn_pca(vectors):
    from sklearn.decomposition import PCA

    return PCA(128).fit(vectors).explained_variance_


def our_svd(matrix):
    return np.linalg.norm(matrix @ strongest_directions(matrix, 40, np.random.default_rng(0)))


def sklearn_svd(matrix):
    from sklearn.utils.extmath import randomized_svd

    return np.linalg.norm(matrix @ randomized_svd(matrix, 40, n_iter=2, random_state=0)[2].T)


def box_map50(evaluator, key, results):
    dataset = Dataset((), tuple(Sample("", None, result.truth) for result in results))
    evaluator.start(dataset, SimpleNamespace(supervised=True, topic_set=TopicSet(("a",), (True,))))
    for result in results:
        evaluator.update(result)
    return evaluator.finish()[key]


def crowded_image(rng):
    corners = rng.uniform(0, 950, (80, 2))
    true, found = (np.hstack([xy, xy + 50]).tolist() for xy in (corners, corners + rng.normal(0, 8, (80, 2))))
    scores = np.sort(rng.random(80))[::-1]
    detections = tuple(Detection(0, score, tuple(box), 2500, {}) for score, box in zip(scores, found, strict=True))
    truth = Truth(objects=tuple(TrueObject("a", tuple(box)) for box in true))
    return Result("", Prediction(1000, 1000, 1, 0, detections, b""), truth, None)


def numerics_rows(data, work):
    from scipy.sparse import csr_array

    paths = sorted((data / "voc2007/JPEGImages").iterdir())[:20]
    costs = []
    for describe in our_sift, opencv_sift:
        (vectors, seconds), cost = isolated(on_photos, describe, paths)
        vectors = np.concatenate(vectors).astype(float)
        costs.append((vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1), replace(cost, cpu=seconds)))
    cosine = np.median((costs[0][0] * costs[1][0]).sum(axis=1))
    yield Row.of("SIFT, 20 images", "OpenCV", 1, costs[0][1], costs[1][1], f"median cosine {cosine:.2f}")

    rng = np.random.default_rng(0)
    mixtures, topics = normalised(rng.random((1277, 40)) ** 8, axis=1), normalised(rng.random((1000, 40)) ** 8, axis=0)
    counts = rng.poisson(1000 * mixtures @ topics.T).astype(np.float32)
    positive = rng.random(10_000) < 0.3
    vectors = (rng.normal(size=(10_000, 860)) / np.arange(1, 861) ** 0.5).astype(np.float32)
    races = [
        ("EM step in vector lanes", "plain numba", lanes_step, numba_step, (csr_array(counts), mixtures, topics)),
        (
            "ROC AUC and AP, 10,000 images",
            "scikit-learn",
            our_ranking,
            sklearn_ranking,
            (rng.normal(positive), positive),
        ),
        ("NMI, 10,000 images", "scikit-learn", our_nmi, sklearn_nmi, (rng.poisson(rng.uniform(0, 50, (20, 20))),)),
        ("PCA, 10,000 x 860", "scikit-learn", our_pca, sklearn_pca, (vectors,)),
        ("randomised SVD, 1277 x 1000", "scikit-learn", our_svd, sklearn_svd, (np.sqrt(counts),)),
        (
            "mAP50, 20 images of 80 boxes",
            "pycocotools, at its 10 IoUs and 4 sizes",
            functools.partial(box_map50, Taught(), "taught/map50"),
            functools.partial(box_map50, CocoMetrics(), "coco/bbox_ap50"),
            ([crowded_image(rng) for _ in range(20)],),
        ),
    ]
    for step, peer, our_function, their_function, arguments in races:
        (found, ours), (expected, theirs) = timed(our_function, *arguments), timed(their_function, *arguments)
        difference = np.abs(np.subtract(found, expected)).max() / np.abs(expected).max()
        yield Row.of(step, peer, 1, ours, theirs, f"differ by {difference:.0e}")
