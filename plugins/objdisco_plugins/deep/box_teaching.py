"""Learning box votes from labels, and calibrating their scores on labels that were held out."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from objdisco import Analysis, Array, ImageContext, ImageStream, burst_groups
from objdisco_plugins.common.judged import Judged
from objdisco_plugins.common.true_boxes import true_boxes
from objdisco_plugins.deep.box_network import fit_box_network, predict_distances
from objdisco_plugins.deep.box_votes import count_votes, vote_cues, vote_inputs, vote_targets
from objdisco_plugins.deep.classifier import Classifier
from objdisco_plugins.deep.features import PatchFeatures
from objdisco_plugins.deep.proposals import Found
from objdisco_plugins.deep.region_sample import sample_labelled
from objdisco_plugins.numerics.calibration import calibrated, fit_calibration

FeaturesOf = Callable[[ImageContext], PatchFeatures]

_MAX_PATCHES = 100_000
_N_FOLDS = 4
_ENOUGH_RIGHT = 200  # held-out boxes; more folds would add time and little else


class Votes(NamedTuple):
    """Patches of true objects: their (n, c) inputs, (n, 4) distances to the box's sides, and (n,) weights."""

    inputs: Array
    distances: Array
    weights: Array


def patch_topics(analysis: Analysis, region_topics: Array, grid: tuple[int, int]) -> Array:
    """(n, named topics): the mean probabilities of the regions that hold each patch."""
    n_named = len(analysis.topic_set.names)
    return analysis.regions.paint(region_topics[:, :n_named], grid).reshape(-1, n_named)


def voted_boxes(network: Sequence[Array], features: PatchFeatures, responses: Array) -> list[Found]:
    """Best first, from the (n, k) `responses` of the object topics. The scores only rank."""
    if not responses.any():
        return []
    distances = predict_distances(network, vote_inputs(features, responses))
    return sorted(count_votes(features.grid, responses, distances), key=lambda found: -found.score)


def with_calibrated_scores(found: Sequence[Found], responses: Array, calibration: Array) -> list[Found]:
    """The result of `voted_boxes`, ranked again by each box's probability of being right."""
    scores = calibrated(np.array([item.score for item in found]), calibration, vote_cues(found, responses))
    return [found[index]._replace(score=float(scores[index])) for index in np.argsort(-scores, kind="stable").tolist()]


def draw_votes(images: ImageStream, features_of: FeaturesOf) -> list[Votes | None]:
    """A bounded sample for each image, or None if it shows no object."""
    return list(images.map(functools.partial(_draw_votes, features_of, max(1, _MAX_PATCHES // len(images)))))


def learn_votes(votes: Sequence[Votes | None], rng: np.random.Generator) -> list[Array]:
    """The box network, which is empty if there is nothing to learn from."""
    if not (drawn := [own for own in votes if own is not None]):
        return []
    inputs, distances, weights = map(np.concatenate, zip(*drawn, strict=True))
    return fit_box_network(inputs, distances, weights, rng)


def held_out_calibration(
    images: ImageStream, votes: Sequence[Votes | None], features_of: FeaturesOf, rng: np.random.Generator
) -> Array | None:
    """For `with_calibrated_scores`, or None if too few images have all their objects labelled.

    For each fold, the classes and the votes are learned again from the other images. The classes are always
    learned as `spectral` learns them, because the fitted model has seen the fold. A burst stays in one fold.
    """
    complete = np.flatnonzero(list(images.map(_is_complete)))
    if not len(complete):
        return None
    bursts = burst_groups([analysis.image.ref.source for analysis in images])
    folds = np.full(bursts.max() + 1, -1)
    judged_bursts = np.unique(bursts[complete])
    folds[judged_bursts] = np.arange(len(judged_bursts)) % _N_FOLDS
    outcomes: list[tuple[Array, Array, Array]] = []
    for fold in range(folds.max() + 1):
        is_held_out = folds[bursts] == fold
        others = np.flatnonzero(~is_held_out).tolist()
        network, examples = learn_votes([votes[i] for i in others], rng), sample_labelled(images.subset(others))
        if not network or not len(examples.labels):
            continue
        judge = functools.partial(_judge, features_of, Classifier.taught(examples, images[0].topic_set), network)
        outcomes += images.subset(complete[is_held_out[complete]]).map(judge)
        if sum(are_right.sum() for _, are_right, _ in outcomes) >= _ENOUGH_RIGHT:
            break
    if not any(len(scores) for scores, _, _ in outcomes):
        return None
    return fit_calibration(*map(np.concatenate, zip(*outcomes, strict=True)))


def _is_complete(analysis: Analysis) -> bool:
    """A label for the whole image says nothing of its boxes."""
    truth = analysis.truth
    return not truth.partial and (truth.objects is not None or truth.mask is not None)


def _draw_votes(features_of: FeaturesOf, limit: int, analysis: Analysis) -> Votes | None:
    topic_set = analysis.topic_set
    objects = true_boxes(analysis, tuple(topic_set.names[topic] for topic in topic_set.things))
    if objects is None or not len(objects[0]):
        return None
    features = features_of(analysis.image)
    responses = patch_topics(analysis, analysis.topics.regions, features.grid)[:, topic_set.things]
    distances, weights = vote_targets(features.grid, responses, *objects)
    if not len(owned := np.flatnonzero(weights)):
        return None
    rows = analysis.image.rng("votes").permutation(owned)[:limit]
    inputs = vote_inputs(features, responses)[rows].astype(np.float16)
    return Votes(inputs, distances[rows], weights[rows] * len(owned) / len(rows))


def _judge(
    features_of: FeaturesOf, classifier: Classifier, network: Sequence[Array], analysis: Analysis
) -> tuple[Array, Array, Array]:
    """The scores of the image's boxes, whether each is right, and their cues."""
    features, things = features_of(analysis.image), np.array(analysis.topic_set.things)
    responses = patch_topics(analysis, classifier.probabilities(analysis.descriptors), features.grid)[:, things]
    found = voted_boxes(network, features, responses)
    topics, boxes = things[[item.column for item in found]], np.array([item.box for item in found]).reshape(-1, 4)
    are_right = Judged.of(analysis, topics, boxes).are_right(np.arange(len(found)))
    return np.array([item.score for item in found]), are_right, vote_cues(found, responses)
