"""Filter banks. Each maps an (h, w, 3) Lab image to its responses at every second pixel, (h/2, w/2, c)."""

import functools
from collections.abc import Callable
from typing import Literal

import cv2
import numpy as np

from objdisco import Array

BankName = Literal["winn", "mr8"]


def winn_responses(lab: Array) -> Array:
    """Winn, Criminisi and Minka's 17 filters.

    In order: Gaussians of L, a and b at sigma 1, 2, 4; Laplacians of L at 1, 2, 4, 8; x and y derivatives of L
    at 2, 4.
    """
    blurred = [cv2.GaussianBlur(lab, (0, 0), sigma) for sigma in (1, 2, 4)]
    light = [np.ascontiguousarray(image[..., 0]) for image in blurred]
    light.append(cv2.GaussianBlur(light[-1], (0, 0), np.sqrt(8**2 - 4**2)))
    planes = [image[..., channel] for image in blurred for channel in range(3)]
    planes += [cv2.Laplacian(image, -1) for image in light]
    planes += [cv2.Sobel(image, -1, *order, ksize=1, scale=0.5) for image in light[1:3] for order in _AXES]
    return _subsampled(planes)


def mr8_responses(lab: Array) -> Array:
    """Varma and Zisserman's 8 rotation-invariant responses of lightness, with their contrast normalisation.

    In order: the strongest of six orientations for an edge and a bar at three scales; a Gaussian; a Laplacian.
    """
    light = lab[..., 0] - lab[..., 0].mean()
    light /= max(float(light.std()), 1e-3)
    planes = [
        np.max([np.abs(cv2.filter2D(light, -1, weights)) for weights in orientations], axis=0)
        for orientations in _oriented_filters()
    ]
    smooth = cv2.GaussianBlur(light, (0, 0), 10)
    responses = _subsampled([*planes, smooth, cv2.Laplacian(smooth, -1, scale=10**2 * np.e / 4)])
    norms = np.linalg.norm(responses, axis=2, keepdims=True) + 1e-6
    return np.asarray(responses * np.log1p(norms / 0.03) / norms)


_AXES = (1, 0), (0, 1)
BANKS: dict[BankName, Callable[[Array], Array]] = {"winn": winn_responses, "mr8": mr8_responses}


@functools.cache
def _oriented_filters() -> list[list[Array]]:
    """Six sets of six orientations, each filter with zero mean and unit L1 norm."""
    sets = []
    for sigma in (1, 2, 4):
        radius = min(9 * sigma, 24)
        y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1] / sigma
        edges, bars = [], []
        for angle in np.arange(6) * np.pi / 6:
            across, along = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
            envelope = np.exp(-(across**2 + (along / 3) ** 2) / 2)
            edges.append(_balanced(across * envelope))
            bars.append(_balanced((across**2 - 1) * envelope))
        sets += [edges, bars]
    return sets


def _balanced(weights: Array) -> Array:
    centred = weights - weights.mean()
    return np.asarray(centred / np.abs(centred).sum(), dtype=np.float32)


def _subsampled(planes: list[Array]) -> Array:
    return np.stack([plane[::2, ::2] for plane in planes], axis=2)
