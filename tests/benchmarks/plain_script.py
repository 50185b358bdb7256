"""The layout job as a short script would do it: its arguments are a folder, then the sizes below."""

import sys
from pathlib import Path

import cv2
import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF

cv2.setNumThreads(1)
rng, sift = np.random.default_rng(0), cv2.SIFT.create()


def keypoint(x, y, radius):
    size = radius / 3
    level = max(np.log2(size / 3.2), 0.2)  # without its octave, OpenCV's descriptor is wrong, and slower
    octave = int(level - 1 / 6)
    return cv2.KeyPoint(x, y, size, 0, 0, octave | round((level - octave) * 3) << 8)


def describe(path):
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    scale = SHORT_SIDE / min(grey.shape)
    grey = cv2.resize(grey, None, None, scale, scale, cv2.INTER_AREA)
    edges = rng.permutation(np.argwhere(cv2.Canny(grey, 50, 125)))[:N_POINTS].tolist()
    radii = rng.uniform(MIN_RADIUS, MAX_RADIUS, len(edges))
    points = [keypoint(x, y, radius) for (y, x), radius in zip(edges, radii, strict=True)]
    return sift.compute(grey, points)[1].astype(np.uint8) if points else np.zeros((1, 128), np.uint8)


if __name__ == "__main__":
    SHORT_SIDE, N_POINTS, MIN_RADIUS, MAX_RADIUS, N_WORDS, N_SAMPLES = map(int, sys.argv[2:])
    images = [describe(path) for path in sorted(Path(sys.argv[1]).glob("*.jpg"))]
    vectors = np.concatenate(images)
    sample = vectors[rng.permutation(len(vectors))[:N_SAMPLES]].astype(np.float32)
    codebook = KMeans(N_WORDS, max_iter=10, random_state=0).fit(sample)
    counts = [np.bincount(codebook.predict(image.astype(np.float32)), minlength=N_WORDS) for image in images]
    topics = NMF(2, solver="mu", beta_loss="kullback-leibler", max_iter=100).fit_transform(np.array(counts, np.float32))
    print(np.bincount(topics.argmax(axis=1)))
