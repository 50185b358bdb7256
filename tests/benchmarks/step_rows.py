"""Segmentation and k-means against their peers, on MSRC's validation images and VOC's SIFT vectors."""

import functools
import time
from dataclasses import replace

import cv2
import numpy as np
from measuring import Row, isolated, per_item

from objdisco import FitContext, ImageContext, Segments, load_image
from objdisco_plugins.datasets.msrc import Msrc
from objdisco_plugins.evaluators.best_overlap import best_overlaps
from objdisco_plugins.layout.points import Canny
from objdisco_plugins.layout.sift import Sift
from objdisco_plugins.numerics.clustering import kmeans, nearest
from objdisco_plugins.soup.colour import lab_image
from objdisco_plugins.soup.filter_banks import winn_responses
from objdisco_plugins.soup.soups import NormalizedCutSoup

N_CENTRES = 1000


def our_cuts():
    cv2.setNumThreads(1)
    detector = NormalizedCutSoup()
    detector.detect(ImageContext.open(np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)))
    return lambda pixels: detector.detect(ImageContext.open(pixels))


def felzenszwalb_runs():
    from skimage.segmentation import felzenszwalb

    settings = [(scale, sigma) for sigma in (0.5, 1, 2) for scale in np.geomspace(100, 1500, 11)]
    return lambda pixels: [felzenszwalb(pixels, scale, sigma, 200).astype(np.int16) for scale, sigma in settings]


def spectral_clusterings():
    """What `spectral_clustering` does, with one embedding for all the counts of a scale, which favours it."""
    from sklearn.cluster._spectral import cluster_qr
    from sklearn.feature_extraction.image import img_to_graph
    from sklearn.manifold import spectral_embedding

    def cuts(pixels):
        grey, counts = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) / 255, NormalizedCutSoup().counts
        for share in (1, 0.5, 0.375):  # the paper's heights 400, 200 and 150, with the first as the image's own
            small = cv2.GaussianBlur(cv2.resize(grey, None, None, share, share, cv2.INTER_AREA), (0, 0), 1)
            graph = img_to_graph(small)
            graph.setdiag(0)
            graph.data = np.exp(-3 * graph.data / graph.data.std()) + 1e-6
            vectors = spectral_embedding(graph, n_components=max(counts), drop_first=False, random_state=0)
            for count in counts:
                labels = cluster_qr(vectors[:, :count]).reshape(small.shape).astype(np.int16)
                yield cv2.resize(labels, grey.shape[::-1], interpolation=cv2.INTER_NEAREST)

    return lambda pixels: list(cuts(pixels))


def msrc_sample(data, step):
    dataset = Msrc(root=data / "msrc2", test="val").load()
    samples = dataset.test[::step]
    return [load_image(s.source).pixels for s in samples], [s.truth.class_map(dataset.classes) for s in samples]


def cut_rows(data, work):
    def quality(soups, truths):
        overlaps = np.concatenate([best_overlaps(*pair, 0.01) for pair in zip(soups, truths, strict=True)])
        return f"overlap {overlaps.mean():.3f}, {np.mean([len(soup) for soup in soups]):.0f} segments"

    peers = ("scikit-learn spectral", spectral_clusterings, 100, 12), ("33 Felzenszwalb runs", felzenszwalb_runs, 10, 8)
    for name, peer, target, step in peers:
        images, truths = msrc_sample(data, step)
        (soups, ours), (label_images, theirs) = per_item(our_cuts, images * 3), per_item(peer, images)
        both = soups[: len(images)], list(map(Segments.from_label_images, label_images))
        yield Row.of("33 cuts of an image", name, target, ours, theirs, " / ".join(quality(s, truths) for s in both))


def our_kmeans(vectors, n_steps):
    return kmeans(vectors, N_CENTRES, FitContext(), n_steps)


def faiss_kmeans(vectors, n_steps):
    import faiss

    model = faiss.Kmeans(vectors.shape[1], N_CENTRES, niter=n_steps, seed=0)
    model.train(vectors)
    return model.centroids


def faiss_nearest(vectors, centres):
    import faiss

    return faiss.knn(vectors, centres, 1)[1][:, 0]


def best_of_three(function, arguments):
    seconds = []
    for _ in range(3):
        start = time.process_time()
        result = function(*arguments)
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def timed(function, *arguments):
    (result, seconds), cost = isolated(best_of_three, function, arguments)
    return result, replace(cost, cpu=seconds)


def kmeans_rows(data, work):
    images = [ImageContext.open(path) for path in sorted((data / "voc2007/JPEGImages").iterdir())[:60]]
    responses = np.concatenate([winn_responses(lab_image(image, 160)).reshape(-1, 17) for image in images])[:213_000]
    sift = np.concatenate([Sift().describe(image, Canny().detect(image)) for image in images])[:50_000]
    inputs = {"filter responses": (responses - responses.mean(axis=0)) / responses.std(axis=0), "SIFT": sift}
    for kind, vectors in inputs.items():
        vectors = np.ascontiguousarray(vectors, np.float32)
        inertia = functools.partial(_inertia, vectors)
        their_centres, theirs = timed(faiss_kmeans, vectors, 10)
        for n_steps in range(10, 30):
            centres, ours = timed(our_kmeans, vectors, n_steps)
            if inertia(centres) <= inertia(their_centres):
                break
        quality = f"inertia {inertia(centres):.6g} / {inertia(their_centres):.6g}"
        yield Row.of(f"k-means, {kind}", "faiss", 1, ours, theirs, quality)
        (found, ours), (expected, theirs) = timed(nearest, vectors, centres), timed(faiss_nearest, vectors, centres)
        yield Row.of(f"assignment, {kind}", "faiss", 1, ours, theirs, f"{np.mean(found == expected):.3%} agree")


def _inertia(vectors, centres):
    return ((vectors - centres[nearest(vectors, centres)]) ** 2).sum(axis=1).mean(dtype=float)
