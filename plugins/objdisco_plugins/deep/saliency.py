"""Learning which patches are figure and which are ground, from a rough cut of each image."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from objdisco import Analysis, Array, ImageContext, ImageStream
from objdisco_plugins.deep.features import PatchFeatures, unit_rows
from objdisco_plugins.deep.patch_parts import heaviest_part

_RIDGE = 1e-3
_MIDPOINT, _SHARPNESS = 0.45, 10


class Lesson(NamedTuple):
    """One image's n patches: the inputs (n, a) of the `teacher` and (n, b) of the `student`, and their `grid`.

    `guess` gives the (n,) figure as this image alone suggests it. `allowed` is how far each patch may be figure.
    """

    teacher: Array
    student: Array
    grid: tuple[int, int]
    guess: Callable[[], Array]
    allowed: Array | float


def saliency_inputs(features: PatchFeatures, keys: Array) -> Array:
    """(n, 1 + 2d): what saliency is a linear function of, given some backbone's (h, w, d) keys."""
    tokens = features.directions
    return np.hstack([np.ones((len(tokens), 1), np.float32), unit_rows(keys).reshape(len(tokens), -1), tokens])


def saliency_of(inputs: Array, weights: Array) -> Array:
    """(n,) from 0 to 1."""
    return np.asarray(0.5 + 0.5 * np.tanh(_SHARPNESS / 2 * (inputs @ weights - _MIDPOINT)))


def fit_saliency(images: ImageStream, lesson_of: Callable[[ImageContext], Lesson], n_rounds: int) -> Array:
    """The student's weights, by `n_rounds` of ridge regression. All rounds but the last fit the teacher.

    The first round's target is the guess. Later ones take the mean of the guess and the teacher's main object:
    left to its own objects alone, the teacher drifts, and in the end drops whole kinds, such as people.
    """
    guesses: dict[str, Array] = {}
    weights, squares = None, np.zeros(1)
    for rounds_left in reversed(range(n_rounds)):
        is_last, products = not rounds_left, np.zeros(1)
        if needs_squares := weights is None or is_last:
            squares = np.zeros(1)
        moments = functools.partial(_moments, lesson_of, dict(guesses), weights, is_last, needs_squares)
        for digest, guess, own_products, own_squares in images.map(moments):
            guesses[digest], products = guess, products + own_products
            squares = squares if own_squares is None else squares + own_squares
        ridge = _RIDGE * len(images) * np.diag(np.arange(len(products)) > 0)
        weights = np.linalg.solve(squares + ridge, products).astype(np.float32)
    assert weights is not None
    return weights


def _moments(
    lesson_of: Callable[[ImageContext], Lesson],
    guesses: dict[str, Array],
    teacher_weights: Array | None,
    for_student: bool,
    with_squares: bool,
    analysis: Analysis,
) -> tuple[str, Array, Array, Array | None]:
    """The image's digest and guess, and the mean products of the inputs with the target and with themselves."""
    lesson, digest = lesson_of(analysis.image), analysis.image.ref.digest
    target = guess = guesses[digest] if digest in guesses else lesson.guess()
    if teacher_weights is not None:
        saliency = saliency_of(lesson.teacher, teacher_weights)
        target = 0.5 * guess + 0.5 * heaviest_part(saliency >= min(0.5, saliency.max()), saliency, lesson.grid)
    inputs = lesson.student if for_student else lesson.teacher
    products = (target * lesson.allowed).astype(np.float32) @ inputs / len(inputs)
    return digest, guess, products, inputs.T @ inputs / len(inputs) if with_squares else None
