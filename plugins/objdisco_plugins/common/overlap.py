"""The paper's rule for labelling training regions, with the background clustered into topics."""

import functools
from dataclasses import dataclass

import numpy as np

from objdisco import (
    BACKGROUND,
    VOID,
    Analysis,
    Array,
    FitContext,
    Fraction,
    ImageStream,
    Labeller,
    ObjdiscoError,
    PositiveInt,
    TopicSet,
    fitted,
    resize_labels,
)
from objdisco_plugins.common.true_boxes import box_masks, rejected_boxes, shares_inside, true_boxes
from objdisco_plugins.numerics.clustering import kmeans, nearest

_MAX_IMAGES = 1000
_MAX_SAMPLES = 10_000
_ROUNDING = 1e-6


@dataclass
class OverlapLabeller(Labeller):
    """Labels regions by their overlap with the true masks or boxes.

    A region with at least `good_overlap` (O_good) of its area in an object takes that class. One with less than
    `background_overlap` (O_bg) in all objects together takes the nearest of `n_background` clusters. The rest
    are "bad", and are left out. In an image with partial labels, only what lies in a rejected box is background.
    """

    name = "overlap"

    good_overlap: Fraction = 0.8
    background_overlap: Fraction = 0.3
    n_background: PositiveInt = 30

    classes_: tuple[str, ...] = fitted()
    stuff_: tuple[str, ...] = fitted()
    background_centres_: Array = fitted()

    def fit(self, images: ImageStream, context: FitContext) -> None:
        if self.background_overlap > self.good_overlap:
            raise ObjdiscoError("labeller.background_overlap must not be above labeller.good_overlap.")
        self.classes_, self.stuff_ = context.classes, context.stuff
        images = images.labelled().sample(_MAX_IMAGES)
        sample = functools.partial(self._sample_background, _MAX_SAMPLES // max(len(images), 1))
        vectors = np.concatenate(list(images.map(sample)) or [np.zeros((0, 0), np.float32)])
        self.background_centres_ = kmeans(vectors, self.n_background, context) if len(vectors) else vectors
        if not len(vectors) and any(analysis.truth.partial for analysis in images):
            context.note(
                "Partial labels show no background, so every region will be given to a class. "
                "Label one image completely, or add an empty one."
            )

    def label(self, analysis: Analysis) -> Array:
        labels = self._classes_of(analysis)
        background = labels == BACKGROUND
        labels[background] = VOID
        if background.any() and len(self.background_centres_):
            clusters = nearest(analysis.descriptors[background], self.background_centres_)
            labels[background] = len(self.classes_) + clusters
        return labels

    def topic_set(self) -> TopicSet:
        is_thing = tuple(name not in self.stuff_ for name in self.classes_)
        return TopicSet(self.classes_, is_thing, len(self.background_centres_))

    def _sample_background(self, limit: int, analysis: Analysis) -> Array:
        rows = np.flatnonzero(self._classes_of(analysis) == BACKGROUND)
        return np.asarray(analysis.descriptors[analysis.image.rng("background").permutation(rows)[:limit]])

    def _classes_of(self, analysis: Analysis) -> Array:
        """(n,) class indices, BACKGROUND, or VOID for bad regions and those of which too little is known."""
        regions = analysis.regions
        labels = np.full(len(regions), VOID, np.int32)
        if not len(regions):
            return labels
        class_map = analysis.truth.class_map(self.classes_)
        objects = true_boxes(analysis, self.classes_) if class_map is None else None
        if class_map is not None:
            counted = resize_labels(class_map, regions.shape) - BACKGROUND  # background, void, then the classes
            histogram = regions.histogram(counted, len(self.classes_) + 2)
            known = 1 - histogram[:, 1:2]
            shares, usable = histogram[:, 2:] / np.maximum(known, 0.5), known[:, 0] >= 0.5
            candidates, in_objects = np.arange(len(self.classes_)), shares.sum(axis=1)
        elif objects is not None:
            order = np.argsort(-(objects[1][:, 2:] - objects[1][:, :2]).prod(axis=1), kind="stable")
            masks = box_masks(objects[1][order], regions.shape)
            pooled = regions.pool(np.dstack([masks, masks.any(axis=2)]))
            shares, usable = pooled[:, :-1], np.ones(len(regions), bool)
            candidates, in_objects = objects[0][order], pooled[:, -1]
        else:
            shares, usable = np.zeros((len(regions), 0)), np.ones(len(regions), bool)
            candidates, in_objects = np.zeros(0, np.intp), np.zeros(len(regions))
        is_background = usable & (in_objects < max(self.background_overlap, _ROUNDING))
        if analysis.truth.partial or (class_map is None and objects is None):
            is_background &= (shares_inside(regions, rejected_boxes(analysis)) >= self.good_overlap).any(axis=1)
        labels[is_background] = BACKGROUND
        # Smaller boxes come later, and win: a rider lies within the box of the horse.
        for index, share in zip(candidates, shares.T, strict=True):
            labels[usable & (share >= max(self.good_overlap - _ROUNDING, _ROUNDING))] = index
        return labels
